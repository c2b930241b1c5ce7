"""The models of one equation in which terms may vary, and what each of them costs."""

from collections.abc import Iterator, Sequence
from itertools import product

import sympy

from eqdiscover import policy
from eqdiscover.algebra.symbols import function, symbol
from eqdiscover.features.weak.modulated import Varying, diffusion
from eqdiscover.fit.space import Columns, Space, merged, size
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import Question
from eqdiscover.model.model import Column

MOST_CARRIERS = 14


class VaryingSpace(Space):
    """The library, radial terms along the axes in `radii`, and the terms in `varying`.

    Each of those is one column, which calls a function of its own. `likely` terms may vary however
    large the library is.
    """

    def __init__(self, question: Question, likely: Sequence[sympy.Expr], radii: Sequence[str]):
        self.varying: dict[Column, Varying] = {}
        super().__init__([question], [Proposal((), question.terms)])
        if question.known_form:
            return
        radial = self.columns(0, _radial(question, radii))
        self.pool = merged(self.pool, (column for column in radial if not self.excluded(column)))
        for number, term in enumerate(dict.fromkeys(_varying(question, likely)), 1):
            self.varying[Column(0, sympy.Add(*summands(f"g{number}", term)))] = term

    def in_library(self, column: Column) -> bool:
        """A function can mimic anything, and so is held to the stricter rule for rivals."""
        return column not in self.varying

    def cost(self, columns: Sequence[Column]) -> float:
        """A function's freedom is not counted here, but in the evidence of its fit."""
        varying = [self.varying[column] for column in columns if column in self.varying]
        sizes = sum(size(term.carrier, self.variables) + (term.flux != 0) for term in varying)
        constant = super().cost([column for column in columns if column not in self.varying])
        return constant + (1 + policy.VARYING_COST) * len(varying) + policy.SIZE_COST * sizes

    def adding(self, columns: Columns, new: Column) -> Columns:
        """With a term more, and without those that its function can stand for."""
        if not (term := self.varying.get(new)):
            return (*columns, new)
        kept = [
            column
            for column in columns
            if column.term not in sympy.Add.make_args(term.carrier)
            and self.varying.get(column, ())[:2] != term[:2]
        ]
        return (*kept, new)

    def constant_in_place(self, columns: Columns, old: Column) -> Columns:
        """With a constant for one function, unless another function brings that."""
        others, carrier = [column for column in columns if column != old], self.varying[old].carrier
        if any(self.varying[c].carrier == carrier for c in others if c in self.varying):
            return tuple(others)
        return merged(others, (Column(0, term) for term in sympy.Add.make_args(carrier)))


def summands(name: str, term: Varying) -> list[sympy.Expr]:
    """The term as it is written: the derivative of `f(x)` is `f_x(x)`."""
    argument = symbol(term.argument)
    return term.times(function(name)(argument), function(f"{name}_{argument}")(argument))


def _varying(question: Question, likely: Sequence[sympy.Expr]) -> Iterator[Varying]:
    variables, library = question.variables, question.terms
    ranked = sorted(library, key=lambda term: (term not in likely, size(term, variables)))
    for axis in variables.axes:
        carriers = (term for term in ranked if not term.has(symbol(axis)))
        yield from (Varying(axis, term) for term in list(carriers)[:MOST_CARRIERS])
    for name, axis in product(variables.fields, variables.space):
        if (slope := symbol(f"{name}_{axis}")) in library:
            yield Varying(axis, slope, symbol(name))
    for name in _fields(question):
        field, spread = symbol(name), diffusion(name, name, variables)
        slopes = (symbol(f"{name}_{axis}") for axis in variables.space)
        yield from (Varying(name, slope) for slope in slopes if slope in library)
        if field in library:
            yield Varying(name, sympy.S.One)
        if set(sympy.Add.make_args(spread.carrier)) <= set(library):
            yield from (Varying(a, spread.carrier) for a in (*variables.axes, name))
            yield from (
                diffusion(name, argument, variables) for argument in (*variables.space, name)
            )


def _radial(question: Question, radii: Sequence[str]) -> Iterator[sympy.Expr]:
    """What a Laplacian or a divergence gains in polar and spherical coordinates."""
    for name in _fields(question):
        for axis in radii:
            if (slope := symbol(f"{name}_{axis}")) in question.terms:
                field, radius = symbol(name), symbol(axis)
                yield from (slope / radius, field / radius, field / radius**2)


def _fields(question: Question) -> list[str]:
    found = question.variables.derivatives([question.target]).values()
    return list(dict.fromkeys(derivative.field for derivative in found))

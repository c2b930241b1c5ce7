"""A model: the equations of a system, with a parameter for every number that is fitted."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import symbol
from eqdiscover.arrays import Array


def slot(index: int) -> sympy.Symbol:
    """The symbol that stands for a term's constant. No user's name can clash with it."""
    return symbol(f"#{index}")


class Column(NamedTuple):
    """A term of one equation. `constants` are the values of the slots in it."""

    equation: int
    term: sympy.Expr
    constants: tuple[float, ...] = ()

    @classmethod
    def lifted(cls, equation: int, term: sympy.Expr) -> "Column":
        """The column in which every floating-point number of the term is a constant to fit."""
        numbers = dict.fromkeys(n for n in sympy.preorder_traversal(term) if n.is_Float)
        slots = {number: slot(index) for index, number in enumerate(numbers)}
        return cls(equation, term.xreplace(slots), tuple(map(float, numbers)))

    @property
    def expression(self) -> sympy.Expr:
        return _filled(self.term, self.constants) if self.constants else self.term

    @property
    def slopes(self) -> tuple["Column", ...]:
        """The derivative with respect to each constant."""
        return _slopes(self) if self.constants else ()


@lru_cache(maxsize=32768)
def _slopes(column: Column) -> tuple[Column, ...]:
    indices = range(len(column.constants))
    return tuple(column._replace(term=_slope(column.term, index)) for index in indices)


@lru_cache(maxsize=8192)
def _filled(term: sympy.Expr, constants: tuple[float, ...]) -> sympy.Expr:
    return term.xreplace({slot(i): sympy.Float(value) for i, value in enumerate(constants)})


@lru_cache(maxsize=8192)
def _slope(term: sympy.Expr, index: int) -> sympy.Expr:
    """A power's derivative is finite where its base is zero, though the logarithm in it is not."""
    factor, inner = term.as_independent(slot(index), as_Add=False)
    if factor != 1:
        return factor * _slope(inner, index)
    bases = [power.base for power in term.atoms(sympy.Pow) if power.exp.has(slot(index))]
    return term.diff(slot(index)).xreplace({sympy.log(b): sympy.log(b + 1e-300) for b in bases})


@dataclass(frozen=True)
class Parameter:
    """A number to fit, with its present value. A term's coefficient has no name."""

    name: str = ""
    value: float = field(default=math.nan, compare=False)
    low: float = -math.inf
    high: float = math.inf
    per_run: bool = False


class Part(NamedTuple):
    """A summand of a right side, with the indices of the parameters in its slots.

    `coefficient` is the index of its factor. A part that the user wrote has its factor inside.
    """

    equation: int
    term: sympy.Expr
    slots: tuple[int, ...] = ()
    coefficient: int | None = None


Sum = list[tuple[float, Column]]


@dataclass(frozen=True)
class Model:
    """`targets[i]` equals the sum of the parts of equation i. `starts` are known first states.

    Models are equal if they differ only in the values of their parameters.
    """

    targets: tuple[sympy.Expr, ...]
    parts: tuple[Part, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    starts: tuple[tuple[str, Part], ...] = ()

    @classmethod
    def of(
        cls,
        sides: Sequence[tuple[sympy.Expr, sympy.Expr]],
        constants: Sequence[Parameter],
        starts: Sequence[tuple[str, sympy.Expr]],
    ) -> "Model":
        """From each equation's two sides as they were written, and the known starts."""
        places = {symbol(constant.name): index for index, constant in enumerate(constants)}
        used = set().union(*(right.free_symbols for _, right in [*sides, *starts]))
        places = {s: index for index, s in enumerate(s for s in places if s in used)}

        def part(equation: int, term: sympy.Expr) -> Part:
            own = [s for s in places if s in term.free_symbols]
            slots = {s: slot(index) for index, s in enumerate(own)}
            return Part(equation, term.xreplace(slots), tuple(places[s] for s in own))

        summands = [
            (e, sympy.Add.make_args(right)) for e, (_, right) in enumerate(sides) if right != 0
        ]
        return cls(
            tuple(left for left, _ in sides),
            tuple(part(equation, term) for equation, terms in summands for term in terms),
            tuple(constant for constant in constants if symbol(constant.name) in places),
            tuple((name, part(0, value)) for name, value in starts),
        )

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.parts)

    @cached_property
    def values(self) -> Array:
        return np.array([parameter.value for parameter in self.parameters])

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        low, high = np.reshape([(p.low, p.high) for p in self.parameters], (-1, 2)).T
        return low, high

    def at(self, values: Array) -> "Model":
        """The model with other values, kept within their bounds."""
        pairs = zip(self.parameters, np.clip(values, *self.bounds).tolist(), strict=True)
        parameters = tuple(Parameter(p.name, v, p.low, p.high, p.per_run) for p, v in pairs)
        return Model(self.targets, self.parts, parameters, self.starts)

    @cached_property
    def summands(self) -> Sum:
        """Each part as a factor and a column."""
        values = self.values.tolist()
        return [
            (
                1.0 if part.coefficient is None else values[part.coefficient],
                Column(part.equation, part.term, tuple(values[index] for index in part.slots)),
            )
            for part in self.parts
        ]

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """The terms that have a coefficient of their own."""
        pairs = zip(self.parts, self.summands, strict=True)
        return tuple(column for part, (_, column) in pairs if part.coefficient is not None)

    @property
    def written(self) -> tuple[Column, ...]:
        """The parts that the user wrote. They come first, as do their parameters."""
        return tuple(column for _, column in self.summands[: len(self.parts) - len(self.columns)])

    @property
    def coefficients(self) -> Array:
        return self.values[[p.coefficient for p in self.parts if p.coefficient is not None]]

    @property
    def linear(self) -> bool:
        return len(self.parameters) == len(self.columns) == len(self.parts)

    @property
    def real(self) -> bool:
        """False if a constant has strayed where its term has no real value."""
        filled = (column.expression for column in self.columns if column.constants)
        return not any(term.has(sympy.I, sympy.nan, sympy.zoo, sympy.oo) for term in filled)

    def columns_of(self, equation: int) -> tuple[Column, ...]:
        return tuple(column for column in self.columns if column.equation == equation)

    def jacobian(self) -> list[Sum]:
        """The derivative of the right sides with respect to each parameter."""
        sums: list[Sum] = [[] for _ in self.parameters]
        for part, (factor, column) in zip(self.parts, self.summands, strict=True):
            if part.coefficient is not None:
                sums[part.coefficient].append((1.0, column))
            for index, slope in zip(part.slots, column.slopes, strict=True):
                sums[index].append((factor, slope))
        return sums

    def with_columns(self, columns: Sequence[Column], coefficients: Iterable[float]) -> "Model":
        """The written parts with these terms. Equal constants become one parameter."""
        parts = list(self.parts[: len(self.parts) - len(self.columns)])
        named = {i for part in [*parts, *(p for _, p in self.starts)] for i in part.slots}
        parameters = list(self.parameters[: len(named)])
        shared: dict[float, int] = {}
        for column, coefficient in zip(columns, coefficients, strict=True):
            for value in column.constants:
                if shared.setdefault(value, len(parameters)) == len(parameters):
                    parameters.append(Parameter(f"k{len(shared)}", value))
            slots = tuple(shared[value] for value in column.constants)
            parts.append(Part(column.equation, column.term, slots, len(parameters)))
            parameters.append(Parameter("", coefficient))
        return Model(self.targets, tuple(parts), tuple(parameters), self.starts)

    def equations(self, covariance: Array | None = None) -> tuple[Equation, ...]:
        """The equations in numbers. Their errors follow from `covariance` to first order."""
        found = []
        for index, target in enumerate(self.targets):
            terms: dict[sympy.Expr, Array] = {}
            for part, (factor, column) in zip(self.parts, self.summands, strict=True):
                if part.equation == index:
                    term, jet = self._coefficient(part, factor, column)
                    terms[term] = terms.get(term, 0.0) + jet
            jets = np.reshape(list(terms.values()), (len(terms), 1 + len(self.parameters)))
            equation = Equation(target, tuple(terms), tuple(jets[:, 0].tolist()))
            if covariance is not None:
                variances = np.einsum("ij,jk,ik->i", jets[:, 1:], covariance, jets[:, 1:])
                equation = replace(equation, stds=tuple(np.sqrt(np.abs(variances)).tolist()))
            found.append(equation)
        return tuple(found)

    def _coefficient(self, part: Part, factor: float, column: Column) -> tuple[sympy.Expr, Array]:
        """A part's term in numbers, and its coefficient followed by that one's gradient."""
        slots = [slot(index) for index in range(len(part.slots))]
        values = dict(zip(map(str, slots), column.constants, strict=True))
        others = column.term.free_symbols - set(slots)
        outer, inner = column.term.as_independent(*others, as_Add=False)
        if not others:
            outer, inner = column.term, sympy.S.One
        scale, term = column._replace(term=inner).expression.as_coeff_Mul()
        jet = np.zeros(1 + len(self.parameters))
        jet[0] = factor * evaluate(outer, values)
        if part.coefficient is not None:
            jet[1 + part.coefficient] = evaluate(outer, values)
        for index, parameter in enumerate(part.slots):
            jet[1 + parameter] += factor * evaluate(_slope(outer, index), values)
        return term, float(scale) * jet

"""The momentum equations as one equation between vectors, and the terms that it may have.

A vector term is a symbol that stands for an isotropic operator, such as `laplacian(u, v)`, or a
scalar times the symbol of a unit vector, such as `T*unit(y)`.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation, additive_terms
from eqdiscover.algebra.symbols import Variables, symbol
from eqdiscover.model.library import Question

PRESSURE = "p"

Vector = tuple[sympy.Expr, ...]


class Momentum:
    """`velocity` names one field for each axis of space."""

    def __init__(self, velocity: Sequence[str], variables: Variables) -> None:
        self.velocity, self.variables, self.space = tuple(velocity), variables, variables.space
        self.along = variables.total_derivative
        name, fields = f"({', '.join(velocity)})", [symbol(field) for field in velocity]
        self.target, self._advection = symbol(f"{name}_t"), symbol(f"advection{name}")
        self._units = [symbol(f"unit({axis})") for axis in self.space]
        pairs = list(zip(fields, self.space, strict=True))
        # The usual terms come first: of those that the data cannot tell apart, they are kept.
        operators = {
            self.target: lambda f: self.along(f, "t"),
            self._advection: lambda f: sum(carrier * self.along(f, x) for carrier, x in pairs),
            symbol(f"laplacian{name}"): self._laplacian,
            symbol(name): lambda f: f,
            symbol(f"bilaplacian{name}"): lambda f: self._laplacian(self._laplacian(f)),
            symbol(f"|{name}|**2*{name}"): lambda f: sum(f * other**2 for other in fields),
        }
        for suffix in (axis * order for order in (1, 2) for axis in reversed(self.space)):
            operators[symbol(f"{name}_{suffix}")] = partial(self.along, axes=suffix)
        self._vectors = {key: tuple(map(rule, fields)) for key, rule in operators.items()}
        for (i, first), (j, second) in combinations(enumerate(fields), 2):
            turned = [{i: second, j: -first}.get(k, sympy.S.Zero) for k in range(len(fields))]
            self._vectors[symbol(f"coriolis({first}, {second})")] = tuple(turned)
        for unit, row in zip(self._units, sympy.eye(len(fields)).tolist(), strict=True):
            self._vectors[unit] = tuple(row)

    def question(
        self, plain: Sequence[Question], extra: Sequence[sympy.Expr], order: int
    ) -> Question:
        """The vector equation, within the libraries of the components' own `plain` questions.

        Its terms are independent once the pressure is gone, and go up to the derivative `order`.
        """
        allowed = [
            term
            for term in dict.fromkeys(self._candidates(extra))
            if all(
                self._allows(question, part, order)
                for question, component in zip(plain, self.components(term), strict=True)
                for part in additive_terms(component)
            )
        ]
        terms = self._independent(allowed)
        return Question(self.target, self.variables, (), terms, max_terms=plain[0].max_terms)

    def components(self, term: sympy.Expr) -> Vector:
        return tuple(
            term.xreplace({key: vector[index] for key, vector in self._vectors.items()})
            for index in range(len(self.space))
        )

    def curl(self, term: sympy.Expr) -> Vector:
        """Its one component in a plane, or all three, with the derivatives left unevaluated.

        Advection takes its conservative form, in which no derivative meets the noise.
        """
        if term == self._advection:
            fields = [symbol(field) for field in self.velocity]
            carriers = list(zip(fields, self.space, strict=True))
            vector = tuple(sum(_outside(f * g, x) for g, x in carriers) for f in fields)
        else:
            vector = self.components(term)
        return tuple(
            _outside(second, x) - _outside(first, y)
            for (first, x), (second, y) in combinations(zip(vector, self.space, strict=True), 2)
        )

    def equations(self, vector: Equation, *, pressure: bool) -> tuple[Equation, ...]:
        """One equation for each component, in which any pressure's gradient comes last."""
        sums: list[dict[sympy.Expr, float]] = [defaultdict(float) for _ in self.space]
        for term, coefficient in vector.by_term().items():
            for total, component in zip(sums, self.components(term), strict=True):
                for part, factor in additive_terms(component).items():
                    total[part] += coefficient * factor
        for total, axis in zip(sums, self.space, strict=True) if pressure else ():
            total[symbol(f"{PRESSURE}_{axis}")] = -1.0
        pairs = zip(self.components(self.target), sums, strict=True)
        return tuple(Equation(lhs, tuple(total), tuple(total.values())) for lhs, total in pairs)

    def drives_pressure(self, vector: Equation) -> bool:
        """Whether any term has a divergence, which a pressure must then balance."""
        return any(
            self._reduced(sum(map(self.along, self.components(term), self.space)))
            for term in vector.terms
        )

    @property
    def divergence(self) -> sympy.Expr:
        return sum(map(self.along, map(symbol, self.velocity), self.space))

    def beside(self, vector: Equation, question: Question) -> Question:
        """A field's plain question, once the vector equation is known.

        A component may have the terms of that, and the slopes of other fields along its axis.
        Another field loses the derivative that the constraint makes redundant.
        """
        for equation, axis in zip(self.equations(vector, pressure=False), self.space, strict=True):
            if equation.lhs == question.target:
                others = [symbol(f) for f in self.variables.fields if f not in self.velocity]
                slopes = [self.along(field, axis) for field in others]
                terms = (*equation.terms, *(s for s in slopes if s in question.terms))
                return replace(question, symbols=(), terms=tuple(dict.fromkeys(terms)))
        redundant = self.along(symbol(self.velocity[-1]), self.space[-1])
        return replace(question, terms=tuple(t for t in question.terms if not t.has(redundant)))

    def _laplacian(self, expression: sympy.Expr) -> sympy.Expr:
        return sum(self.along(expression, axis * 2) for axis in self.space)

    def _candidates(self, extra: Sequence[sympy.Expr]) -> Iterator[sympy.Expr]:
        """The isotropic terms, and then terms of single components."""
        yield from (key for key in self._vectors if key not in (self.target, *self._units))
        fields = [symbol(field) for field in self.variables.fields]
        for unit, name in zip(self._units, self.velocity, strict=True):
            slopes = [self.along(symbol(name), axis) for axis in self.space]
            advective = [symbol(f) * slope for f, slope in zip(self.velocity, slopes, strict=True)]
            curvatures = map(self.along, slopes, self.space)
            yield from (unit * term for term in (*extra, *fields, *advective, *curvatures))

    def _allows(self, question: Question, term: sympy.Expr, order: int) -> bool:
        """The library has no mixed fourth derivatives, which a bilaplacian needs."""
        used = self.variables.derivatives([term]).values()
        mixed = any(sum(d.orders) > max(max(d.orders), 2) for d in used)
        return (mixed or term in question.terms) and self.variables.order(term) <= order

    def _independent(self, terms: Sequence[sympy.Expr]) -> tuple[sympy.Expr, ...]:
        """Without each term that earlier ones and a gradient add up to, under the constraint."""
        curls = []
        for term in terms:
            pairs = combinations(zip(self.components(term), self.space, strict=True), 2)
            parts = [self._reduced(self.along(g, x) - self.along(f, y)) for (f, x), (g, y) in pairs]
            curls.append({(i, key): v for i, part in enumerate(parts) for key, v in part.items()})
        monomials = list(dict.fromkeys(key for curl in curls for key in curl))
        rows = np.array([[curl.get(key, 0.0) for key in monomials] for curl in curls])
        kept: list[int] = []
        for index in range(len(terms) if monomials else 0):
            if np.linalg.matrix_rank(rows[[*kept, index]]) > len(kept):
                kept.append(index)
        return tuple(terms[index] for index in kept)

    def _reduced(self, expression: sympy.Expr) -> dict[sympy.Expr, float]:
        """The terms left once the constraint has replaced the last component's own slope."""
        *others, last = self.velocity
        replacements = {}
        for name, (field, (*leading, order)) in self.variables.derivatives([expression]).items():
            if field == last and order:
                rest = "".join(map(str.__mul__, self.variables.axes, (*leading, order - 1)))
                slopes = (
                    self.along(symbol(f), x + rest)
                    for f, x in zip(others, self.space[:-1], strict=True)
                )
                replacements[symbol(name)] = -sum(slopes)
        return additive_terms(sympy.expand_mul(expression.xreplace(replacements)))


def _outside(expression: sympy.Expr, axis: str) -> sympy.Expr:
    """The derivative of each summand, as the weak form moves it onto a test function."""
    parts = additive_terms(expression).items()
    return sympy.Add(*(factor * sympy.Derivative(term, symbol(axis)) for term, factor in parts))

"""Starting values for written constants, from the sizes that would balance each equation.

Each term of an equation is about as large as its left side, each summand inside a term as large as
the others, and the argument of a function about 1. In logarithms these are linear conditions on
the unknown sizes, which least squares reconciles. So the starts scale with the units.
"""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from eqdiscover.algebra.symbols import Variables, symbol
from eqdiscover.arrays import Array
from eqdiscover.model.model import Model, slot

SPREAD = 1.2  # of the logarithm of a random start
LAG_SHARE = 0.3  # of the time in which the data changes
WEAK = 0.01  # the weight of a guess that only settles what the balance leaves open


class Balance:
    """`sizes` holds the typical size of each measured field, and the scale of each axis."""

    def __init__(self, model: Model, variables: Variables, sizes: Mapping[str, float]) -> None:
        self._model, self._variables = model, variables
        hidden = [name for name in variables.fields if name not in sizes]
        self._unknowns = [*(parameter.name for parameter in model.parameters), *hidden]
        self._logs = {name: math.log(size or 1.0) for name, size in sizes.items()}
        self._rows: list[Array] = []
        for part in model.parts:
            self._equal(
                self._size(self._named(part.term, part.slots)), model.targets[part.equation]
            )
        for name, part in model.starts:
            if part.term != 0:
                self._equal(self._size(self._named(part.term, part.slots)), symbol(name), 3.0)
        fields = [log for name, log in self._logs.items() if name in variables.fields]
        for name in hidden:
            self._equal(self._constant(float(np.mean(fields))), symbol(name), 10 * WEAK)
        for parameter in model.parameters:
            self._equal(self._constant(0.0), symbol(parameter.name), WEAK**2)
            if parameter.value and not math.isnan(parameter.value):
                self._equal(
                    self._constant(math.log(abs(parameter.value))), symbol(parameter.name), 10
                )
        rows = np.reshape(self._rows, (-1, len(self._unknowns) + 1))
        logs = np.linalg.lstsq(rows[:, :-1], -rows[:, -1])[0]
        self.sizes = dict(zip(self._unknowns, np.exp(logs.clip(-300, 300)).tolist(), strict=True))

    def starts(self, count: int, rng: np.random.Generator) -> Iterator[Model]:
        """The balanced values, and then random ones about them. A value that was given stays.

        People write signs into an equation, so most starts are positive.
        """
        model = self._model
        sizes = np.array([self.sizes[parameter.name] for parameter in model.parameters])
        low, high = model.bounds
        for index in range(count):
            values = sizes * np.exp(SPREAD * rng.standard_normal(len(sizes)) * bool(index))
            values *= np.where(
                (rng.random(len(sizes)) < 0.4 * (index % 4 == 3)) | (high <= 0), -1, 1
            )
            with np.errstate(invalid="ignore"):
                inside = low + (high - low) * rng.random(len(sizes))
            outside = ((values < low) | (values > high)) & np.isfinite(inside)
            yield model.at(
                np.where(np.isnan(model.values), np.where(outside, inside, values), model.values)
            )

    def _named(self, term: sympy.Expr, slots: tuple[int, ...]) -> sympy.Expr:
        names = (self._model.parameters[index].name for index in slots)
        return term.xreplace({slot(place): symbol(name) for place, name in enumerate(names)})

    def _equal(self, size: Array, expression: sympy.Expr, weight: float = 1.0) -> None:
        self._rows.append(weight * (size - self._size(expression)))

    def _constant(self, log: float) -> Array:
        return np.append(np.zeros(len(self._unknowns)), log)

    def _size(self, expression: sympy.Expr) -> Array:
        """The logarithm of its size: the factors of the unknowns' logarithms, and a constant."""
        if expression.is_number:
            return self._constant(math.log(abs(float(expression)) or 1.0))
        if expression.is_Symbol:
            return self._symbol(expression.name)
        if expression.is_Mul:
            return np.sum([self._size(factor) for factor in expression.args], axis=0)
        if expression.is_Pow:
            if expression.exp.is_number:
                return float(expression.exp) * self._size(expression.base)
            self._equal(self._constant(0.0), expression.exp, 10)
            return float(sympy.sign(expression.exp.as_coeff_Mul()[0])) * self._size(expression.base)
        if isinstance(expression, AppliedUndef):
            if (lag := symbol("t") - expression.args[0]).free_symbols:
                self._equal(self._symbol("t") + self._constant(math.log(LAG_SHARE)), lag)
            return self._symbol(expression.name)
        if expression.func in (sympy.Add, sympy.Min, sympy.Max, sympy.Abs):
            parts = [part for part in expression.args if part != 0]
            mean = np.mean([self._size(part) for part in parts], axis=0)
            for part in parts[:-1]:
                self._equal(self._size(parts[-1]), part)
            return mean
        if expression.func is not sympy.sign:
            self._equal(self._constant(0.0), expression.args[0])
        return self._constant(0.0)

    def _symbol(self, name: str) -> Array:
        derivative = self._variables.derivative(name)
        field, orders = derivative or (name, ())
        size = self._constant(self._logs.get(field, 0.0))
        if field in self._unknowns:
            size[self._unknowns.index(field)] = 1
        for axis, order in zip(self._variables.axes, orders, strict=False):
            size[-1] -= order * self._logs.get(axis, 0.0)
        return size

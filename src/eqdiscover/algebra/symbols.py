"""Plain symbols such as `u_xx`, and the derivatives that they stand for."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import sympy
from sympy.core.function import AppliedUndef, UndefinedFunction

AXES = ("t", "x", "y", "z")
MAX_DERIVATIVE = 8


@lru_cache(maxsize=4096)
def symbol(name: str) -> sympy.Symbol:
    """The symbol of that name. All symbols are real, so that `Abs` can be differentiated."""
    return sympy.Symbol(name, real=True)


def function(name: str) -> UndefinedFunction:
    """The real function of that name, as in a lag `Q(t - 15)` or a fitted function `D(x)`."""
    return sympy.Function(name, real=True)


def calls(expressions: Iterable[sympy.Expr]) -> list[AppliedUndef]:
    """The calls in the expressions of functions that are not built in, in a fixed order."""
    return sorted(set().union(*(entry.atoms(AppliedUndef) for entry in expressions)), key=str)


def symbol_names(expressions: Iterable[sympy.Expr]) -> list[str]:
    """The sorted names of all symbols in the expressions."""
    return sorted(set().union(*map(_names, expressions)))


@lru_cache(maxsize=8192)
def _names(expression: sympy.Expr) -> frozenset[str]:
    return frozenset(entry.name for entry in expression.free_symbols)


class Derivative(NamedTuple):
    """A field and how often it is differentiated along each axis; all zeros is the field itself."""

    field: str
    orders: tuple[int, ...]


@dataclass(frozen=True)
class Variables:
    """The fields and axes of a data set, which give every symbol its meaning."""

    fields: tuple[str, ...]
    axes: tuple[str, ...]

    @property
    def space(self) -> tuple[str, ...]:
        return tuple(axis for axis in self.axes if axis != "t")

    def derivative(self, name: str) -> Derivative | None:
        """What a name stands for, or None for a coordinate or an unknown name."""
        if name in self.fields:
            return Derivative(name, (0,) * len(self.axes))
        field, _, letters = name.rpartition("_")
        if field in self.fields and letters and set(letters) <= set(self.axes):
            return Derivative(field, tuple(letters.count(axis) for axis in self.axes))
        return None

    def name(self, derivative: Derivative) -> str:
        letters = "".join(a * n for a, n in zip(self.axes, derivative.orders, strict=True))
        return f"{derivative.field}_{letters}" if letters else derivative.field

    def derivatives(self, expressions: Iterable[sympy.Expr]) -> dict[str, Derivative]:
        """The fields and derivatives in the expressions, by name."""
        meanings = {name: self.derivative(name) for name in symbol_names(expressions)}
        return {name: meaning for name, meaning in meanings.items() if meaning}

    def chain_rule(self, expression: sympy.Expr, axis: str, order: int = 1) -> sympy.Expr:
        """The sum of ∂F/∂y times a derivative of y along an axis, over the fields' symbols y."""
        total = sympy.S.Zero
        for name, (field, orders) in self.derivatives([expression]).items():
            higher = tuple(n + order * (a == axis) for a, n in zip(self.axes, orders, strict=True))
            total += expression.diff(symbol(name)) * symbol(self.name(Derivative(field, higher)))
        return total

    def total_derivative(self, expression: sympy.Expr, axes: str) -> sympy.Expr:
        """Along each of the axes in turn."""
        for axis in axes:
            expression = expression.diff(symbol(axis)) + self.chain_rule(expression, axis)
        return expression

    def order(self, expression: sympy.Expr) -> int:
        """The highest derivative order in an expression."""
        return max((sum(d.orders) for d in self.derivatives([expression]).values()), default=0)

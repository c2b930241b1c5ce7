"""Values of expressions on arrays. Walking the tree runs no generated code and needs no set-up."""

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from eqdiscover.arrays import Array

Values = Mapping[str, Any]

FUNCTIONS: dict[Any, Callable[[Any], Any]] = {
    sympy.sin: np.sin,
    sympy.cos: np.cos,
    sympy.tan: np.tan,
    sympy.exp: np.exp,
    sympy.log: np.log,
    sympy.sinh: np.sinh,
    sympy.cosh: np.cosh,
    sympy.tanh: np.tanh,
    sympy.asin: np.arcsin,
    sympy.acos: np.arccos,
    sympy.atan: np.arctan,
    sympy.Abs: np.abs,
    sympy.sign: np.sign,
    sympy.Heaviside: lambda argument: np.heaviside(argument, 0.5),
}
_REDUCTIONS: dict[Any, Callable[[Any, Any], Any]] = {
    sympy.Add: operator.add,
    sympy.Mul: operator.mul,
    sympy.Min: np.minimum,
    sympy.Max: np.maximum,
}


def evaluate(expression: sympy.Expr, values: Values) -> Array:
    """The expression's values: NaN or infinite where undefined, and a scalar if it is constant.

    A call such as `D(x)` is `values["D()"]` applied to the values of its argument.
    The result may be one of the arrays in `values` itself, so do not write to it.
    """
    with np.errstate(all="ignore"):
        return np.asarray(compiled(expression)(values))


def tabulated(name: str, at: Array, values: Array) -> type[sympy.Function]:
    """A function that carries its own values: a cubic spline, constant beyond its ends."""
    from scipy.interpolate import CubicSpline

    return _spline_function(name, CubicSpline(at, values, axis=-1), 0)


def _spline_function(name: str, spline: Any, order: int) -> type[sympy.Function]:
    def numeric(argument: Any) -> Any:
        inside = np.clip(argument, spline.x[0], spline.x[-1])
        return spline(inside, order) * (order == 0 or inside == argument)

    def fdiff(call: sympy.Function, argindex: int = 1) -> sympy.Expr:
        return _spline_function(f"{name}'", spline, order + 1)(*call.args)

    members = {"numeric": staticmethod(numeric), "fdiff": fdiff, "is_real": True}
    return type(name, (_Tabulated,), members)


class _Tabulated(sympy.Function):
    numeric: Callable[[Any], Any]


@lru_cache(maxsize=8192)
def compiled(expression: sympy.Expr) -> Callable[[Values], Any]:
    """The expression as a function of named values, for loops that evaluate it many times."""
    if expression.is_Symbol:
        return operator.itemgetter(expression.name)
    if expression.is_number:
        number = np.float64(expression if expression.is_real else np.nan)
        return lambda values: number
    if isinstance(expression, sympy.DiracDelta):  # from differentiating `Abs`, `min` or `max` twice
        return lambda values: np.float64(0)
    parts = [compiled(argument) for argument in expression.args]
    if isinstance(expression, AppliedUndef):
        key = f"{expression.name}()"
        return lambda values: values[key](parts[0](values))
    if combine := _REDUCTIONS.get(expression.func):
        return lambda values: reduce(combine, (part(values) for part in parts))
    if expression.is_Pow:
        base, exponent = parts
        if expression.exp.is_Integer and 2 <= expression.exp <= 6:
            count = int(expression.exp)  # NumPy's general power is many times slower
            return lambda values: reduce(operator.mul, [base(values)] * count)
        return lambda values: base(values) ** exponent(values)
    is_table = isinstance(expression, _Tabulated)
    function = expression.numeric if is_table else FUNCTIONS[expression.func]
    return lambda values: function(parts[0](values))

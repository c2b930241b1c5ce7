"""Values of expressions on arrays. Walking the tree runs no generated code and needs no set-up."""

import operator
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sympy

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
}


def evaluate(expression: sympy.Expr, values: Values) -> Array:
    """The expression's values: NaN or infinite where undefined, and a scalar if it is constant.

    The result may be one of the arrays in `values` itself, so do not write to it.
    """
    with np.errstate(all="ignore"):
        return np.asarray(compiled(expression)(values))


@lru_cache(maxsize=8192)
def compiled(expression: sympy.Expr) -> Callable[[Values], Any]:
    """The expression as a function of named values, for loops that evaluate it many times."""
    if expression.is_Symbol:
        return operator.itemgetter(expression.name)
    if expression.is_number:
        number = np.float64(expression if expression.is_real else np.nan)
        return lambda values: number
    if isinstance(expression, sympy.DiracDelta):  # from differentiating `Abs` or `sign`
        return lambda values: np.float64(0)
    parts = [compiled(argument) for argument in expression.args]
    if expression.is_Add or expression.is_Mul:
        combine = operator.add if expression.is_Add else operator.mul
        return lambda values: reduce(combine, (part(values) for part in parts))
    if expression.is_Pow:
        base, exponent = parts
        if expression.exp.is_Integer and 2 <= expression.exp <= 6:
            count = int(expression.exp)  # NumPy's general power is many times slower
            return lambda values: reduce(operator.mul, [base(values)] * count)
        return lambda values: base(values) ** exponent(values)
    function = FUNCTIONS[expression.func]
    return lambda values: function(parts[0](values))

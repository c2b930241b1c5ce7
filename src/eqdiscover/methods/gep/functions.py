"""The functions that a gene's head may hold."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import sympy


class Function(NamedTuple):
    arity: int
    numeric: Callable[..., Any]
    symbolic: Callable[..., sympy.Expr]
    label: str


FUNCTIONS = {
    "add": Function(2, np.add, operator.add, "+"),
    "sub": Function(2, np.subtract, operator.sub, "−"),
    "mul": Function(2, np.multiply, operator.mul, "×"),
    "div": Function(2, np.divide, operator.truediv, "/"),
    "sin": Function(1, np.sin, sympy.sin, "sin"),
    "cos": Function(1, np.cos, sympy.cos, "cos"),
    "exp": Function(1, np.exp, sympy.exp, "exp"),
    "log": Function(1, np.log, sympy.log, "log"),
    "tanh": Function(1, np.tanh, sympy.tanh, "tanh"),
    "asin": Function(1, np.arcsin, sympy.asin, "asin"),
    "acos": Function(1, np.arccos, sympy.acos, "acos"),
    "atan": Function(1, np.arctan, sympy.atan, "atan"),
    "abs": Function(1, np.abs, sympy.Abs, "abs"),
    "sqrt": Function(1, np.sqrt, sympy.sqrt, "√"),
    "square": Function(1, np.square, lambda x: x**2, "( )²"),
    # The exponent is a constant of the gene, and not a branch of the tree.
    "power": Function(1, np.power, operator.pow, "^"),
}
SPELLINGS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "pow": "power"}

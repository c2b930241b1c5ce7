"""The parser for users' expressions. It accepts mathematics only, and never evaluates text."""

import ast
import math
import operator
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import sympy

from eqdiscover.algebra.evaluation import FUNCTIONS
from eqdiscover.algebra.symbols import MAX_DERIVATIVE, Variables, function, symbol
from eqdiscover.errors import UserError, unknown_name

MAX_LENGTH = 10_000
MAX_EXPONENT = 100

_FUNCTIONS = {known.__name__: known for known in FUNCTIONS} | {
    "abs": sympy.Abs,
    "sqrt": sympy.sqrt,
    "ln": sympy.log,
}
_EXTREMES = {"min": sympy.Min, "max": sympy.Max, "Min": sympy.Min, "Max": sympy.Max}
_CONSTANTS = {"pi": sympy.Float(math.pi), "E": sympy.Float(math.e)}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def parse(
    text: str, variables: Variables | None = None, functions: Collection[str] = ()
) -> sympy.Expr:
    """Read an expression. Without `variables`, any name is a symbol and may be called.

    With them, a name must be a field, derivative or coordinate, and a call must be of a built-in
    function, of one of `functions`, or of a field at another time, such as `Q(t - 15)`.
    """
    text = " ".join(str(text).split())
    if len(text) > MAX_LENGTH:
        raise UserError(f"an expression has {len(text)} characters; the limit is {MAX_LENGTH}.")
    shown = text if len(text) <= 60 else text[:57] + "..."
    try:
        tree = ast.parse(text.replace("^", "**"), mode="eval")
        expression = _convert(tree.body, variables, functions)
    except UserError as error:
        raise UserError(f"in '{shown}': {error}") from None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise UserError(
            f"cannot read '{shown}' as mathematics. Write it like 2*u*u_x - sin(u)**2."
        ) from None
    return expression


def _convert(node: ast.expr, variables: Variables | None, functions: Collection[str]) -> sympy.Expr:
    convert = partial(_convert, variables=variables, functions=functions)
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            result = sympy.Integer(value) if isinstance(value, int) else sympy.Float(value)
        case ast.Name(id=name):
            result = _named(name, variables)
        case ast.UnaryOp(op=op) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](convert(node.operand))
        case ast.BinOp(op=ast.Pow()):
            result = _power(convert(node.left), convert(node.right))
        case ast.BinOp(op=op) if type(op) in _OPERATORS:
            sides = convert(node.left), convert(node.right)
            if isinstance(op, ast.Div) and sides[1].is_zero:
                raise UserError("it divides by zero.")
            result = _OPERATORS[type(op)](*sides)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _EXTREMES:
            if len(arguments) < 2:
                raise UserError(f"{name} compares values, as in {name}(u, 0).")
            result = _EXTREMES[name](*map(convert, arguments))
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]):
            result = _call(name, convert(argument), variables, functions)
        case _:
            raise SyntaxError
    return _checked(result)


def _named(name: str, variables: Variables | None) -> sympy.Expr:
    if variables is None:
        return _CONSTANTS["pi"] if name == "pi" else symbol(name)
    if derivative := variables.derivative(name):
        if sum(derivative.orders) > MAX_DERIVATIVE:
            raise UserError(f"derivatives stop at order {MAX_DERIVATIVE}.")
        return symbol(variables.name(derivative))
    if name in variables.axes:
        return symbol(name)
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    firsts = [f"{field}_{axis}" for field in variables.fields for axis in variables.axes]
    raise unknown_name("symbol", name, [*variables.fields, *variables.axes, *firsts])


def _call(
    name: str, argument: sympy.Expr, variables: Variables | None, functions: Collection[str]
) -> sympy.Expr:
    if name in _FUNCTIONS:
        return _FUNCTIONS[name](argument)
    if variables is not None and name not in functions:
        if name not in variables.fields:
            raise unknown_name("function", name, [*_FUNCTIONS, "min", "max", *functions])
        if not argument.has(symbol("t")):
            raise UserError(f"write {name}*(...) for a product, or {name}(t - 2) for a lag.")
    return function(name)(argument)


def _power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """Powers are bounded, since SymPy would work out 9**9**9 exactly."""
    if exponent.is_number and abs(exponent) > MAX_EXPONENT:
        raise UserError(f"exponents stop at {MAX_EXPONENT}.")
    return base**exponent


def _checked(expression: sympy.Expr) -> sympy.Expr:
    """Refuse numbers that no float holds, and powers that nesting has made too large."""
    for factor in sympy.Mul.make_args(expression):
        if factor.is_number and not (factor.is_real and _fits_float(factor)):
            raise UserError("it holds a number that is not finite and real.")
        if factor.is_Pow and factor.exp.is_number and abs(factor.exp) > MAX_EXPONENT:
            raise UserError(f"exponents stop at {MAX_EXPONENT}.")
    return expression


def _fits_float(number: sympy.Expr) -> bool:
    if number.is_Rational:
        return max(abs(number.p), number.q).bit_length() < 1024
    return math.isfinite(float(number))

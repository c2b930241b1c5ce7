"""Terms as programs for a compiled interpreter, which gives their values and exact derivatives.

A program has one row per node, children first: the operation, how many rows back its left
operand lies (a right one is the row before), and a setting. Constants are numbered in the order
of their nodes.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.methods.gep.elementary import (
    compiled,
    exponential,
    helper,
    hyperbolic_tangent,
    sine_and_cosine,
)
from eqdiscover.methods.gep.forms import CACHE, ONE, Factor, Sum, Term

WEIGHT, SHIFT, EXPONENT, POWER, UNIT, LOAD, ADD, MULTIPLY, RAISE = range(9)
"""The first four hold a constant. EXPONENT adds its multiple of a column of logarithms. Its setting
and that of LOAD is a column, that of RAISE twice the exponent, and that of WEIGHT and SHIFT the
operation that their sum goes into."""
SIN, EXP, LOG, TANH, ABS, ASIN, ACOS, ATAN = range(9, 17)

OPERATIONS = {"sin": SIN, "exp": EXP, "log": LOG, "tanh": TANH, "abs": ABS, "power": POWER}
OPERATIONS |= {"asin": ASIN, "acos": ACOS, "atan": ATAN}

Role = tuple[str, Term | None, Sum]
"""What a constant does: its function, the summand that it weighs, and the whole argument."""


class Program(NamedTuple):
    code: Array
    roles: tuple[Role, ...]


@lru_cache(maxsize=CACHE)
def program(term: Term) -> Program:
    writer = Writer()
    writer.term(term)
    return Program(np.array(writer.code, dtype=np.int64), tuple(writer.roles))


def is_weighted(factor: Factor) -> bool:
    """Whether an argument has weights. That of a lone power or modulus would move outside."""
    return len(factor.argument) > 1 or factor.kind not in ("power", "abs")


class Writer:
    def __init__(self) -> None:
        self.code: list[tuple[int, int, int]] = []
        self.roles: list[Role] = []

    def emit(self, operation: int, setting: int = 0, left: int | None = None) -> int:
        """Add a node on the last one, and on `left` if it takes two. Gives its row."""
        row = len(self.code)
        self.code.append((operation, 1 if left is None else row - left, setting))
        return row

    def term(self, term: Term) -> None:
        left = None if term else self.emit(UNIT)
        for factor in term:
            self.factor(factor)
            left = len(self.code) - 1 if left is None else self.emit(MULTIPLY, left=left)

    def factor(self, factor: Factor) -> None:
        if factor.kind == "terminal":
            self.emit(LOAD, factor.column)
        elif is_weighted(factor):
            self.argument(factor)
        else:
            self.term(factor.argument[0])
        if factor.kind == "power":
            self.roles.append(("power", None, factor.argument))
        if factor.kind in OPERATIONS:
            self.emit(OPERATIONS[factor.kind])
        if factor.power != 1:
            self.emit(RAISE, round(2 * factor.power))

    def argument(self, factor: Factor) -> None:
        left, purpose = None, OPERATIONS.get(factor.kind, ADD)
        for summand in filter(None, factor.argument):
            self.term(summand)
            self.roles.append((factor.kind, summand, factor.argument))
            row = self.emit(WEIGHT, purpose)
            left = row if left is None else self.emit(ADD, left=left)
        if ONE in factor.argument:
            self.roles.append((factor.kind, ONE, factor.argument))
            self.emit(SHIFT, purpose)


def trace(code: Array, given: Sequence[float], columns: Array) -> tuple[Array, Array, Array]:
    """The constants, values and slopes at each row of a program, given its constants in order."""
    constants = np.zeros(len(code))
    constants[code[:, 0] <= POWER] = given
    nodes, slopes = np.empty((2, len(code), columns.shape[1]))
    run(code, (0, len(code)), constants, constants, columns, nodes, slopes)
    return constants, nodes, slopes


@compiled
def run(
    code: Array,
    rows: tuple[int, int],
    constants: Array,
    draws: Array,
    columns: Array,
    values: Array,
    slopes: Array,
) -> None:
    """Fill `values` for some rows of a program, and `slopes` for functions of one argument.

    `constants` and `draws` are indexed by row. A constant that is NaN is first set from its draw.
    """
    count = columns.shape[1]
    for row in range(rows[0], rows[1]):
        operation, setting = code[row, 0], code[row, 2]
        out, slope = values[row], slopes[row]
        left, right = values[max(row - code[row, 1], 0)], values[max(row - 1, 0)]
        if operation <= POWER and math.isnan(constants[row]):
            constants[row] = _starting_value(operation, setting, draws[row], left)
        constant = constants[row]
        if operation == LOAD:
            for i in range(count):
                out[i] = columns[setting, i]
        elif operation == UNIT:
            for i in range(count):
                out[i] = 1.0
        elif operation == WEIGHT:
            for i in range(count):
                out[i] = constant * left[i]
        elif operation == SHIFT:
            for i in range(count):
                out[i] = constant + left[i]
        elif operation == EXPONENT:
            for i in range(count):
                slope[i] = columns[setting, i]
                out[i] = left[i] + constant * slope[i]
        elif operation == ADD:
            for i in range(count):
                out[i] = left[i] + right[i]
        elif operation == MULTIPLY:
            for i in range(count):
                out[i] = left[i] * right[i]
        elif operation == RAISE:
            _raise(left, setting, out, slope)
        else:
            _function(operation, constant, left, out, slope)


@helper
def _function(operation: int, constant: float, x: Array, out: Array, slope: Array) -> None:
    if operation == SIN:
        for i in range(len(x)):
            out[i], slope[i] = sine_and_cosine(x[i])
    elif operation == EXP:
        for i in range(len(x)):
            out[i] = slope[i] = exponential(x[i])
    elif operation == TANH:
        for i in range(len(x)):
            out[i] = hyperbolic_tangent(x[i])
            slope[i] = 1 - out[i] * out[i]
    elif operation == ABS:
        for i in range(len(x)):
            out[i], slope[i] = abs(x[i]), math.copysign(1.0, x[i])
    elif operation == LOG:
        for i in range(len(x)):
            out[i], slope[i] = math.log(x[i]) if x[i] > 0 else math.nan, 1 / x[i]
    elif operation == ATAN:
        for i in range(len(x)):
            out[i], slope[i] = math.atan(x[i]), 1 / (1 + x[i] * x[i])
    elif operation in (ASIN, ACOS):
        sign, start = (1.0, 0.0) if operation == ASIN else (-1.0, math.pi / 2)
        for i in range(len(x)):
            out[i], slope[i] = start + sign * math.asin(x[i]), sign / math.sqrt(1 - x[i] * x[i])
    else:  # a fitted power, whose slope holds the logarithm; zero is a base like any other
        for i in range(len(x)):
            slope[i] = math.log(max(x[i], 1e-300)) if x[i] >= 0 else math.nan
        for i in range(len(x)):
            out[i] = exponential(constant * slope[i])


@helper
def _raise(x: Array, halves: int, out: Array, slope: Array) -> None:
    root = halves % 2
    for i in range(len(x)):
        out[i] = math.sqrt(x[i]) if root else 1.0
    for _ in range(abs(halves) // 2):
        for i in range(len(x)):
            out[i] *= x[i]
    for i in range(len(x)):
        out[i] = 1 / out[i] if halves < 0 else out[i]
        slope[i] = 0.5 * halves * out[i] / x[i] if x[i] != 0 else 0.0


@helper
def _starting_value(operation: int, purpose: int, draw: float, x: Array) -> float:
    """Scale a random constant, of order one, to the values that it acts on.

    A draw of zero asks for the constant that changes the term least.
    """
    if operation == POWER:
        return 0.7 * draw
    mean = square = 0.0
    for i in range(len(x)):
        mean += x[i] / len(x)
        square += x[i] * x[i] / len(x)
    spread = math.sqrt(max(square - mean * mean, 1e-12 * square))
    if operation == SHIFT:
        if purpose == SIN:
            return draw - mean
        if draw == 0:
            return 0.0 if purpose == TANH else 1.0
        if purpose == TANH or draw < -1.5:  # a zero within the data
            return (draw + 2.25 if draw < -1.5 else 0.4 * draw) * spread - mean
        return math.copysign(math.sqrt(square), mean) * math.exp(draw - 1.5)
    if draw == 0:
        return (1.0 if purpose == SIN else 0.01) / spread
    if purpose == SIN:
        return draw * (0.7 + 0.35 * draw * draw) / spread
    if purpose in (EXP, TANH):
        return (0.5 if purpose == EXP else 1.0) * draw / spread
    return (draw + 1) / math.sqrt(square)


@compiled
def differentiate(
    code: Array,
    rows: tuple[int, int],
    constants: Array,
    values: Array,
    slopes: Array,
    adjoints: Array,
) -> None:
    """Reverse-mode derivatives of one term, whose last row of `adjoints` holds its weight.

    Afterwards, the row of each constant holds the derivative with respect to that constant.
    """
    count = values.shape[1]
    for row in range(rows[1] - 1, rows[0], -1):
        operation, first = code[row, 0], row - code[row, 1]
        if operation in (LOAD, UNIT):
            continue
        own, left, right = adjoints[row], adjoints[first], adjoints[row - 1]
        x, y, slope, constant = values[first], values[row - 1], slopes[row], constants[row]
        if operation == WEIGHT:
            for i in range(count):
                left[i] = own[i] * constant
                own[i] *= x[i]
        elif operation == EXPONENT:
            for i in range(count):
                left[i] = own[i]
                own[i] *= slope[i]
        elif operation in (SHIFT, ADD):
            for i in range(count):
                left[i] = right[i] = own[i]
        elif operation == MULTIPLY:
            for i in range(count):
                left[i], right[i] = own[i] * y[i], own[i] * x[i]
        elif operation == POWER:
            for i in range(count):
                scaled = own[i] * values[row, i]
                left[i] = scaled * constant / x[i] if x[i] != 0 else 0.0
                own[i] = scaled * slope[i]
        else:
            for i in range(count):
                left[i] = own[i] * slope[i]

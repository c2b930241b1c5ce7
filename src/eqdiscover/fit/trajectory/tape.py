"""Expressions as a list of operations, which one compiled loop evaluates and differentiates.

A new model thus needs no compilation. Derivatives come from a reverse sweep over the same list
(Griewank and Walther, Evaluating Derivatives, 2008), so they are exact.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from eqdiscover.arrays import Array
from eqdiscover.compiling import kernel

ADD, MUL, INVERSE, POWER, MIN, MAX, SIGNAL, NUMBER, UNKNOWN = range(9)
SIN, COS, TAN, EXP, LOG, SINH, COSH, TANH, ASIN, ACOS, ATAN, ABS, SIGN, STEP, RATE = range(9, 24)
_CODES: dict[Any, int] = {
    sympy.Add: ADD,
    sympy.Mul: MUL,
    sympy.Min: MIN,
    sympy.Max: MAX,
    sympy.sin: SIN,
    sympy.cos: COS,
    sympy.tan: TAN,
    sympy.exp: EXP,
    sympy.log: LOG,
    sympy.sinh: SINH,
    sympy.cosh: COSH,
    sympy.tanh: TANH,
    sympy.asin: ASIN,
    sympy.acos: ACOS,
    sympy.atan: ATAN,
    sympy.Abs: ABS,
    sympy.sign: SIGN,
}
MOST_PRODUCTS = 8
# Counting the references to each array that a call passes would take most of the time.
UNCOUNTED: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


class Program(NamedTuple):
    """Operation i has a code and two operands, and writes register i.

    Output j is in register `outputs[j]`, and takes the operations from `firsts[j]` up to that one.
    """

    operations: Array
    numbers: Array
    firsts: Array
    outputs: Array


class Signals(NamedTuple):
    """Known functions of time. `bounds[run, signal]` delimits their samples in the flat vectors.

    Between samples they are cubic, or else `held` at the earlier one.
    """

    times: Array
    values: Array
    slopes: Array
    bounds: Array
    held: Array


class Tape:
    """Records operations. Unknown 0 is time, and the states and parameters follow it."""

    def __init__(self, signals: Sequence[str]) -> None:
        self._signals = list(signals)
        self._operations: list[tuple[int, int, int]] = []
        self._numbers: list[float] = []
        self._known: dict[tuple[Any, ...], int] = {}
        self._firsts, self._outputs = [0], list[int]()

    def operation(self, code: int, first: int = 0, second: int = 0, number: float = 0.0) -> int:
        """The register of the result. No operation is made twice for one output."""
        key = code, first, second, number
        if (register := self._known.get(key)) is None:
            register = self._known[key] = len(self._operations)
            self._operations.append((code, first, second))
            self._numbers.append(number)
        return register

    def number(self, value: float) -> int:
        return self.operation(NUMBER, number=value)

    def unknown(self, index: int) -> int:
        return self.operation(UNKNOWN, index)

    def signal(self, name: str, time: int | None = None, code: int = SIGNAL) -> int:
        time = self.unknown(0) if time is None else time
        return self.operation(code, time, self._signals.index(name))

    def combined(self, code: int, registers: Sequence[int]) -> int:
        if not registers:
            return self.number(0.0)
        return reduce(lambda first, second: self.operation(code, first, second), registers)

    def expression(self, expression: sympy.Expr, symbols: Callable[[str], int]) -> int:
        """`symbols` gives the register of a name."""
        if expression.is_Symbol:
            return symbols(expression.name)
        if expression.is_Number or expression.is_NumberSymbol:
            return self.number(float(expression))
        if isinstance(expression, sympy.DiracDelta):
            return self.number(0.0)
        if isinstance(expression, sympy.Subs):  # the slope of a signal at another time
            time = self.expression(expression.point[0], symbols)
            return self.signal(expression.expr.expr.name, time, RATE)
        first = self.expression(expression.args[0], symbols)
        if isinstance(expression, AppliedUndef):
            return self.signal(expression.name, first)
        if isinstance(expression, sympy.Heaviside):
            return self.operation(STEP, first)
        if expression.is_Pow and expression.exp.is_Integer and abs(expression.exp) <= MOST_PRODUCTS:
            product = self.combined(MUL, [first] * abs(int(expression.exp)))
            return product if expression.exp > 0 else self.operation(INVERSE, product)
        others = [self.expression(argument, symbols) for argument in expression.args[1:]]
        code = POWER if expression.is_Pow else _CODES[expression.func]
        return self.combined(code, [first, *others]) if others else self.operation(code, first)

    def output(self, register: int) -> None:
        """End an output. The next shares no operation with it, so that each sweep is short."""
        self._outputs.append(register)
        self._firsts.append(len(self._operations))
        self._known = {}

    def program(self, outputs: Sequence[int] | None = None) -> Program:
        """With `outputs`, those registers, which then share all operations."""
        return Program(
            np.array(self._operations, dtype=np.int64).reshape(-1, 3),
            np.array(self._numbers, dtype=float),
            np.array(self._firsts, dtype=np.int64),
            np.array(self._outputs if outputs is None else outputs, dtype=np.int64),
        )


@kernel(error_model="numpy", inline="always")
def _sampled(signals: Signals, run: int, index: int, time: float, elapsed: float) -> Any:
    """A signal's value and slope. It keeps its end values outside its samples.

    A held signal is read at the start of the present interval between readings. A lag that is no
    whole number of steps then mixes two samples, as the interval's mean would.
    """
    first, last = signals.bounds[run, index, 0], signals.bounds[run, index, 1] - 1
    time -= elapsed if signals.held[index] else 0.0
    if time < signals.times[first] or time >= signals.times[last]:
        return signals.values[first if time < signals.times[first] else last], 0.0
    while last - first > 1:
        middle = (first + last) // 2
        if signals.times[middle] <= time:
            first = middle
        else:
            last = middle
    width, value = signals.times[last] - signals.times[first], signals.values[first]
    share, rise = (time - signals.times[first]) / width, signals.values[last] - value
    if signals.held[index]:
        return value + share * rise, rise / width
    left, right = width * signals.slopes[first], width * signals.slopes[last]
    square, cube = 3 * rise - 2 * left - right, left + right - 2 * rise
    value += share * (left + share * (square + share * cube))
    return value, (left + share * (2 * square + 3 * share * cube)) / width


@kernel(error_model="numpy", inline="always")
def _elementary(code: int, x: float, y: float) -> Any:
    """A function's value, and its derivatives by both arguments.

    A root is 0 below 0, where a step of the integration may stray, and a logarithm is that of |x|.
    """
    if code == INVERSE:
        return 1 / x, -1 / (x * x), 0.0
    if code == POWER:
        if x <= 0 and y != math.floor(y):
            return (0.0 if y > 0 else math.nan), 0.0, 0.0
        value = x**y
        return value, (y * value / x if x else 0.0), (value * math.log(abs(x)) if x else 0.0)
    if code in (MIN, MAX):
        return (x, 1.0, 0.0) if (x < y) == (code == MIN) else (y, 0.0, 1.0)
    if code == SIN:
        return math.sin(x), math.cos(x), 0.0
    if code == COS:
        return math.cos(x), -math.sin(x), 0.0
    if code == EXP:
        return math.exp(x), math.exp(x), 0.0
    if code == LOG:
        return np.log(abs(x)), 1 / x, 0.0
    if code == TAN:
        return math.tan(x), 1 + math.tan(x) ** 2, 0.0
    if code == TANH:
        return math.tanh(x), 1 - math.tanh(x) ** 2, 0.0
    if code == SINH:
        return math.sinh(x), math.cosh(x), 0.0
    if code == COSH:
        return math.cosh(x), math.sinh(x), 0.0
    if code == ASIN:
        return np.arcsin(x), 1 / np.sqrt(1 - x * x), 0.0
    if code == ACOS:
        return np.arccos(x), -1 / np.sqrt(1 - x * x), 0.0
    if code == ATAN:
        return math.atan(x), 1 / (1 + x * x), 0.0
    if code == ABS:
        return abs(x), np.sign(x), 0.0
    return (np.sign(x) if code == SIGN else (1 + np.sign(x)) / 2), 0.0, 0.0


@kernel(**UNCOUNTED)
def forward(
    program: Program,
    first: int,
    last: int,
    unknowns: Array,
    signals: Signals,
    run: int,
    elapsed: float,
    registers: Array,
) -> None:
    """Make some operations. A register holds a value, its two derivatives and an adjoint."""
    operations = program.operations
    for index in range(first, last):
        code, a, b = operations[index, 0], operations[index, 1], operations[index, 2]
        by_a = by_b = 0.0
        if code == MUL:
            by_b, by_a = registers[a, 0], registers[b, 0]
            value = by_a * by_b
        elif code == ADD:
            value, by_a, by_b = registers[a, 0] + registers[b, 0], 1.0, 1.0
        elif code == UNKNOWN:
            value = unknowns[a]
        elif code == NUMBER:
            value = program.numbers[index]
        elif code in (SIGNAL, RATE):
            value, by_a = _sampled(signals, run, b, registers[a, 0], elapsed)
            if code == RATE:
                value, by_a = by_a, 0.0
        else:
            value, by_a, by_b = _elementary(code, registers[a, 0], registers[b, 0])
        registers[index, 0], registers[index, 1], registers[index, 2] = value, by_a, by_b
        registers[index, 3] = 0.0


@kernel(**UNCOUNTED)
def differentiate(
    program: Program,
    first: int,
    unknowns: Array,
    signals: Signals,
    run: int,
    elapsed: float,
    registers: Array,
    jets: Array,
) -> None:
    """Fill each row of `jets` with an output and its derivatives by states and parameters."""
    operations, firsts = program.operations, program.firsts
    forward(
        program,
        firsts[first],
        firsts[first + len(jets)],
        unknowns,
        signals,
        run,
        elapsed,
        registers,
    )
    for row in range(len(jets)):
        output = program.outputs[first + row]
        for column in range(jets.shape[1]):
            jets[row, column] = 0.0
        jets[row, 0], registers[output, 3] = registers[output, 0], 1.0
        for index in range(output, firsts[first + row] - 1, -1):
            adjoint, a, b = registers[index, 3], operations[index, 1], operations[index, 2]
            if operations[index, 0] == UNKNOWN and a > 0:
                jets[row, a] += adjoint
            if adjoint != 0 and registers[index, 1] != 0:
                registers[a, 3] += adjoint * registers[index, 1]
            if adjoint != 0 and registers[index, 2] != 0:
                registers[b, 3] += adjoint * registers[index, 2]

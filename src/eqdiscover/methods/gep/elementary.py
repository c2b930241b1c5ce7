"""Sine, cosine and exponential as polynomials, which the compiler can run on several rows at once.

Calls to the C library would stop that, and take most of a search's time. These are good to about
1e-13, and serve only the search: reported formulas are evaluated by NumPy.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from eqdiscover.compiling import kernel

# Sums may be reordered, but NaN and infinity keep their meaning: they mark a failed candidate.
_FLAGS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
}
compiled = kernel(**_FLAGS)
helper = register_jitable(**_FLAGS)  # compiled only into its callers, which is quicker to build

_EXP = tuple(1 / math.factorial(n) for n in range(11, -1, -1))
_SIN = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(7, -1, -1))
_COS = tuple((-1) ** n / math.factorial(2 * n) for n in range(8, -1, -1))
_LARGEST_EXPONENT = 300.0  # the square of its exponential is still finite


@helper
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@helper
def sine_and_cosine(x: float) -> tuple[float, float]:
    """Series for a quarter of the reduced angle, doubled twice."""
    turns = x * (0.5 / math.pi)
    angle = (turns - np.rint(turns)) * (math.pi / 2)
    sine, cosine = angle * _polynomial(_SIN, angle * angle), _polynomial(_COS, angle * angle)
    for _ in range(2):
        sine, cosine = 2 * sine * cosine, 1 - 2 * sine * sine
    return sine, cosine


@helper
def exponential(x: float) -> float:
    """The series at x / 1024, squared ten times. Overflow gives infinity."""
    value = _polynomial(_EXP, x / 1024)
    for _ in range(10):
        value *= value
    if x < -_LARGEST_EXPONENT:
        return 0.0
    return math.inf if x > _LARGEST_EXPONENT else value


@helper
def hyperbolic_tangent(x: float) -> float:
    return 1 - 2 / (exponential(2 * x) + 1)

"""The starting constants from which a new term is fitted."""

from collections.abc import Iterable

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.methods.gep.forms import Term
from eqdiscover.methods.gep.interpreter import program

STARTS = 12
WAVE_STARTS = 48  # a frequency is found only from close by
_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
DRAWS = len(_PRIMES)
_SEQUENCE = np.outer(np.arange(WAVE_STARTS), np.sqrt(_PRIMES))


def starting_draws(offsets: Array | float, starts: int) -> Array:
    """One row of draws from -3 to 3 for each start: an evenly spread sequence, shifted by offsets.

    The first row is zero, which stands for the constants that change a term least.
    """
    draws = (_SEQUENCE[:starts] + offsets) % 1 * 6 - 3
    draws[0] = 0
    return draws


def waves(terms: Iterable[Term]) -> int:
    """How many frequencies the terms have."""
    return sum(
        kind == "sin" and bool(summand)
        for term in terms
        for kind, summand, _ in program(term).roles
    )

"""Fits of forms to rows of data, and the front of the best fits of each size."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.methods.gep import forms, least_squares
from eqdiscover.methods.gep.forms import CACHE, Term
from eqdiscover.methods.gep.interpreter import program, trace
from eqdiscover.methods.gep.least_squares import FLOOR
from eqdiscover.methods.gep.starts import starting_draws

LARGEST = 38  # the size of a formula with inner constants. Longer ones only approximate.
# Terms far larger than the target must cancel, as in 1e6*(1 - cos(0.001*x)). That is a polynomial
# in disguise, and is charged extra size.
MOST_STRAIN = 30.0
STRAIN_SIZE = 5
NO_DRAWS = starting_draws(0.0, 1)


class Part(NamedTuple):
    """A term with its inner constants. A new term's are inherited or NaN, and not yet fitted."""

    term: Term
    constants: tuple[float, ...] = ()
    is_new: bool = False


class Fit(NamedTuple):
    """Weighted parts. `error` is the fraction of the target's square that they leave."""

    parts: tuple[Part, ...]
    weights: tuple[float, ...]
    error: float
    size: int

    def cost(self, price: float) -> float:
        return math.log(self.error + FLOOR) + price * self.size


NOTHING = Fit((), (), 1.0, 0)


def offspring(term: Term, parents: Sequence[Part]) -> Part:
    """A term with every constant that plays the same role in one of its parents."""
    sources = inheritance(term, tuple(parent.term for parent in parents))
    known = [value for parent in parents for value in parent.constants] + [math.nan]
    return Part(term, tuple(known[source] for source in sources), bool(sources))


@lru_cache(maxsize=CACHE)
def inheritance(term: Term, parents: tuple[Term, ...]) -> tuple[int, ...]:
    """For each constant of a term, its place among those of the parents, or -1 if it is new."""
    unused = dict(enumerate(role for parent in parents for role in program(parent).roles))
    roles = program(term).roles
    sources = [-1] * len(roles)
    for detail in (3, 2):  # within the same argument first, then within the same function
        for place, role in enumerate(roles):
            matches = (i for i, other in unused.items() if other[:detail] == role[:detail])
            if sources[place] < 0 and (match := next(matches, None)) is not None:
                sources[place] = match
                del unused[match]
    return tuple(sources)


@dataclass
class Fitter:
    """Fits to one set of rows. `price` is what a unit of size must gain in log error.

    `columns` has one row per terminal, and `target` has unit norm. `allowed` vetoes parts.
    """

    columns: Array
    target: Array
    price: float
    max_terms: int
    allowed: Callable[[Part], bool]
    steps: int = 10
    tolerance: float = 0.02

    def fit(self, parts: Iterable[Part], draws: Array = NO_DRAWS) -> Fit:
        """Fit the parts together, keeping only those that are worth their size."""
        ordered = sorted((forms.size(part.term), part) for part in parts)
        ordered = [entry for entry in ordered if entry[0] <= LARGEST]
        if not ordered:
            return NOTHING
        codes = [program(part.term).code for _, part in ordered]
        constants = np.array([value for _, part in ordered for value in part.constants], float)
        error, weights, strain = least_squares.fit(
            np.concatenate(codes),
            np.array([0, *accumulate(map(len, codes))]),
            constants,
            np.array([part.is_new for _, part in ordered]),
            draws,
            np.array([self.price * size for size, _ in ordered], float),
            self.columns,
            self.target,
            self.max_terms,
            self.steps,
            self.tolerance,
        )
        kept = _kept([part for _, part in ordered], constants.tolist(), weights.tolist())
        if not all(map(self.allowed, kept)):
            return self.fit(filter(self.allowed, kept))
        if 2 * sum(1 + len(part.constants) for part in kept) > len(self.target):
            return NOTHING  # so many unknowns could pass through any few rows
        size = sum(forms.size(part.term) for part in kept) + STRAIN_SIZE * (strain > MOST_STRAIN)
        if math.isinf(strain) or (size > LARGEST and any(part.constants for part in kept)):
            return NOTHING
        return Fit(kept, tuple(filter(None, weights.tolist())), error, size)


def _kept(parts: list[Part], constants: list[float], weights: list[float]) -> tuple[Part, ...]:
    kept, end = [], 0
    for part, weight in zip(parts, weights, strict=True):
        start, end = end, end + len(part.constants)
        if weight:
            kept.append(Part(part.term, tuple(constants[start:end])))
    return tuple(kept)


def values(part: Part, columns: Array) -> Array:
    """A fitted part at each row."""
    return trace(program(part.term).code, part.constants, columns)[1][-1]


class Front:
    """The most accurate fit of each size."""

    def __init__(self) -> None:
        self._by_size = {0: NOTHING}

    def offer(self, fit: Fit) -> None:
        if fit.error < self._by_size.get(fit.size, NOTHING).error:
            self._by_size[fit.size] = fit

    def fits(self) -> list[Fit]:
        """By size, those that are more accurate than every smaller one."""
        kept = [NOTHING]
        for _, fit in sorted(self._by_size.items()):
            if fit.error + FLOOR < 0.9999 * (kept[-1].error + FLOOR):
                kept.append(fit)
        return kept

    def best(self, price: float) -> Fit:
        return min(self._by_size.values(), key=lambda fit: fit.cost(price))

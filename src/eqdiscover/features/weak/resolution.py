"""How finely the data's signal varies along each axis, and the supports that follow from it."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.features.grid.survey import Block
from eqdiscover.features.weak.axis import FIELD_DEGREE, SplineFit, field_knots
from eqdiscover.noise.estimation import Noise
from eqdiscover.noise.roughness import some_lines

LADDER_RATIO = 1.2
FEWEST_CELLS = 4
LADDER_VALUES = 25_000
LONGEST_STRETCH = 25_000
NUMERICAL_NOISE = 1e-7
MAIN_SHARE = 0.9
FEWEST_ROWS = 6
HEADROOM = 1.3
FELT_POINTS = 10
FURTHEST = 3.5


class Resolution(NamedTuple):
    """Spline cells along an axis: for most of the signal, for all that shows above the noise, and
    for all that matters. Heavy noise hides detail that averaging would still bring out."""

    main: int
    fine: int
    ample: int


def resolution(block: Block, axis: int) -> Resolution:
    """A very long axis is judged by its first and its middle stretch."""
    size = len(block.coordinates[axis])
    if size <= 2 * LONGEST_STRETCH:
        return _resolution(block, axis)
    found = []
    for start in (0, size // 2):
        box = [slice(None)] * len(block.coordinates)
        box[axis] = slice(start, start + LONGEST_STRETCH)
        found.append(_resolution(block.cropped(tuple(box)), axis))
    return Resolution(*(np.max(found, axis=0) * size // LONGEST_STRETCH).tolist())


def _resolution(block: Block, axis: int) -> Resolution:
    points = block.coordinates[axis]
    most = len(points) // 2 - FIELD_DEGREE // 2
    steps = max(math.ceil(math.log(max(most, 1) / FEWEST_CELLS, LADDER_RATIO)), 0)
    ladder = sorted({int(cells) for cells in np.geomspace(FEWEST_CELLS, max(most, 1), steps)})
    fit = cache(
        lambda cells: SplineFit(points, field_knots(points, cells, FIELD_DEGREE), FIELD_DEGREE)
    )
    found = [
        _Ladder(some_lines(values, axis, LADDER_VALUES), block.noise[name], axis, fit).climb(
            ladder, values.size
        )
        for name, values in block.fields.items()
    ]
    return Resolution(*map(max, zip(*found, strict=True)))


class _Ladder:
    """Spline fits of growing resolution to some lines of one field."""

    def __init__(
        self, lines: Array, noise: Noise, axis: int, fit: Callable[[int], SplineFit]
    ) -> None:
        self._lines, self._noise, self._axis, self._fit = lines - lines.mean(0), noise, axis, fit
        self._total = float(self._lines.var())
        self._variance = float(np.mean(noise.variance(lines))) + NUMERICAL_NOISE**2 * self._total
        self._lost = cache(self._lost_signal)

    def climb(self, ladder: Sequence[int], points: int) -> Resolution:
        correlations = [np.square(c).sum() for c in self._noise.correlations]
        doubt = 0.01 + 4 * math.sqrt(2 * math.prod(correlations) / self._lines.size)
        unseen = doubt * self._variance
        minor = unseen + (1 - MAIN_SHARE) * max(self._total - self._variance, 0)
        rungs = [*ladder, len(self._lines)]

        def first_within(limit: float) -> int:
            return rungs[bisect_left(ladder, True, key=lambda cells: self._lost(cells) <= limit)]

        main, fine = first_within(minor), first_within(unseen)
        fine = max(main, fine)
        # What a fit loses falls about exponentially with its size, so follow that on, below what
        # the lines can show, to what all the data together would feel.
        felt = FELT_POINTS * self._variance / points
        signal = max(self._total - self._variance, 4 * unseen)
        further = math.log(signal / felt) / math.log(signal / unseen) if unseen else 1
        size = HEADROOM * float(np.clip(further, 1, FURTHEST)) * (fine + FIELD_DEGREE)
        return Resolution(main, fine, math.ceil(size) - FIELD_DEGREE)

    def _lost_signal(self, cells: int) -> float:
        """The variance that the fit leaves, less the noise's share of it."""
        fit = self._fit(cells)
        residual = self._lines - fit.design @ fit.coefficients(self._lines)
        kept = fit.design.shape[1] / len(self._lines)
        passed = self._noise.spectrum(self._axis, np.linspace(0, np.pi * kept, 16)).mean() * kept
        return float(np.vdot(residual, residual)) / residual.size - self._variance * max(
            1 - passed, 0
        )


def row_counts(resolutions: Sequence[Resolution], budget: int) -> list[int]:
    """Test functions per axis: as fine as the signal, or in proportion to its main scales if that
    is over budget, but never too wide to see those."""
    wanted = np.array(
        [0.75 * r.fine + 0.2 * r.ample + FEWEST_CELLS for r in resolutions], dtype=float
    )
    needed = np.minimum([max(r.main, FEWEST_ROWS) for r in resolutions], wanted)
    for growth in np.geomspace(max(wanted / needed), 1, 60):
        counts = np.minimum(needed * growth, wanted)
        if counts.prod() <= budget:
            break
    return [int(count) for count in counts]

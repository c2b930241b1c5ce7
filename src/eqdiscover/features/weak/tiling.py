"""How finely the signal varies along each axis, and the tiles and supports that follow from it."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.features.survey import Block, Survey, fewest_points
from eqdiscover.features.weak.axis import (
    FIELD_DEGREE,
    Basis,
    SmoothBasis,
    field_knots,
    node_count,
)
from eqdiscover.noise.parts import Noise, Part
from eqdiscover.noise.roughness import some_lines
from eqdiscover.numerics.bsplines import SplineFit
from eqdiscover.numerics.stencils import is_jittered

CELL_RATIO = 1.2
FEWEST_CELLS = 4
SAMPLED_VALUES = 25_000
LONGEST_STRETCH = 25_000
NUMERICAL_NOISE = 1e-7
MAIN_SHARE = 0.9
FEWEST_ROWS = 6
HEADROOM = 1.3
FELT_POINTS = 10
FURTHEST = 3.5

TILE_ROWS = 900
TILE_NODES = 800_000
AXIS_NODES = 700
SERIES_NODES = 300
MOST_TILES = 48
JITTER_NOISE = 1e-3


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
    steps = max(math.ceil(math.log(max(most, 1) / FEWEST_CELLS, CELL_RATIO)), 0)
    counts = sorted({int(cells) for cells in np.geomspace(FEWEST_CELLS, max(most, 1), steps)})
    fit = cache(
        lambda cells: SplineFit(points, field_knots(points, cells, FIELD_DEGREE), FIELD_DEGREE)
    )
    found = [
        _Refinements(
            some_lines(values, axis, SAMPLED_VALUES), block.noise[name], axis, fit
        ).resolution(counts, values.size)
        for name, values in block.fields.items()
    ]
    return Resolution(*map(max, zip(*found, strict=True)))


class _Refinements:
    """Spline fits of growing resolution to some lines of one field."""

    def __init__(
        self, lines: Array, noise: Noise, axis: int, fit: Callable[[int], SplineFit]
    ) -> None:
        self._lines, self._noise, self._axis, self._fit = lines - lines.mean(0), noise, axis, fit
        self._total = float(self._lines.var())
        self._variances = {part: part.variance(lines) for part in noise.parts}
        self._variances[noise.parts[0]] += NUMERICAL_NOISE**2 * self._total
        self._variance = sum(self._above(0.0))
        self._lost = cache(self._lost_signal)

    def resolution(self, counts: Sequence[int], points: int) -> Resolution:
        independent = [self._independent(part) for part in self._variances]
        unseen = float((0.01 + 4 * np.sqrt(2 / np.array(independent))) @ self._above(0.0))
        minor = unseen + (1 - MAIN_SHARE) * max(self._total - self._variance, 0)
        choices = [*counts, len(self._lines)]

        def first_within(limit: float) -> int:
            return choices[bisect_left(counts, True, key=lambda cells: self._lost(cells) <= limit)]

        main, fine = first_within(minor), first_within(unseen)
        fine = max(main, fine)
        # What a fit loses falls about exponentially with its size, so follow that on, below what
        # the lines can show, to what all the data together would feel.
        felt = FELT_POINTS * self._variances[self._noise.parts[0]] / points
        signal = max(self._total - self._variance, 4 * unseen)
        further = math.log(signal / felt) / math.log(signal / unseen) if unseen else 1
        size = HEADROOM * float(np.clip(further, 1, FURTHEST)) * (fine + FIELD_DEGREE)
        return Resolution(main, fine, math.ceil(size) - FIELD_DEGREE)

    def _lost_signal(self, cells: int) -> float:
        """The variance that the fit leaves, less the noise's share of it."""
        fit = self._fit(cells)
        residual = self._lines - fit.design @ fit.coefficients(self._lines)
        kept = fit.design.shape[1] / len(self._lines)
        return float(np.vdot(residual, residual)) / residual.size - sum(self._above(np.pi * kept))

    def _above(self, wavenumber: float) -> list[float]:
        """Each part's variance beyond a wavenumber along the axis. A gain that is constant along
        it only scales the signal."""
        return [v * part.share_above(self._axis, wavenumber) for part, v in self._variances.items()]

    def _independent(self, part: Part) -> float:
        """About how many independent values of a part the lines hold."""
        cells = [np.square(correlations).sum() for correlations in part.correlations]
        along = cells.pop(self._axis)
        return max(len(self._lines) / along, 1) * max(self._lines.shape[1] / math.prod(cells), 1)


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


@dataclass(frozen=True)
class Plan:
    """A tile's part of a block, with the spline cells and the test functions along each axis."""

    block: Block
    fine: Array
    ample: Array
    rows: Array

    def bases(self, orders: Sequence[int], cells: Array) -> list[Basis]:
        noisy = self.block.noisier_than(JITTER_NOISE)
        axes = zip(self.block.coordinates, orders, cells, strict=True)
        return [_basis(points, order, math.ceil(count), noisy) for points, order, count in axes]


def plan_tiles(surveyed: Survey, budget: int) -> tuple[list[Plan], float]:
    """The tiles, and the share of the data in them. Of very many, an even spread is enough."""
    plans = [plan for block in surveyed.blocks for plan in _plans(block, surveyed.orders, budget)]
    most = max(MOST_TILES, len(surveyed.blocks))
    chosen = np.linspace(0, len(plans) - 1, min(len(plans), most)).round().astype(int)
    return [plans[index] for index in chosen], len(chosen) / len(plans)


def _basis(points: Array, highest: int, cells: int, noisy: bool) -> Basis:
    if noisy and is_jittered(points):  # stencils on such points would blow the noise up
        cells = min(cells, int(len(points) / 2.5))
    if node_count(cells) <= len(points):
        return SmoothBasis(points, highest, cells)
    return Basis(points, highest)


def _plans(block: Block, orders: Sequence[int], budget: int) -> Iterator[Plan]:
    """`budget` is the number of rows to aim at in the whole block."""
    resolutions = [resolution(block, axis) for axis in range(len(orders))]
    sizes = np.array([len(points) for points in block.coordinates])
    budget = budget if len(sizes) > 1 else max(budget, sizes[0])  # rows are cheap in a series
    rows = np.minimum(row_counts(resolutions, budget), sizes // 2)
    nodes = np.minimum([node_count(r.ample) for r in resolutions], sizes)
    pieces = np.ceil(nodes / (AXIS_NODES if len(sizes) > 1 else SERIES_NODES)).astype(int)
    most = np.maximum(sizes // (2 * np.array(fewest_points(orders))), 1)
    while (rows / pieces).prod() > TILE_ROWS or (nodes / pieces).prod() > TILE_NODES:
        if (pieces >= most).all():
            rows = rows * (TILE_ROWS / (rows / pieces).prod()) ** (1 / len(rows))
            break
        pieces[np.argmax(np.where(pieces < most, rows / pieces, 0))] += 1
    _, fine, ample = np.transpose(resolutions) / pieces
    edges = [
        np.linspace(0, size, count + 1, dtype=int)
        for size, count in zip(sizes, pieces, strict=True)
    ]
    for box in product(*(map(slice, ends[:-1], ends[1:]) for ends in edges)):
        yield Plan(
            block.cropped(box),
            fine,
            ample,
            np.maximum(rows / pieces, np.minimum(rows, FEWEST_ROWS)),
        )

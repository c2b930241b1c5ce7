"""The part of the data that is simulated: complete, smoothed, and no finer than it need be."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import solveh_banded

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations, Run
from eqdiscover.data.periodicity import ORDER, gains, low_pass, period
from eqdiscover.features.survey import Block, survey
from eqdiscover.noise.parts import Noise
from eqdiscover.noise.roughness import some_lines
from eqdiscover.numerics.stencils import is_even, stencil_weights
from eqdiscover.solvers.integrate import EVENNESS
from eqdiscover.solvers.interpolation import fourier_resample
from eqdiscover.solvers.periodic import fast_size

MOST_VALUES = 1_500_000
MOST_TIMES = 20_000
LEAST_TIMES = 12
MOST_BOUNDED = 1000
LOST_POWER = 1e-8

WIDTHS = 0.25 * 1.5 ** np.arange(14)  # in cells; wider ones would exhaust the precision


@dataclass(frozen=True)
class Scene:
    """`data` holds the readings, with NaN where there are none, and `smooth` the solver's input.

    `smooth` may be coarser in space. `lead_in` frames are smoothed too one-sidedly to start from.
    """

    data: Grid
    smooth: Grid
    periodic: bool
    noise: Mapping[str, float]
    lead_in: int

    def on_data_grid(self, values: Array) -> Array:
        return fourier_resample(values, self.data.shape[1:]) if self.periodic else values


def prepare(
    observations: Observations, names: list[str], every_frame: bool, *, wrap: bool
) -> Scene:
    """The largest complete box of the longest run.

    `every_frame` forbids thinning it in time, and `wrap` lets it be taken as periodic.
    """
    run = max(observations.runs, key=lambda run: run.shape)
    blocks = survey(Observations((_affordable(run, names, every_frame),)), [], "auto").blocks
    block = max(blocks, key=lambda block: block.size)
    axes = block.coordinates
    widths = {
        name: [best_width(values, x, axis, block.noise[name]) for axis, x in enumerate(axes)]
        for name, values in block.fields.items()
    }
    fields = {n: smooth(values, axes[0], 0, widths[n][0]) for n, values in block.fields.items()}
    periods = [
        period([some_lines(values, axis) for values in fields.values()])
        if is_even(x, EVENNESS)
        else 0
        for axis, x in list(enumerate(axes))[1:]
    ]
    periodic = wrap and all(periods)
    if not periodic and len(periods) > 1 and not every_frame:  # the edges must not be thinned
        return prepare(observations, names, True, wrap=False)
    box = (slice(None), *(slice(count if periodic else None) for count in periods))
    fields = {name: values[box] for name, values in fields.items()}
    for axis in range(1, len(axes)):
        fields = {
            n: smooth(v, axes[axis], axis, widths[n][axis], periodic) for n, v in fields.items()
        }
    coordinates = {n: x[side] for n, x, side in zip(run.coordinates, axes, box, strict=True)}
    data = Grid(coordinates, {name: _readings(block, name)[box] for name in names})
    smoothed = Grid(coordinates, fields)
    if periodic:
        smoothed = _fewer_modes(smoothed)
    elif len(periods) == 1:
        data, smoothed = _fewer_points(data), _fewer_points(smoothed)
    lead_in = min(math.ceil(max(width[0] for width in widths.values())), len(axes[0]) // 20)
    return Scene(data, smoothed, periodic, {n: block.noise[n].level for n in names}, lead_in)


def _affordable(run: Run, names: list[str], every_frame: bool) -> Grid:
    """A large run is thinned in time where only a start is taken from it, and else cut short."""
    count = int(
        np.clip(MOST_VALUES // (len(names) * math.prod(run.shape[1:])), LEAST_TIMES, MOST_TIMES)
    )
    thinned = len(run.shape) > 2 and not every_frame
    frames = slice(None, None, math.ceil(run.shape[0] / count)) if thinned else slice(count)
    coordinates = {**run.coordinates, "t": run.coordinates["t"][frames]}
    return Grid(coordinates, {name: run.fields[name][frames] for name in names})


def _readings(block: Block, name: str) -> Array:
    values = block.fields[name]
    return np.where(block.bridged[name], np.nan, values) if name in block.bridged else values


def _fewer_modes(grid: Grid) -> Grid:
    coordinates = dict(grid.coordinates)
    for axis, (name, x) in list(enumerate(coordinates.items()))[1:]:
        modes = max(_modes_needed(values, axis) for values in grid.fields.values())
        if (count := fast_size(max(2.5 * modes, 32))) < len(x):
            length = (x[-1] - x[0]) * len(x) / (len(x) - 1)
            coordinates[name] = x[0] + length * np.arange(count) / count
    shape = tuple(len(x) for x in coordinates.values())[1:]
    return Grid(coordinates, {n: fourier_resample(v, shape) for n, v in grid.fields.items()})


def _modes_needed(values: Array, axis: int) -> int:
    spectrum = np.abs(np.fft.rfft(values[:: math.ceil(len(values) / 20)], axis=axis)) ** 2
    power = np.moveaxis(spectrum, axis, 0).reshape(spectrum.shape[axis], -1).sum(axis=1)
    tails = np.cumsum(power[:0:-1])
    return int(np.sum(tails > LOST_POWER * tails[-1]))


def _fewer_points(grid: Grid) -> Grid:
    kept = slice(None, None, math.ceil(grid.shape[1] / MOST_BOUNDED))
    coordinates = {name: x if name == "t" else x[kept] for name, x in grid.coordinates.items()}
    return Grid(coordinates, {name: values[:, kept] for name, values in grid.fields.items()})


def smooth(values: Array, points: Array, axis: int, width: float, periodic: bool = False) -> Array:
    """Halve waves of 1 / `width` radians per cell, and keep longer ones."""
    if not width:
        return values
    lines = np.moveaxis(values, axis, 0)
    flat = lines.reshape(len(lines), -1)
    result = low_pass(flat, width) if periodic else _penalised(flat, _penalty(points), width)
    return np.moveaxis(result.reshape(lines.shape), 0, axis)


def best_width(values: Array, points: Array, axis: int, noise: Noise) -> float:
    """The width with the least expected error, by Mallows' Cp; 0 where smoothing cannot help."""
    if len(points) <= 2 * ORDER:
        return 0.0
    lines, penalty = some_lines(values, axis), _penalty(points)
    wavenumbers = np.linspace(0, np.pi, 2000)
    parts = [part for part in noise.parts if axis not in part.shared_axes]
    power = np.sum([part.variance(lines) * part.spectrum(axis, wavenumbers) for part in parts], 0)
    best, least = 0.0, 2 * power.mean()
    for width in WIDTHS[len(points) > 8 * WIDTHS]:
        misfit = np.mean((_penalised(lines, penalty, width) - lines) ** 2)
        risk = misfit + 2 * np.mean(power * gains(wavenumbers, width))
        if risk < least:
            best, least = float(width), risk
        elif misfit > least:
            break
    return best


def _penalty(points: Array) -> Array:
    """The Gram matrix of the differences, in upper banded storage."""
    windows = np.lib.stride_tricks.sliding_window_view(points, ORDER + 1)
    weights = stencil_weights(windows - windows[:, :1], ORDER)[ORDER]
    weights *= math.sqrt(math.comb(2 * ORDER, ORDER)) / np.linalg.norm(weights, axis=1)[:, None]
    gram = np.zeros((ORDER + 1, len(points)))
    for row, column in combinations_with_replacement(range(ORDER + 1), 2):
        gram[ORDER + row - column, column:][: len(weights)] += weights[:, row] * weights[:, column]
    return gram


def _penalised(lines: Array, penalty: Array, width: float) -> Array:
    matrix, mean = width ** (2 * ORDER) * penalty, lines.mean()
    matrix[-1] += 1
    return mean + solveh_banded(matrix, lines - mean, check_finite=False)

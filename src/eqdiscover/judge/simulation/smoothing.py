"""Smoothing along one axis by a penalty on third differences."""

import math
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import solveh_banded

from eqdiscover.arrays import Array
from eqdiscover.data.periodicity import ORDER, gains, low_pass
from eqdiscover.noise.estimation import Noise
from eqdiscover.noise.roughness import some_lines
from eqdiscover.solvers.interpolation import polynomial_weights

WIDTHS = 0.25 * 1.5 ** np.arange(14)  # in cells; wider ones would exhaust the precision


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
    power = noise.spectrum(axis, wavenumbers)
    power *= noise.level**2 / power.mean()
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
    weights = polynomial_weights(windows - windows[:, :1])[:, ORDER]
    weights *= math.sqrt(math.comb(2 * ORDER, ORDER)) / np.linalg.norm(weights, axis=1)[:, None]
    gram = np.zeros((ORDER + 1, len(points)))
    for row, column in combinations_with_replacement(range(ORDER + 1), 2):
        gram[ORDER + row - column, column:][: len(weights)] += weights[:, row] * weights[:, column]
    return gram


def _penalised(lines: Array, penalty: Array, width: float) -> Array:
    matrix, mean = width ** (2 * ORDER) * penalty, lines.mean()
    matrix[-1] += 1
    return mean + solveh_banded(matrix, lines - mean, check_finite=False)

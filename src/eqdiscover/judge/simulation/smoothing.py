"""Smoothing along one axis by a penalty on third differences, and the test for periodicity."""

import math
from itertools import combinations_with_replacement

import numpy as np
from scipy.linalg import solveh_banded

from eqdiscover.arrays import Array
from eqdiscover.features.grid.noise import Noise
from eqdiscover.features.grid.roughness import some_lines
from eqdiscover.solvers.interpolation import polynomial_weights

ORDER = 3
WIDTHS = 0.25 * 1.5 ** np.arange(14)  # in cells; wider ones would exhaust the precision
WIDENING = 3.0
SEAM_RATIO = 3.0
SEAM_FLOOR = 1e-4  # of the spread: a smaller step at the seam does no harm


def smooth(values: Array, points: Array, axis: int, width: float, periodic: bool = False) -> Array:
    """Halve waves of 1 / `width` radians per cell, and keep longer ones."""
    if not width:
        return values
    lines = np.moveaxis(values, axis, 0)
    flat = lines.reshape(len(lines), -1)
    if periodic:
        gains = _gains(2 * np.pi * np.fft.rfftfreq(len(flat)), width)
        result = np.fft.irfft(np.fft.rfft(flat, axis=0) * gains[:, None], len(flat), axis=0)
    else:
        result = _penalised(flat, _penalty(points), width)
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
        risk = misfit + 2 * np.mean(power * _gains(wavenumbers, width))
        if risk < least:
            best, least = float(width), risk
        elif misfit > least:
            break
    return best


def seam_roughness(values: Array, axis: int) -> float:
    """How rough the join of an axis's two ends is, as a multiple of what periodic data allows.

    A wide filter shows a kink best, so it widens for as long as it takes out little but noise.
    """
    lines = some_lines(values, axis)
    floor = (SEAM_FLOOR * lines.std()) ** 2 + np.finfo(float).tiny
    distance = np.minimum(np.arange(len(lines)), np.arange(len(lines))[::-1])
    worst, quiet = 0.0, None
    for width in 0.5 * 2.0 ** np.arange(max(math.log2(len(lines) / 12), 1)):
        reach = math.ceil(width)
        residuals = lines - smooth(lines, np.empty(0), 0, width, periodic=True)
        roughness = np.mean(residuals**2, axis=1)
        near = (distance >= min(4 * reach, distance.max())) & (distance < 8 * reach + 8)
        beside = roughness[near].mean() + floor
        quiet = quiet or beside
        if beside > WIDENING * quiet:
            break
        worst = max(worst, roughness[distance < reach].mean() / (SEAM_RATIO * beside))
    return float(worst)


def _gains(wavenumbers: Array, width: float) -> Array:
    return 1 / (1 + (2 * width * np.sin(wavenumbers / 2)) ** (2 * ORDER))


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

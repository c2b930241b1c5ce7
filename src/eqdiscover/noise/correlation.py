"""Noise that is correlated between neighbours, which plain differences would take for signal."""

import math

import numpy as np

from eqdiscover.arrays import Array, along_axis
from eqdiscover.noise.roughness import (
    ORDER,
    fitting_order,
    high_pass,
    mean_square,
    rough_part,
)

WHITE = np.ones(1)
MOST_LAGS = 40
NOTICEABLE = 0.1
FADED = 0.02
MOST_KURTOSIS = 12.0
CROP = 20_000
SMOOTHINGS = (0, 8)
STRIDES = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48])

Estimate = tuple[float, tuple[Array, ...]]


def correlated_noise(values: Array, coordinates: tuple[Array, ...]) -> Estimate | None:
    """The variance and the correlations along each axis, or None if the noise seems white."""
    if values.ndim == 1:
        return _from_plateau(values, coordinates[0])
    window = _central_window(values.shape)
    cropped = tuple(points[part] for points, part in zip(coordinates, window, strict=True))
    estimates = (_from_other_axes(values[window], cropped, passes) for passes in SMOOTHINGS)
    return max(filter(None, estimates), key=_long_run_variance, default=None)


def _long_run_variance(estimate: Estimate) -> float:
    variance, correlations = estimate
    return variance * math.prod(2 * lags.sum() - 1 for lags in correlations)


def _band(values: Array, points: Array, axis: int, passes: int) -> Array:
    """Differences, smoothed so that a ripple at the scale of the grid does not drown the noise."""
    matrix = high_pass(points, fitting_order(len(points)))
    for _ in range(min(passes, matrix.shape[0] // 4)):
        matrix = matrix[1:] + matrix[:-1]
    return along_axis(matrix / np.linalg.norm(matrix[[0]].data), values, axis)


def _central_window(shape: tuple[int, ...]) -> tuple[slice, ...]:
    sizes = list(shape)
    while math.prod(sizes) > CROP * len(shape) and max(sizes) > 24:
        sizes[int(np.argmax(sizes))] = 3 * max(sizes) // 4
    return tuple(slice((n - m) // 2, (n + m) // 2) for n, m in zip(shape, sizes, strict=True))


def _from_other_axes(values: Array, coordinates: tuple[Array, ...], passes: int) -> Estimate | None:
    """Differences along the other axes remove the signal, and keep the correlation along this one.

    If the correlation is a product over axes, they also tell by what factor differences along this
    axis shrink the noise.
    """
    correlations, gain, roughest = [], 1.0, math.nan
    for axis, points in enumerate(coordinates):
        rough = values
        for other in set(range(values.ndim)) - {axis}:
            rough = _band(rough, coordinates[other], other, passes)
        correlations.append(_fading_correlation(np.moveaxis(rough, axis, 0)))
        if len(correlations[-1]) > 1:
            roughest = mean_square(_band(rough, points, axis, passes), at_least=100)
            gain *= roughest / mean_square(rough)
    return (roughest / gain, tuple(correlations)) if 0 < roughest < math.inf else None


def _fading_correlation(lines: Array) -> Array:
    """Along the first axis. What oscillates, persists or comes in bursts is signal, not noise."""
    known = np.isfinite(lines)
    lines = np.where(known, lines, 0.0).reshape(len(lines), -1)
    known = known.reshape(lines.shape)
    variance = np.vdot(lines, lines) / max(known.sum(), 1)
    if not variance:
        return WHITE
    correlations = [1.0]
    for lag in range(1, min(MOST_LAGS, len(lines) // 3)):
        pairs = int(np.count_nonzero(known[lag:] & known[:-lag])) or 1
        correlations.append(np.vdot(lines[lag:], lines[:-lag]) / pairs / variance)
        if correlations[1] < NOTICEABLE + 6 / math.sqrt(pairs):
            return WHITE
    faded = np.flatnonzero(np.array(correlations) < FADED)
    if not len(faded) or min(correlations) < -1.5 * NOTICEABLE:
        return WHITE
    kurtosis = np.square(lines * lines).sum() / known.sum() / variance**2
    return np.array(correlations[: faded[0]]) if kurtosis < MOST_KURTOSIS else WHITE


def _from_plateau(series: Array, times: Array) -> Estimate | None:
    """Differences over longer strides see more of the noise, then all of it, then the signal."""
    strides = STRIDES[len(series) >= STRIDES * 12 * ORDER]
    seen = np.array([_strided_variance(series, times, stride) for stride in strides])
    for first in range(1, len(strides) - 2):
        level, last = seen[first : first + 3].mean(), seen[first + 2]
        flat = seen[first : first + 3].max() < 1.4 * seen[first : first + 3].min()
        if flat and 1.5 * seen[0] < level < 0.3 * np.nanvar(series):
            correlations = _best_shape(strides[: first + 3], seen[: first + 3] / last)
            return float(last / _seen_share(correlations, strides[first + 2])), (correlations,)
    return None


def _strided_variance(series: Array, times: Array, stride: int) -> float:
    starts = range(0, stride, max(1, stride // 4))
    return float(
        np.mean([mean_square(rough_part(series[s::stride], times[s::stride], 0)) for s in starts])
    )


def _best_shape(strides: Array, seen: Array) -> Array:
    """The exponential, Gaussian or triangular correlation that best explains what strides saw."""
    lags = np.arange(MOST_LAGS)
    shapes = [
        shape[shape > FADED / 4]
        for length in np.geomspace(0.4, 12, 40)
        for shape in (
            np.exp(-lags / length),
            np.exp(-((lags / length) ** 2)),
            1 - lags / length / 2,
        )
    ]

    def mismatch(shape: Array) -> float:
        shares = np.array([_seen_share(shape, stride) for stride in strides])
        return float(np.square(np.log((shares / shares[-1] + 0.05) / (seen + 0.05))).sum())

    return min(shapes, key=mismatch)


def _seen_share(correlations: Array, stride: int) -> float:
    """The variance of unit noise after differences over this stride."""
    sampled = correlations[::stride][: ORDER + 1]
    overlaps = [(-1) ** lag * math.comb(2 * ORDER, ORDER + lag) for lag in range(len(sampled))]
    return max(2 * float(sampled @ overlaps) / overlaps[0] - 1, 1e-9)

"""The noise in a gridded field, estimated from differences that a smooth signal cannot survive."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.noise.correlation import correlated_noise
from eqdiscover.noise.parts import QUIETEST, ROUGH_GUESS, WHITE, Noise, Part
from eqdiscover.noise.roughness import (
    ORDER,
    fitting_order,
    mean_square,
    rough_part,
    some_lines,
)
from eqdiscover.noise.sensors import sensor_errors
from eqdiscover.numerics.stencils import is_jittered
from eqdiscover.stopwatch import importing

BINS = 12
LEAST_PER_BIN = 150
UNEVEN_RATIO = 1.5
MOST_BRIDGED = 0.1  # more bridged values would colour the spectrum themselves

ROUNDING_SAMPLE = 20_000
SYSTEMATIC_SHARE = 0.5
DITHERED = 0.5  # noise of this many steps makes the rounding error independent


def estimate_noise(
    values: Array, coordinates: tuple[Array, ...], bridged: Array | None = None
) -> Noise:
    """All the parts that a finite field shows. `bridged` marks the values that were not read."""
    known = values if bridged is None else np.where(bridged, np.nan, values)
    lines = [some_lines(known, axis) for axis in range(values.ndim)]
    variances = [white_variance(*pair) for pair in zip(lines, coordinates, strict=True)]
    axis = int(np.argmin(variances))
    white, noisy = variances[axis], lines[axis]
    parts: list[Part] = []
    if values.ndim > 1:
        parts, beside = sensor_errors(values, coordinates)
        if any(axis not in part.shared_axes or part.kind == "drift" for part in parts):
            white = min(white, beside)
        if any(axis not in part.shared_axes for part in parts):
            other = 0 if axis else 1
            noisy = some_lines(_rough_in_place(known, coordinates[other], other), axis)
    local = [Part("white", math.sqrt(white), (WHITE,) * values.ndim)]
    complete = bridged is None or bridged.mean() < MOST_BRIDGED
    regular = complete and not any(map(is_jittered, coordinates))
    if regular and (found := correlated_noise(values, white, parts)):
        correlated, white = found
        local = [replace(local[0], level=math.sqrt(white)), correlated]
    heights, groups = grouped_by_height(lines[axis], coordinates[axis], noisy)
    if (profile := _profile(groups)) is not None:
        local = [replace(part, heights=heights, profile=profile) for part in local]
    sample = some_lines(values, axis)
    variance = sum(part.level**2 for part in local) + sum(part.variance(sample) for part in parts)
    noise = Noise((*local, *parts), math.sqrt(variance), math.sqrt(8 / sum(map(len, groups))))
    return noise if noise.is_plain else replace(noise, doubt=max(noise.doubt, ROUGH_GUESS))


def _rough_in_place(values: Array, points: Array, axis: int) -> Array:
    """The differences along one axis at each point, and NaN near its ends."""
    rough = rough_part(values, points, axis)
    margins = [
        ((whole - inner) // 2,) * 2 for whole, inner in zip(values.shape, rough.shape, strict=True)
    ]
    return np.pad(rough, margins, constant_values=np.nan)


def _profile(groups: Sequence[Array]) -> Array | None:
    """Each group's variance over the mean of all, if they clearly differ."""
    profile = np.array([robust_spread(group) ** 2 for group in groups])
    counts = np.array([len(group) for group in groups])
    # Neighbouring differences overlap, so about a quarter of them are independent.
    doubt = np.exp(3 * np.sqrt(14 / counts))
    if (profile / doubt).max() <= UNEVEN_RATIO * (profile * doubt).min():
        return None
    return np.maximum(profile / np.average(profile, weights=counts), QUIETEST)


def grouped_by_height(lines: Array, points: Array, noisy: Array) -> tuple[Array, list[Array]]:
    """The differences of `noisy` in groups, and the typical value of `lines` in each group."""
    rough = rough_part(noisy, points, 0)
    windows = np.lib.stride_tricks.sliding_window_view(lines, fitting_order(len(points)) + 1, 0)
    stride = max(1, rough.size // 30_000)
    known = np.isfinite(rough[::stride])
    rough, heights = rough[::stride][known], typical(windows[::stride][known])
    if not len(rough):
        return np.zeros(1), [np.zeros(1)]
    order = np.argsort(heights)
    rough, heights = rough[order], heights[order]
    # Even steps in height resolve the peaks, and quantiles a background where most values lie.
    steps = np.searchsorted(heights, np.linspace(heights[0], heights[-1], BINS + 1))
    cuts = [0]
    for cut in np.sort([*steps, *(len(rough) * np.arange(1, 4) // 4)]):
        if cut - cuts[-1] >= LEAST_PER_BIN and len(rough) - cut >= LEAST_PER_BIN:
            cuts.append(cut)
    return np.array([h.mean() for h in np.split(heights, cuts[1:])]), np.split(rough, cuts[1:])


def robust_spread(values: Array) -> float:
    """The standard deviation of Gaussian values about zero, unmoved by a few wild ones."""
    return float(np.quantile(np.abs(values), 0.8)) / 1.2816


def typical(windows: Array) -> Array:
    """Each window's mean without its extremes, which neither noise nor a spike moves much."""
    values = np.ascontiguousarray(windows.T)  # reductions over a short last axis are slow
    return (values.sum(0) - values.max(0) - values.min(0)) / (len(values) - 2)


def white_variance(lines: Array, points: Array) -> float:
    """Higher orders let less of a coarsely sampled signal through, but are less precise."""
    variance = mean_square(rough_part(lines, points, 0))
    doubt = math.exp(3 * math.sqrt(6 / lines.size))
    for order in (2 * ORDER, 4 * ORDER):
        finer = mean_square(rough_part(lines, points, 0, order), at_least=20)
        if finer * doubt * 1.05 > variance:
            break
        variance = finer
    return variance if math.isfinite(variance) else 0.0


def rounding_step(values: Array) -> float:
    """The step to which the values are rounded, or 0 if it is too fine to show."""
    sample = values.flat[:: max(1, values.size // ROUNDING_SAMPLE)]
    distinct = np.unique(sample[np.isfinite(sample)])
    if not 2 < len(distinct) < len(sample) / 2:
        return 0.0
    gaps = np.diff(distinct)
    step = float(np.median(gaps))
    regular = np.abs(gaps / step - np.round(gaps / step)) < 0.01
    return step if regular.mean() > 0.8 else 0.0


def rounding_error(values: Array, step: float) -> Array:
    """A likeness of the rounding error: the field smoothed, and rounded again to shifted steps.

    Only a share of it counts as systematic. The rest averages out, and is counted as noise.
    """
    with importing():
        from scipy import ndimage

    smooth = ndimage.gaussian_filter(values - values.min(), 2.0) / step + 1 / 3
    return SYSTEMATIC_SHARE * step * (np.round(smooth) - smooth)

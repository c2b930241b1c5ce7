"""The noise in a gridded field, estimated from differences that a smooth signal cannot survive."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.noise.correlation import WHITE, correlated_noise
from eqdiscover.noise.model import FieldErrors
from eqdiscover.noise.roughness import (
    ORDER,
    fitting_order,
    mean_square,
    rough_part,
    some_lines,
)
from eqdiscover.stopwatch import importing

ROUGH_GUESS = 0.05
BINS = 12
LEAST_PER_BIN = 150
UNEVEN_RATIO = 1.5
QUIETEST = 0.01  # the least variance of any value, relative to the mean

ROUNDING_SAMPLE = 20_000
SYSTEMATIC_SHARE = 0.5
DITHERED = 0.5  # noise of this many steps makes the rounding error independent


@dataclass(frozen=True)
class Noise:
    """Noise with a root mean square of `level`.

    Its variance is `level**2` times `profile`, where the field has the values in `heights`.
    `correlations` holds, per axis, the correlation at lags 0, 1, 2 and on. `doubt` is the
    relative error of the variance.
    """

    level: float
    heights: Array
    profile: Array
    correlations: tuple[Array, ...]
    doubt: float

    @classmethod
    def white(cls, level: float, dimensions: int) -> "Noise":
        return cls(level, np.zeros(1), np.ones(1), (WHITE,) * dimensions, ROUGH_GUESS)

    @property
    def is_plain(self) -> bool:
        """White, and the same everywhere."""
        return all(len(values) == 1 for values in (self.profile, *self.correlations))

    def variance(self, smooth_values: Array) -> Array:
        if len(self.profile) == 1:
            return np.asarray(self.level**2)
        return self.level**2 * np.interp(smooth_values, self.heights, self.profile)

    def spectrum(self, axis: int, wavenumbers: Array) -> Array:
        """The power relative to white noise, at wavenumbers in radians per cell."""
        correlations = self.correlations[axis]
        lags = np.arange(len(correlations))
        power = 2 * np.cos(np.outer(wavenumbers, lags)) @ correlations - 1
        return np.maximum(power, QUIETEST * (2 * correlations.sum() - 1))

    def described(self, values: Array, axes: Mapping[str, Array]) -> FieldErrors:
        """In the units of the field and of its axes."""
        lengths = {
            axis: _decay_length(lags) * float(np.diff(points).mean())
            for (axis, points), lags in zip(axes.items(), self.correlations, strict=True)
            if len(lags) > 1
        }
        sample = some_lines(values, 0)
        return FieldErrors(
            white=0.0 if lengths else self.level,
            correlated=self.level if lengths else 0.0,
            correlation_lengths=lengths,
            signal_dependent=len(self.profile) > 1,
            magnitude=math.sqrt(mean_square(sample)),
            spread=float(sample.std()),
        )


def _decay_length(correlations: Array) -> float:
    """The lag at which the correlation first falls to 1/e."""
    falling = np.minimum.accumulate(np.append(correlations, 0.0))
    return float(np.interp(-1 / math.e, -falling, np.arange(len(falling))))


def estimate_noise(values: Array, coordinates: tuple[Array, ...]) -> Noise:
    """White or correlated, uniform or growing with the signal. NaN values are ignored."""
    lines = [some_lines(values, axis) for axis in range(values.ndim)]
    variances = [_white_variance(*pair) for pair in zip(lines, coordinates, strict=True)]
    axis = int(np.argmin(variances))
    white = variances[axis], (WHITE,) * values.ndim
    variance, correlations = correlated_noise(values, coordinates) or white
    heights, groups = grouped_by_height(lines[axis], coordinates[axis])
    profile = np.array([robust_spread(group) ** 2 for group in groups])
    counts = np.array([len(group) for group in groups])
    average = profile @ counts / counts.sum()
    # Neighbouring differences overlap, so about a quarter of them are independent.
    doubt = np.exp(3 * np.sqrt(14 / counts))
    if (profile / doubt).max() > UNEVEN_RATIO * (profile * doubt).min():
        profile = np.maximum(profile / average, QUIETEST)
    else:
        heights, profile = heights[:1], np.ones(1)
    noise = Noise(math.sqrt(variance), heights, profile, correlations, math.sqrt(8 / counts.sum()))
    return noise if noise.is_plain else replace(noise, doubt=max(noise.doubt, ROUGH_GUESS))


def grouped_by_height(lines: Array, points: Array) -> tuple[Array, list[Array]]:
    """The lines' differences in groups, and the field's typical value in each group."""
    rough = rough_part(lines, points, 0)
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
    return (windows.sum(-1) - windows.max(-1) - windows.min(-1)) / (windows.shape[-1] - 2)


def _white_variance(lines: Array, points: Array) -> float:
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

"""The noise in one gridded field, as a sum of independent parts that are separable over axes."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.noise.model import FieldErrors

Kind = Literal["white", "correlated", "offset", "gain", "drift", "flicker", "gain_flicker"]

WHITE = np.ones(1)
QUIETEST = 0.01  # the least variance of any value or wavenumber, relative to the mean
ROUGH_GUESS = 0.05  # the relative error of a variance whose model is only an approximation
SHAPES: tuple[Callable[[Array], Array], ...] = (
    lambda lags: np.exp(-lags),
    lambda lags: np.exp(-(lags**2)),
    lambda lags: np.maximum(1 - lags / 2, 0),
)
"""Correlations of autoregressive noise, and of noise blurred by a Gaussian or a moving average."""


@dataclass(frozen=True, eq=False)
class Part:
    """Noise a(u) e, where e has unit variance and a correlation that is a product over axes.

    `correlations` holds, per axis, the correlation at lags of 0, 1, 2 and more cells. For a gain,
    a(u) = level u. Otherwise a(u)² is level² times `profile`, where u has the values in `heights`.
    """

    kind: Kind
    level: float
    correlations: tuple[Array, ...]
    heights: Array = field(default_factory=lambda: np.zeros(1))
    profile: Array = field(default_factory=lambda: np.ones(1))

    @property
    def relative(self) -> bool:
        return self.kind in ("gain", "gain_flicker")

    @property
    def uniform(self) -> bool:
        return not self.relative and len(self.profile) == 1

    @property
    def shared_axes(self) -> tuple[int, ...]:
        """The axes over whose whole length it stays correlated. Time is the first axis."""
        if self.kind in ("flicker", "gain_flicker"):
            return tuple(range(1, len(self.correlations)))
        return (0,) if self.kind in ("offset", "gain", "drift") else ()

    def lags(self, axis: int, size: int) -> Array:
        """The correlation at the lags from 0 to size - 1."""
        known = self.correlations[axis][:size]
        beyond = known[-1] if axis in self.shared_axes else 0.0
        return np.pad(known, (0, size - len(known)), constant_values=beyond)

    def amplitude(self, smooth_values: Array) -> Array:
        if self.uniform:
            return np.asarray(self.level)
        if self.relative:
            return self.level * smooth_values
        return self.level * np.sqrt(np.interp(smooth_values, self.heights, self.profile))

    def variance(self, values: Array) -> float:
        return float(np.mean(self.amplitude(values) ** 2))

    def spectrum(self, axis: int, wavenumbers: Array) -> Array:
        """The power relative to white noise, at wavenumbers in radians per cell."""
        correlations = self.correlations[axis]
        lags = np.arange(len(correlations))
        power = 2 * np.cos(np.outer(wavenumbers, lags)) @ correlations - 1
        return np.maximum(power, 1e-4 * (2 * correlations.sum() - 1))

    def share_above(self, axis: int, wavenumber: float) -> float:
        """Of the variance along an axis: 1 - (k/π) Σ ρ(l) sin(k l)/(k l), over all lags l."""
        correlations = self.correlations[axis]
        if axis in self.shared_axes:  # the sum converges only slowly, so use the structure function
            correlations, whole = correlations - correlations[-1], 1 - correlations[-1]
        else:
            whole = 1.0
        sincs = np.sinc(wavenumber / np.pi * np.arange(len(correlations)))
        return max(whole - wavenumber / np.pi * (2 * correlations @ sincs - whole), 0.0)

    def draw(self, values: Array, rng: np.random.Generator) -> Array:
        """A realisation, on a box of the grid where the field has these values.

        Each axis is embedded in a longer, periodic one, on which the covariance is circulant.
        """
        sizes = zip(self.correlations, values.shape, strict=True)
        draw = rng.standard_normal([2 * n - 2 if len(lags) > 1 else n for lags, n in sizes])
        for axis, (lags, size) in enumerate(zip(self.correlations, values.shape, strict=True)):
            if len(lags) > 1:
                power = np.fft.hfft(self.lags(axis, size))[:size].clip(0)
                modes = np.fft.rfft(np.moveaxis(draw, axis, -1)) * np.sqrt(power)
                draw = np.moveaxis(np.fft.irfft(modes)[..., :size], -1, axis)
        return self.amplitude(values) * draw


@dataclass(frozen=True)
class Noise:
    """`level` is the root mean square of all parts, and `doubt` its square's relative error."""

    parts: tuple[Part, ...]
    level: float
    doubt: float = ROUGH_GUESS

    @classmethod
    def white(cls, level: float, dimensions: int) -> "Noise":
        return cls((Part("white", level, (WHITE,) * dimensions),), level)

    @property
    def is_plain(self) -> bool:
        """White, and the same everywhere."""
        return all(part.kind == "white" and part.uniform for part in self.parts)

    def scaled(self, level: float) -> "Noise":
        factor = level / self.level if self.level else 1.0
        parts = tuple(replace(part, level=factor * part.level) for part in self.parts)
        return Noise(parts, level, self.doubt)

    def described(self, values: Array, steps: Mapping[str, float]) -> FieldErrors:
        """In the units of the field, of which `values` is a sample, and of its axes."""
        entries: dict[str, Any] = {part.kind: part.level for part in self.parts}
        for part in self.parts:
            if part.kind == "white" and not part.uniform:
                entries |= _signal_dependence(part, values)
            if part.kind == "correlated":
                entries["correlation_lengths"] = {
                    axis: _decay_length(lags) * step
                    for (axis, step), lags in zip(steps.items(), part.correlations, strict=True)
                    if len(lags) > 1
                }
        magnitude = math.sqrt(np.mean(values**2))
        return FieldErrors(**entries, magnitude=magnitude, spread=float(values.std()))


def covariance_root(covariance: Array) -> Array:
    """An R with R Rᵀ = covariance, and no more columns than its rank."""
    variances, vectors = np.linalg.eigh(covariance)
    kept = variances > 1e-9 * variances[-1]
    return vectors[:, kept] * np.sqrt(variances[kept])


def _decay_length(correlations: Array) -> float:
    """The lag at which the correlation first falls to 1/e."""
    falling = np.minimum.accumulate(np.append(correlations, 0.0))
    return float(np.interp(-1 / math.e, -falling, np.arange(len(falling))))


def _signal_dependence(part: Part, values: Array) -> dict[str, Any]:
    """The variance as w² + c u or w² + p² u², if either is within a quarter of the profile."""
    variances, least = part.level**2 * part.profile, 0.25**2
    best: dict[str, Any] = {"signal_dependent": True}
    for power, name in ((1, "counting"), (2, "proportional")):
        design = np.column_stack([1 / variances, part.heights**power / variances])
        floor, slope = np.linalg.lstsq(design, np.ones(len(design)))[0]
        misfit = np.mean((design @ [max(floor, 0), slope] - 1) ** 2)
        if misfit < least and slope > 0 and (power == 2 or part.heights[0] > -part.level):
            floor, least = max(floor, 0), misfit
            scale = part.level**2 / (floor + slope * abs(np.mean(values**power)))
            best = {"white": math.sqrt(scale * floor), name: float(scale * slope) ** (1 / power)}
    return best

"""The likelihood of a field's readings, in which a sensor may have slow errors of its own.

An offset, a drift or correlated noise does not average out over a sensor's readings, and would pass
for fine detail of the field. So each sensor's series is split into orthonormal waves, from its mean
up to the fastest mode in time, and each wave has a variance of its own, which all sensors share.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.features.gp.modes import Modes
from eqdiscover.features.readings import Readings

LEAST_SERIES = 8  # readings at a place, on average, that make it a sensor
DRAWS = 64
PRIOR_SENSORS = 2  # the weight of white noise in a wave's variance
SIGNIFICANT = 3.0  # standard deviations of that variance's estimate


class Normal(NamedTuple):
    """ΦᵀWΦ, ΦᵀWy, yᵀWy and -log det W, for noise whose precision is in proportion to W."""

    gram: Array
    moments: Array
    squares: float
    volume: float = 0.0


class Series:
    """Each sensor's waves. With its modes in time as QR, they are the columns of Q."""

    def __init__(self, modes: Modes, readings: Readings, places: Array, sensor: Array) -> None:
        counts, order = np.bincount(sensor), np.argsort(sensor, kind="stable")
        times, waves = readings.places[next(iter(modes.box))], modes.shape[0]
        table = np.column_stack([modes.cosines(0, times), readings.values])[order]
        factors = np.zeros((len(counts), waves, waves + 1))
        for factor, rows in zip(factors, np.split(table, np.cumsum(counts)[:-1]), strict=True):
            factor[: len(rows)] = np.linalg.qr(rows, mode="r")[:waves]
        self._factors, self._values = factors[..., :-1], factors[..., -1]
        self.counts = (counts[:, None] > np.arange(waves)).sum(axis=0)
        first, second = (modes.cosines(i, places[:, i - 1])[:, modes.indices[i]] for i in (1, 2))
        self._space, self._wave = first * second, modes.indices[0]

    def weighted(self, white: Normal, ratios: Array) -> Normal:
        """For waves with these variances, over that of the white noise."""
        less = 1 - 1 / ratios
        products = np.einsum("swi,w,swj->sij", self._factors, less, self._factors)
        sums = np.einsum("swi,w,sw->si", self._factors, less, self._values)
        gram = white.gram.copy()
        for wave, rows in enumerate(products.swapaxes(0, 1)):
            own = self._wave == wave
            gram[own] -= self._space[:, own].T @ (rows[:, self._wave] * self._space)
        return Normal(
            gram,
            white.moments - np.sum(sums[:, self._wave] * self._space, axis=0),
            white.squares - float(np.sum(less * self._values**2)),
            float(self.counts @ np.log(ratios)),
        )

    def measured_ratios(self, mean: Array, root: Array, noise: float, ratios: Array) -> Array:
        """Each wave's misfit over the freedom that the fit leaves it; 1 unless clearly more."""
        draws = root @ np.random.default_rng(0).standard_normal((len(mean), DRAWS))
        coefficients = np.column_stack([mean, draws])
        owns = (self._wave == wave for wave in range(len(ratios)))
        series = np.stack([self._space[:, own] @ coefficients[own] for own in owns], axis=1)
        fitted = self._factors @ series / noise
        spent = np.mean(fitted[..., 1:] ** 2, axis=-1).sum(axis=0) / ratios
        freedom = (self.counts - spent).clip(0) + PRIOR_SENSORS
        squares = np.square(fitted[..., 0] - self._values / noise).sum(axis=0)
        found = (squares + PRIOR_SENSORS) / freedom
        return np.where(found > 1 + SIGNIFICANT * np.sqrt(2 / freedom), found, 1.0)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """`ratios` holds the variance of each wave in the sensors' errors, over the white noise's."""

    modes: Modes
    readings: Readings
    white: Normal
    series: Series | None
    ratios: Array

    @classmethod
    def of(cls, modes: Modes, readings: Readings, ratios: Array) -> "Likelihood":
        """Any further waves start with the last of the ratios."""
        values, waves = readings.values, modes.shape[0]
        white = Normal(*modes.normal_equations(readings.places, values), float(values @ values))
        _, *space = (readings.places[name] for name in modes.box)
        places, sensor = np.unique(np.column_stack(space), axis=0, return_inverse=True)
        fixed = len(readings) >= LEAST_SERIES * len(places)
        series = Series(modes, readings, places, sensor.ravel()) if fixed else None
        return cls(modes, readings, white, series, np.pad(ratios, (0, waves), "edge")[:waves])

    def normal(self) -> Normal:
        if self.series and (self.ratios > 1).any():
            return self.series.weighted(self.white, self.ratios)
        return self.white

    @property
    def slow_variances(self) -> tuple[float, float]:
        """Of the offsets and of the other slow errors in a reading, over the white noise's."""
        counts = self.series.counts if self.series else 0
        shares = counts * (self.ratios - 1) / len(self.readings)
        return float(shares[0]), float(shares[1:].sum())

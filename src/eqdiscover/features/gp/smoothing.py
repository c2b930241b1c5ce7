"""Each field's Gaussian process, with its spectrum and its noise chosen by the evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, optimize

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.features.gp.likelihood import Likelihood
from eqdiscover.features.gp.modes import Box, Modes, TestFunctions
from eqdiscover.features.readings import Readings, count, readings_of, standardised
from eqdiscover.features.spline.smoothing import without_wild
from eqdiscover.noise.model import ErrorModel, FieldErrors

MOST_MODES = 3000  # for one field in one run: a fit's work grows with the cube
COARSE_TO_FINE = (0.3, 0.4, 1.0, 1.0)  # shares of that
STEPS = 4  # on one set of modes
SETTLED = 2.0  # a gain in -2 log evidence
FAINTEST = 0.02  # a mode's variance over that of its error: a fainter one changes no fit
LOWEST_FREQUENCY = 3.0
# The missing modes of clean readings are no random error. Under this much noise they do no harm.
LEAST_NOISE = 1e-2
# Of the variance, the power and the widths. Too few modes would ask for a vast variance, with which
# they can mimic finer ones inside the box.
LIMITS = np.log([(1e-4, 3.0), (0.5, 4.0), *[(0.01, 100.0)] * 3])
# A prior pulls the coefficients towards those that give smooth solutions, such as a larger
# viscosity. So equations meet one with this many times the variance that the evidence asks for.
SOFTENING = 4.0
TRUST = 1.0  # the longest step in a logarithm of the spectrum


@dataclass(frozen=True)
class Spectrum:
    """A density in proportion to exp(-|f / widths|^p) at the frequency f.

    `logs` holds the logarithms of its integral, which is the field's variance, of p and of the
    widths. The power p is 2 for a Gaussian covariance, 1 for fronts and more for a band.
    """

    logs: Array

    @property
    def _peak(self) -> float:
        """The logarithm of the density at zero."""
        power = math.exp(self.logs[1])
        volume = math.log(math.pi / 2 / power) + math.lgamma(3 / power) + self.logs[2:].sum()
        return float(self.logs[0] - volume)

    def density(self, frequencies: Array) -> Array:
        squares = np.square(frequencies / np.exp(self.logs[2:, None])).sum(axis=0)
        return np.exp(self._peak - np.minimum(squares ** (np.exp(self.logs[1]) / 2), 100))

    def scaled(self, variance: float = 1.0, widths: float = 1.0) -> "Spectrum":
        return Spectrum(self.logs + np.log([variance, 1, widths, widths, widths]))

    def reach(self, density: float) -> Array:
        """The frequency along each axis at which it has fallen to this density."""
        fall = max(self._peak - math.log(density), 0)
        return np.exp(self.logs[2:]) * fall ** np.exp(-self.logs[1])


FIRST_SPECTRUM = Spectrum(np.log([1, 1.5, 3, 3, 3]))


class Posterior:
    """The Gaussian over one scaled field's coefficients, given its readings.

    `prior` holds their variances before that, and `root @ root.T` is their covariance after.
    `root` is upper triangular. `deviance` is -2 log evidence.
    """

    def __init__(self, likelihood: Likelihood, spectrum: Spectrum, noise: float) -> None:
        self.likelihood, self.spectrum, self.noise = likelihood, spectrum, noise
        self.modes, self.readings = likelihood.modes, likelihood.readings
        self.prior = spectrum.density(self.modes.frequencies) * self.modes.bands
        (gram, moments, squares, volume), scales = likelihood.normal(), np.sqrt(self.prior)
        precision = gram * (scales / noise**2)
        precision *= scales[:, None]
        np.einsum("ii->i", precision)[:] += 1
        factor = linalg.cholesky(precision.T, overwrite_a=True, check_finite=False)
        volume += 2 * np.log(factor.diagonal()).sum() + 2 * len(self.readings) * np.log(noise)
        self.root = linalg.lapack.dtrtri(factor, overwrite_c=True)[0]
        self._left = np.einsum("ij,ij->i", self.root, self.root)  # of each prior variance
        self.root *= scales[:, None]
        self.mean = self.root @ (moments @ self.root) / noise**2
        energy = (squares - self.mean @ moments) / noise**2
        self._squares = max(energy - np.sum(self.mean**2 / self.prior), 0) * noise**2
        self.deviance = float(energy + volume)

    @property
    def measured_noise(self) -> float:
        """What the misfit shows, given the degrees of freedom spent on it (MacKay, 1992)."""
        return float(np.sqrt(self._squares / max(len(self.readings) - np.sum(1 - self._left), 1)))

    def with_spectrum(self, spectrum: Spectrum) -> "Posterior":
        return Posterior(self.likelihood, spectrum, self.noise)

    def improved(self, stride: float) -> "Posterior":
        """With the errors that the misfit shows, and this share of a step in the spectrum."""
        likelihood, logs = self.likelihood, self.spectrum.logs
        if series := likelihood.series:
            ratios = series.measured_ratios(self.mean, self.root, self.noise, likelihood.ratios)
            likelihood = replace(likelihood, ratios=ratios)
        spectrum = Spectrum(logs + stride * (self._better_spectrum().logs - logs))
        return Posterior(likelihood, spectrum, max(self.measured_noise, LEAST_NOISE))

    def _better_spectrum(self) -> Spectrum:
        """The best for the evidence, if each mode had a measurement of its own.

        A mode's measurement is the one that turns its prior into its posterior. That gives the
        evidence's true gradient (Tipping and Faul, 2003).
        """
        frequencies, logs = self.modes.frequencies, self.spectrum.logs
        density, precisions = self.prior / self.modes.bands, (1 / self._left - 1).clip(0)
        scores = (self.mean / self._left) ** 2 / self.prior

        def deviance(trial: Array) -> float:
            ratios = Spectrum(trial).density(frequencies) / density
            spreads = 1 + precisions * ratios
            return float(np.sum(np.log(spreads) - scores * ratios / spreads))

        bounds = (logs[:, None] + [-TRUST, TRUST]).clip(LIMITS[:, :1], LIMITS[:, 1:])
        return Spectrum(optimize.minimize(deviance, logs, bounds=bounds, tol=1e-5).x)


@dataclass(frozen=True)
class Smoothed:
    """One run's fields on common modes, under softened priors.

    `deviance` is that before the softening, and `wild` counts the outliers that were left out.
    """

    fields: tuple[Posterior, ...]
    deviance: float
    wild: int

    @classmethod
    def of(cls, fields: Sequence[Posterior], wild: int) -> "Smoothed":
        soft = tuple(field.with_spectrum(field.spectrum.scaled(SOFTENING)) for field in fields)
        return cls(soft, sum(field.deviance for field in fields), wild)

    @cached_property
    def missing(self) -> list[float]:
        """For each field, the largest variance that the evidence gives a mode that is left out."""
        modes = self.tests.modes
        densities = (field.spectrum.density(np.diag(modes.highest)) for field in self.fields)
        return [float(density.max() * modes.bands.max() / SOFTENING) for density in densities]

    def widened(self, factor: float) -> "Smoothed":
        """With spectra that reach so many times further."""
        wider = [f.with_spectrum(f.spectrum.scaled(1 / SOFTENING, factor)) for f in self.fields]
        return self.of(wider, self.wild)

    @cached_property
    def tests(self) -> TestFunctions:
        return TestFunctions(self.fields[0].modes)


def smooth(observations: Observations) -> list[Smoothed]:
    runs = standardised(readings_of(observations))
    most = MOST_MODES / (len(runs) * len(runs[0]) ** 2) ** (1 / 3)
    return [_smoothed(run, most) for run in runs]


def error_model(runs: Sequence[Smoothed], names: Sequence[str]) -> ErrorModel:
    """Each field's errors over all runs, in the user's units."""
    variances = [
        [
            (field.measured_noise * field.readings.scale) ** 2
            * np.array([1, *field.likelihood.slow_variances])
            for field in run.fields
        ]
        for run in runs
    ]
    levels = zip(names, np.sqrt(np.mean(variances, axis=0)).tolist(), strict=True)
    return ErrorModel({name: FieldErrors(white=a, offset=b, drift=c) for name, (a, b, c) in levels})


def _smoothed(readings: Sequence[Readings], most: float) -> Smoothed:
    """From coarse to fine: each spectrum says which modes the next fit needs."""
    places = {n: np.concatenate([f.places[n] for f in readings]) for n in readings[0].places}
    box: Box = {name: (values.min(), values.max()) for name, values in places.items()}
    finest = np.array([2.0 * len(np.unique(values)) for values in places.values()])
    starts, kept = [(FIRST_SPECTRUM, 0.1, np.ones(1))] * len(readings), list(readings)
    fields: list[Posterior] = []
    for share in COARSE_TO_FINE:
        reaches = [
            s.reach(FAINTEST * n**2 / len(f)) for (s, n, _), f in zip(starts, kept, strict=True)
        ]
        highest = np.minimum(np.max(reaches, axis=0), finest).clip(LOWEST_FREQUENCY)
        while Modes.count(highest) > share * most and highest.max() > LOWEST_FREQUENCY:
            highest = (0.98 * highest).clip(LOWEST_FREQUENCY)
        same = fields and count(kept) == count([field.readings for field in fields])
        if same and share == 1 and np.allclose(highest, fields[0].modes.highest, rtol=0.12):
            break
        modes = Modes(box, highest)
        fields = [_fitted(modes, field, *start) for field, start in zip(kept, starts, strict=True)]
        starts = [(field.spectrum, field.noise, field.likelihood.ratios) for field in fields]
        kept = [
            without_wild(own, modes.at(field.mean, own.places) - own.values)
            for field, own in zip(fields, readings, strict=True)
        ]
    return Smoothed.of(fields, count(readings) - count([field.readings for field in fields]))


def _fitted(
    modes: Modes, readings: Readings, spectrum: Spectrum, noise: float, ratios: Array
) -> Posterior:
    best = Posterior(Likelihood.of(modes, readings, ratios), spectrum, noise)
    stride = 0.7  # modes that overlap inside the box make a full step overshoot
    for _ in range(STEPS):
        trial = best.improved(stride)
        gain = best.deviance - trial.deviance
        best, stride = (trial, stride) if gain > 0 else (best, stride / 3)
        if abs(gain) < SETTLED:
            break
    return best

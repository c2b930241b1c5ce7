"""Smooth fields through the readings, with noise and smoothness chosen by the evidence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy

from eqdiscover.algebra.symbols import Variables
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.features.readings import (
    MOST_READINGS,
    Readings,
    count,
    readings_of,
    standardised,
)
from eqdiscover.features.spline.grading import first_mesh, graded_mesh, tolerance_for
from eqdiscover.features.spline.surface import Frame, Posterior, Surface, rebalanced

LEAST_NOISE = 1e-5
STEPS = 25
REGRADINGS = 3
WORK = {1: 1e9, 2: 3e8, 3: 2.5e9}
"""Operations allowed in one factorisation, by the number of axes."""
SAMPLE = {1: MOST_READINGS, 2: 4000, 3: 12_000}
"""The most readings of a field that settle its mesh and its smoothness, by the number of axes."""
WILD_MISFITS, WILD_SPREAD, MOST_WILD = 7.0, 0.3, 0.05


@dataclass(frozen=True)
class Smoothed:
    """One run's fields, each fitted on its own to a sample of its `readings`.

    `deviance` is -2 log evidence, and `wild` counts the outliers that `readings` leaves out.
    """

    surfaces: tuple[Surface, ...]
    noise: Array
    deviance: float
    readings: tuple[Readings, ...] = ()
    wild: int = 0

    def joined(self) -> Surface:
        """All fields as one surface."""
        frame = Frame(self.surfaces[0].mesh, [s.frame.readings[0] for s in self.surfaces])
        coefficients = np.hstack([surface.coefficients for surface in self.surfaces])
        return Surface(frame, coefficients, np.vstack([s.stiffness for s in self.surfaces]))

    def posteriors(self) -> list[Posterior]:
        """Each field's posterior given all its readings, with the mean as its surface."""
        posteriors = []
        for surface, readings, noise in zip(self.surfaces, self.readings, self.noise, strict=True):
            posterior = Posterior(_reading(surface, readings), np.array([noise]))
            posterior.surface = replace(
                posterior.surface, coefficients=posterior.response([readings.values])
            )
            posteriors.append(posterior)
        return posteriors


def smooth(
    observations: Observations, expressions: Iterable[sympy.Expr], least_noise: float = LEAST_NOISE
) -> list[Smoothed]:
    """Smooth every run, with splines that have all the derivatives in `expressions`."""
    smoother = _Smoother(_degrees(observations.variables, expressions), least_noise)
    return smoother.without_outliers(readings_of(observations))


def pooled_noise(runs: Sequence[Smoothed]) -> Array:
    """Each field's scaled noise over all runs."""
    counts = [list(map(len, run.readings)) for run in runs]
    return np.sqrt(np.average([run.noise**2 for run in runs], axis=0, weights=counts))


def _degrees(variables: Variables, expressions: Iterable[sympy.Expr]) -> dict[str, int]:
    """Odd in time and even in space, so that an equation's cell averages see a sawtooth."""
    orders = [derivative.orders for derivative in variables.derivatives(expressions).values()]
    degrees = {}
    for index, name in enumerate(variables.axes):
        needed = max((order[index] for order in orders), default=0) + 2
        degrees[name] = max(5, needed | 1) if name == "t" else max(6, needed + needed % 2)
    return degrees


@dataclass(frozen=True)
class _Smoother:
    degrees: Mapping[str, int]
    least_noise: float

    def without_outliers(self, runs: Sequence[Sequence[Readings]]) -> list[Smoothed]:
        """Outliers drag the first fit, so each further fit judges all readings afresh."""
        kept = runs
        for _ in range(3):
            used = standardised(kept)
            fits = [self._on_even_cells(run) for run in used]
            kept = [
                list(map(_tame, fit.surfaces, run)) for fit, run in zip(fits, runs, strict=True)
            ]
            if list(map(count, kept)) == list(map(count, used)):
                break
        return [
            replace(self._on_graded_cells(fit), readings=tame, wild=count(run) - count(tame))
            for fit, tame, run in zip(fits, used, runs, strict=True)
        ]

    def _on_even_cells(self, readings: Sequence[Readings]) -> Smoothed:
        axes = len(self.degrees)
        mesh = first_mesh(readings, self.degrees, WORK[axes])
        frames = [Frame(mesh, [field.thinned(SAMPLE[axes])]) for field in readings]
        stiffness = np.array([[0.1] + [1.0] * axes])
        blank = [Surface(frame, np.zeros((mesh.size, 1)), stiffness) for frame in frames]
        return self._fit(blank, np.full(len(readings), 0.03))

    def _on_graded_cells(self, best: Smoothed) -> Smoothed:
        """Follow the fields with the mesh for as long as the evidence grows."""
        axes, first = len(self.degrees), best.surfaces[0]
        least = max(min(first.mesh.cells) // 2, 6) if axes > 1 else first.mesh.cells[0] // 3
        for _ in range(REGRADINGS):
            mesh = graded_mesh(best.joined(), tolerance_for(best.noise, axes), WORK[axes], least)
            trial = self._fit(
                [s.on(Frame(mesh, s.frame.readings)) for s in best.surfaces], best.noise
            )
            gain = best.deviance - trial.deviance
            best = trial if gain > 0 else best
            if gain < 0.02 * first.frame.counts[0]:
                break
        return best

    def _fit(self, surfaces: Sequence[Surface], noise: Array) -> Smoothed:
        fits = [self._fit_field(surface, noise[[index]]) for index, surface in enumerate(surfaces)]
        fitted, levels, deviances = zip(*fits, strict=True)
        return Smoothed(fitted, np.concatenate(levels), sum(deviances))

    def _fit_field(self, surface: Surface, noise: Array) -> tuple[Surface, Array, float]:
        best = (surface, noise, np.inf)
        for _ in range(STEPS):
            posterior = Posterior(surface, noise)
            mean = posterior.response([surface.frame.readings[0].values])
            surface = replace(surface, coefficients=mean)
            deviance = surface.energy(noise) + posterior.volume
            gain = best[2] - deviance
            best = (surface, noise, deviance) if gain > 0 else best
            if gain < 0.2:
                break
            freedom = posterior.freedom(posterior.rehearsal())
            noise = np.sqrt(surface.squared_misfit / posterior.spare_readings()).clip(
                self.least_noise
            )
            surface = surface.stiffened(
                rebalanced(surface.stiffness, freedom, surface.prior_energy)
            )
        return best


def _reading(surface: Surface, readings: Readings) -> Surface:
    same = len(readings) == surface.frame.counts[0]
    return surface if same else replace(surface, frame=Frame(surface.mesh, [readings]))


def _tame(surface: Surface, readings: Readings) -> Readings:
    fitted = surface.frame.readings[0]
    values = (readings.original - fitted.offset) / fitted.scale
    misfits = surface.mesh.design(readings.places) @ surface.coefficients[:, 0] - values
    return without_wild(readings, misfits)


def outlier_notes(wild: int) -> tuple[str, ...]:
    note = f"{wild} reading(s) lie far from the smooth field, and were left out as outliers."
    return (note,) if wild else ()


def without_wild(readings: Readings, misfits: Array) -> Readings:
    """Without the readings whose scaled misfit is large against both noise and spread."""
    misfits = np.abs(misfits)
    noise, rare = np.median(misfits) / 0.6745, np.quantile(misfits, 1 - MOST_WILD, method="higher")
    return readings.only(misfits <= max(WILD_MISFITS * noise, WILD_SPREAD, rare))

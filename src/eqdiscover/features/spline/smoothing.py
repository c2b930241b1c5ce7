"""Smooth fields through the readings, with noise and smoothness chosen by the evidence."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations, Run
from eqdiscover.errors import UserError
from eqdiscover.features.spline.grading import first_mesh, graded_mesh, tolerance_for
from eqdiscover.features.spline.surface import (
    Frame,
    Posterior,
    Readings,
    Surface,
    rebalanced,
)

LEAST_READINGS = 8
LEAST_PLACES = 3
LEAST_NOISE = 1e-5
STEPS = 25
REGRADINGS = 3
WORK = {1: 1e9, 2: 3e8, 3: 2.5e9}
"""Operations allowed in one factorisation, by the number of axes."""


@dataclass(frozen=True)
class Smoothed:
    """One run's fields, each fitted on its own. `deviance` is -2 log evidence."""

    surfaces: tuple[Surface, ...]
    noise: Array
    deviance: float

    def joined(self) -> Surface:
        """All fields as one surface."""
        frame = Frame(self.surfaces[0].mesh, [s.frame.readings[0] for s in self.surfaces])
        coefficients = np.hstack([surface.coefficients for surface in self.surfaces])
        return Surface(frame, coefficients, np.vstack([s.stiffness for s in self.surfaces]))


def smooth(
    observations: Observations, expressions: Iterable[sympy.Expr], least_noise: float = LEAST_NOISE
) -> list[Smoothed]:
    """Smooth every run, with splines that have all the derivatives in `expressions`."""
    degrees = _degrees(observations, expressions)
    return [_smooth_run(readings, degrees, least_noise) for readings in _readings(observations)]


def pooled_noise(runs: Sequence[Smoothed]) -> Array:
    """Each field's scaled noise over all runs."""
    counts = [[surface.frame.counts[0] for surface in run.surfaces] for run in runs]
    return np.sqrt(np.average([run.noise**2 for run in runs], axis=0, weights=counts))


def _degrees(observations: Observations, expressions: Iterable[sympy.Expr]) -> dict[str, int]:
    """Odd in time and even in space, so that an equation's cell averages see a sawtooth."""
    variables = observations.variables
    orders = [derivative.orders for derivative in variables.derivatives(expressions).values()]
    degrees = {}
    for index, name in enumerate(variables.axes):
        needed = max((order[index] for order in orders), default=0) + 2
        degrees[name] = max(5, needed | 1) if name == "t" else max(6, needed + needed % 2)
    return degrees


def _readings(observations: Observations) -> list[list[Readings]]:
    fields = []
    for name in observations.variables.fields:
        found = [_finite(run, name) for run in observations.runs]
        pooled = np.concatenate([values for _, values in found])
        offset = float(pooled.mean())
        scale = float(pooled.std()) if np.ptp(pooled) else abs(offset) or 1.0
        fields.append([Readings(p, (v - offset) / scale, offset, scale) for p, v in found])
    return [list(run) for run in zip(*fields, strict=True)]


def _finite(run: Run, field: str) -> tuple[dict[str, Array], Array]:
    finite = np.isfinite(run.fields[field])
    where = np.nonzero(finite)
    places = {
        name: np.asarray(values, float)[where[index if isinstance(run, Grid) else 0]]
        for index, (name, values) in enumerate(run.coordinates.items())
    }
    if finite.sum() < LEAST_READINGS:
        raise UserError(
            f"{field} has {finite.sum()} readings in a run, and a smooth field needs "
            f"{LEAST_READINGS}. Give more readings."
        )
    for name, values in places.items():
        if (count := len(np.unique(values))) < LEAST_PLACES:
            raise UserError(
                f"{field} is read at only {count} value(s) of {name}, which shows no derivative "
                f"along it. Give at least {LEAST_PLACES}, or leave {name} out."
            )
    return places, np.asarray(run.fields[field][where], float)


def _smooth_run(
    readings: Sequence[Readings], degrees: Mapping[str, int], least_noise: float
) -> Smoothed:
    """Fit on even cells, then on graded ones for as long as the evidence grows."""
    work = WORK[len(degrees)]
    mesh = first_mesh(readings, degrees, work)
    stiffness = np.array([[0.1] + [1.0] * len(degrees)])
    blank = [Surface(Frame(mesh, [f]), np.zeros((mesh.size, 1)), stiffness) for f in readings]
    best = _fit_fields(blank, np.full(len(readings), 0.03), least_noise)
    for _ in range(REGRADINGS):
        least = max(min(mesh.cells) // 2, 6) if len(degrees) > 1 else mesh.cells[0] // 3
        graded = graded_mesh(best.joined(), tolerance_for(best.noise, len(degrees)), work, least)
        trial = _fit_fields(
            [surface.on(surface.frame_on(graded)) for surface in best.surfaces],
            best.noise,
            least_noise,
        )
        gain = best.deviance - trial.deviance
        best = trial if gain > 0 else best
        if gain < 0.02 * len(readings[0].values):
            break
    return best


def _fit_fields(surfaces: Sequence[Surface], noise: Array, least_noise: float) -> Smoothed:
    fits = [
        _fit_field(surface, noise[[index]], least_noise) for index, surface in enumerate(surfaces)
    ]
    fitted, levels, deviances = zip(*fits, strict=True)
    return Smoothed(fitted, np.concatenate(levels), sum(deviances))


def _fit_field(surface: Surface, noise: Array, least_noise: float) -> tuple[Surface, Array, float]:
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
        stiffness = rebalanced(surface.stiffness, freedom, surface.prior_energy)
        noise = np.sqrt(surface.squared_misfit / posterior.spare_readings()).clip(least_noise)
        surface = surface.stiffened(stiffness)
    return best

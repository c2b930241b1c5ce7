"""One model's fields, coefficients, noise, process noise and smoothness, fitted together."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from eqdiscover import policy
from eqdiscover.arrays import Array
from eqdiscover.features.spline.surface import rebalanced
from eqdiscover.fit.base import Fit, as_squares
from eqdiscover.fit.collocation.linear import Linearised, Reduced, State
from eqdiscover.fit.collocation.posedness import amplifies
from eqdiscover.fit.space import Space
from eqdiscover.model.model import Column, Model

STEPS = 30
SETTLED, CONVERGED = 0.5, 0.05  # changes in deviance
# Exact equations are likelier than forced ones, so each degree of freedom that process noise spends
# on the readings costs 1, and it is pressed below its best evidence by a matching factor.
PRESSURE = 1.5
# Process noise is as good as absent if it spends under half a degree of freedom, and is small
# beside the target. One that is vast spends none either, since it leaves the fields to the prior.
TIGHT, SMALL = 0.5, 0.03


@dataclass(frozen=True, eq=False)
class FieldFit(Fit):
    """A fitted state. `deviance` is -2 log evidence.

    `forcing` counts the degrees of freedom that each equation's process noise spends on the
    readings. `noise` is each scaled field's noise as its misfit shows it, with no floor.
    """

    state: State
    deviance: float
    parameter_covariance: Array
    forcing: Array
    noise: Array

    @property
    def model(self) -> Model:
        return self.state.model

    @property
    def covariance(self) -> Array:
        return self.parameter_covariance

    def within(self, share: float) -> bool:
        """Whether the process noise is under this share of every target."""
        return bool((self.state.process_noise <= share * self.state.target_sizes).all())

    @property
    def tight(self) -> bool:
        """Whether the process noise is so small that taking it away would change nothing."""
        return self.within(SMALL) and bool(self.forcing.max() < 2 * TIGHT)

    @property
    def excess(self) -> float:
        return 0.0 if self.tight else float(self.forcing.sum())

    def resolves(self, column: Column, coefficient: float) -> bool:
        """Whether a term is larger than what the mesh can tell from its own error."""
        state = self.state
        averages = [run.average([(coefficient, column.expression)])[None] for run in state.samples]
        return bool(state.as_process_noise(averages)[0] >= state.unresolved[column.equation])

    @cached_property
    def ill_posed(self) -> bool:
        state = self.state
        slopes = (run.sensitivities(parts) for parts in state.sums for run in state.samples)
        return bool(state.variables.space) and any(amplifies(state.variables, s) for s in slopes)

    @property
    def misfit(self) -> float:
        """The deviance, with the prices of process noise and of an ill-posed equation."""
        return float(self.deviance + self.forcing.sum() + policy.ILL_POSED_PRICE * self.ill_posed)

    def gain(self, other: "FieldFit") -> float:
        """In evidence, but no more than in the fit to the readings if the other holds as exactly.

        The evidence also rewards an equation for pinning the field down. A lower order does that,
        and so do large terms that cancel, like sin² + cos² - 1. Neither explains any reading.
        """
        gain = other.misfit - self.misfit
        ours, theirs = self.state, other.state
        if (theirs.process_noise <= 2 * ours.process_noise).all() and not other.ill_posed:
            counts = sum(surface.frame.counts for surface in ours.surfaces)
            gain = min(gain, float(counts @ ((other.noise**2 - self.noise**2) / ours.noise**2)))
        return as_squares(gain, self.excess)


class Fitter:
    """Fits states and counts the effort, so that a search stops at the same point on any machine.

    One unit of effort takes about a second.
    """

    def __init__(self, space: Space, budget: float) -> None:
        self.space, self._budget, self.effort = space, budget, 0.0

    def score(self, fit: FieldFit) -> float:
        """-2 log of the model's posterior probability, up to a constant."""
        return fit.misfit + self.space.price * self.space.cost(fit.model.columns)

    def within(self, share: float) -> bool:
        """Whether less than this share of the budget is spent."""
        return self.effort < share * self._budget

    def __call__(
        self,
        state: State,
        *,
        goal: float = np.inf,
        steps: int = STEPS,
        hold_process_noise: bool = False,
    ) -> FieldFit | None:
        """The best fit on the way. It stops early if the score falls too slowly to reach `goal`."""
        best, last_gain = None, np.inf
        for count, (found, gain) in enumerate(
            islice(self._iterate(state, hold_process_noise), steps)
        ):
            best = found if best is None or found.misfit < best.misfit else best
            if count > 2 and gain < last_gain and self.score(best) - goal > 12 * gain + 20:
                break
            last_gain = gain
        return best

    def _iterate(self, state: State, hold_process_noise: bool) -> Iterator[tuple[FieldFit, float]]:
        """Gauss-Newton steps, each followed by one of the weights towards the greatest evidence.

        Each fit comes with the size of the last change in its deviance.
        """
        last, gain = np.inf, np.inf
        while gain > SETTLED:
            self.effort += _step_effort(state)
            if not (linear := _linearised(state)):
                return
            reduced = linear.reduced(state.model.jacobian())
            following, forcing, noise = _reweighted(linear, _step(linear, reduced))
            gain = abs(last - linear.deviance) + linear.energy(state) - reduced.least
            yield FieldFit(state, linear.deviance, reduced.covariance, forcing, noise), gain
            last = linear.deviance
            state = (
                replace(following, process_noise=state.process_noise)
                if hold_process_noise
                else following
            )


def converged(state: State) -> tuple[Linearised, Reduced] | None:
    """The linearisation at the least energy, with all weights held."""
    found = None
    for _ in range(STEPS):
        if not (linear := _linearised(state, evidence=False)):
            break
        found = linear, reduced = linear, linear.reduced(state.model.jacobian())
        if linear.energy(state) - reduced.least < CONVERGED:
            break
        if (state := _step(linear, reduced)) is linear.state:
            break
    return found


def reshaped(state: State) -> State:
    """The state after a few steps that move only its fields."""
    for _ in range(3):
        if linear := _linearised(state, evidence=False):
            state = linear.corrected(state)
    return state


def _linearised(state: State, *, evidence: bool = True) -> Linearised | None:
    """None where a term is undefined, or the equations are too large for a factorisation."""
    try:
        with np.errstate(all="ignore"):
            linear = Linearised(state)
            total = linear.deviance if evidence else linear.energy(state)
    except np.linalg.LinAlgError:
        return None
    return linear if np.isfinite(total) else None


def _step_effort(state: State) -> float:
    fields = len(state.noise)
    meshes = [surface.mesh for surface in state.surfaces]
    return sum(
        2e-3 + mesh.work(fields) / 4e10 + 1e-7 * mesh.size * math.prod(mesh.support) * fields**2
        for mesh in meshes
    )


def _step(linear: Linearised, reduced: Reduced) -> State:
    """The longest part of the Gauss-Newton step that lowers the energy."""
    start = linear.energy(linear.state)
    direction = np.append(reduced.change, 1.0)
    for fraction in (1.0, 0.5, 0.2, 0.05, 0.01):
        shifts = [fraction * (run @ direction) for run in reduced.shifts]
        trial = linear.state.moved(shifts, fraction * reduced.change)
        energy = linear.energy(trial)
        expected = reduced.least + (1 - fraction) ** 2 * (start - reduced.least)
        # A straight step leaves the curved set of solutions, which tight equations punish.
        for _ in range(3):
            if not expected + 0.1 * (start - expected) + 0.05 < energy < np.inf:
                break
            corrected = linear.corrected(trial)
            if (lower := linear.energy(corrected)) >= energy:
                break
            trial, energy = corrected, lower
        if energy <= start:
            return trial
    return linear.state


def _reweighted(linear: Linearised, state: State) -> tuple[State, Array, Array]:
    """The state with its weights moved on, the freedom that process noise spends, and the noise."""
    surfaces, spare = [], np.zeros_like(state.noise)
    forcing, forced = np.zeros((2, len(state.process_noise)))
    for run, surface, errors in zip(linear.runs, state.surfaces, linear.errors(state), strict=True):
        rehearsal = run.posterior.rehearsal()
        freedom = run.posterior.freedom(rehearsal)
        stiffness = rebalanced(surface.stiffness, freedom, surface.prior_energy, 10)
        surfaces.append(surface.stiffened(stiffness))
        forcing += run.forcing_energy(run.jacobian @ rehearsal.reshape(-1, rehearsal.shape[-1]))
        forced += run.forcing_energy(errors)
        spare += run.posterior.spare_readings()
    noise = np.sqrt(sum(surface.squared_misfit for surface in state.surfaces) / spare)
    # The plain update crawls once the process noise is small, so it is raised to a power.
    tightening = rebalanced(np.ones_like(forcing), PRESSURE * forcing, forced, 10) ** 1.5
    room = np.maximum(forcing / TIGHT, (state.process_noise / state.target_sizes / SMALL) ** 2)
    process_noise = state.process_noise / np.sqrt(np.minimum(tightening, room.clip(1.0)))
    following = replace(
        state,
        surfaces=tuple(surfaces),
        noise=noise.clip(state.least_noise),
        process_noise=process_noise,
    )
    return following, forcing, noise

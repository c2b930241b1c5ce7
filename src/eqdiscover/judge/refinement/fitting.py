"""One model's fields, coefficients, noise, slack and smoothness, fitted together."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.features.spline.surface import rebalanced
from eqdiscover.judge.refinement.linear import Linearised, Reduced, State
from eqdiscover.judge.refinement.posedness import ill_posed
from eqdiscover.judge.refinement.space import Model, Space
from eqdiscover.progress import Advance

STEPS = 30
SETTLED, CONVERGED = 0.5, 0.05  # changes in deviance
TERM_PRICE = 13.0
ILL_POSED_PRICE = 30.0
# Exact equations are likelier than forced ones, so each degree of freedom that slack spends on
# the readings has a price, and slack is pressed below its best evidence by a matching factor.
FORCING_PRICE, PRESSURE = 1.0, 1.5
TIGHT = 0.5  # degrees of freedom: any less slack would change nothing
LOOSEST_TIGHT = 0.03  # of the target: vast slack spends no freedom either


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted state. `deviance` is -2 log evidence, and `covariance` that of the coefficients.

    `forcing` counts the degrees of freedom that each equation's slack spends on the readings.
    `noise` is each scaled field's noise as its misfit shows it, without the state's floor.
    """

    state: State
    deviance: float
    covariance: Array
    forcing: Array
    noise: Array

    @property
    def model(self) -> Model:
        return self.state.model

    @property
    def stds(self) -> Array:
        return np.sqrt(np.abs(np.diag(self.covariance)))

    @property
    def tight(self) -> bool:
        """Whether the slack is so small that taking it away would change nothing."""
        small = self.state.slack <= LOOSEST_TIGHT * self.state.target_sizes
        return bool(small.all() and self.forcing.max() < 2 * TIGHT)

    @cached_property
    def negligible(self) -> bool:
        """Whether a term is so small that it may be the error of a simulation's stencils."""
        state = self.state
        for index, coefficient in zip(state.model, state.coefficients, strict=True):
            equation, term = state.space.columns[index]
            averages = [run.average([(coefficient, term)])[None] for run in state.samples]
            small = state.as_slack(averages)[0] < state.unexplained[equation]
            if small and index not in state.space.fixed:
                return True
        return False

    @cached_property
    def misfit(self) -> float:
        """The deviance, with the prices of slack and of an ill-posed equation."""
        doubts = FORCING_PRICE * self.forcing.sum() + ILL_POSED_PRICE * ill_posed(self.state)
        return float(self.deviance + doubts)

    @property
    def score(self) -> float:
        """-2 log of the model's posterior probability, up to a constant."""
        return self.misfit + price(self.state.space, self.model)


def price(space: Space, model: Model) -> float:
    return TERM_PRICE * space.cost(model)


class Fitter:
    """Fits states and counts the effort, so that a search stops at the same point on any machine.

    One unit of effort takes about a second.
    """

    def __init__(self, budget: float, advance: Advance) -> None:
        self._budget, self._advance = budget, advance
        self.effort = 0.0

    def within(self, share: float) -> bool:
        """Whether less than this share of the budget is spent."""
        return self.effort < share * self._budget

    def __call__(
        self, state: State, *, goal: float = np.inf, steps: int = STEPS, hold_slack: bool = False
    ) -> Fit | None:
        """The best fit on the way. It stops early if the score falls too slowly to reach `goal`."""
        best, last_gain = None, np.inf
        for count, (found, gain) in enumerate(islice(self._iterate(state, hold_slack), steps)):
            best = found if best is None or found.score < best.score else best
            if count > 2 and gain < last_gain and best.score - goal > 12 * gain + 20:
                break
            last_gain = gain
        self._advance()
        return best

    def _iterate(self, state: State, hold_slack: bool) -> Iterator[tuple[Fit, float]]:
        """Gauss-Newton steps, each followed by one of the weights towards the greatest evidence.

        Each fit comes with the size of the last change in its deviance.
        """
        last, gain = np.inf, np.inf
        while gain > SETTLED:
            self.effort += _step_effort(state)
            if not (linear := _linearised(state)):
                return
            reduced = linear.reduced(state.terms)
            following, forcing, noise = _reweighted(linear, _step(linear, reduced))
            gain = abs(last - linear.deviance) + linear.energy(state) - reduced.least
            yield Fit(state, linear.deviance, reduced.covariance, forcing, noise), gain
            last = linear.deviance
            state = replace(following, slack=state.slack) if hold_slack else following


def converged(state: State) -> tuple[Linearised, Reduced] | None:
    """The linearisation at the least energy, with all weights held."""
    found = None
    for _ in range(STEPS):
        if not (linear := _linearised(state, evidence=False)):
            break
        found = linear, reduced = linear, linear.reduced(state.terms)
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
    """The state with its weights moved on, the freedom that its slack spends, and its noise."""
    surfaces, spare = [], np.zeros_like(state.noise)
    forcing, forced = np.zeros((2, len(state.slack)))
    for run, surface, errors in zip(linear.runs, state.surfaces, linear.errors(state), strict=True):
        rehearsal = run.posterior.rehearsal()
        freedom = run.posterior.freedom(rehearsal)
        stiffness = rebalanced(surface.stiffness, freedom, surface.prior_energy, 10)
        surfaces.append(surface.stiffened(stiffness))
        forcing += run.forcing_energy(run.jacobian @ rehearsal.reshape(-1, rehearsal.shape[-1]))
        forced += run.forcing_energy(errors)
        spare += run.posterior.spare_readings()
    noise = np.sqrt(sum(surface.squared_misfit for surface in state.surfaces) / spare)
    # The plain update crawls once the slack is small, so it is raised to a power.
    tightening = rebalanced(np.ones_like(forcing), PRESSURE * forcing, forced, 10) ** 1.5
    room = np.maximum(forcing / TIGHT, (state.slack / state.target_sizes / LOOSEST_TIGHT) ** 2)
    slack = state.slack / np.sqrt(np.minimum(tightening, room.clip(1.0)))
    following = replace(
        state, surfaces=tuple(surfaces), noise=noise.clip(state.least_noise), slack=slack
    )
    return following, forcing, noise

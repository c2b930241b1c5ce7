"""One model's fields, coefficients and process noise, fitted together by Gauss-Newton steps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize

from eqdiscover import policy
from eqdiscover.arrays import Array
from eqdiscover.fit.base import Fit, as_squares
from eqdiscover.fit.collocation.posedness import amplifies
from eqdiscover.fit.galerkin.linear import Linearised, Solution, State, whiten
from eqdiscover.fit.screen import Screen
from eqdiscover.model.model import Column, Model

STEPS = 8
SETTLED = 1.0  # a change in deviance
LONGEST_STEP = 10.0  # as a factor in the process noise


@dataclass(frozen=True, eq=False)
class GalerkinFit(Fit):
    """`forcing` is the energy of each equation's process noise, and 0 where it needs none.

    At the greatest evidence, that is also the degrees of freedom that it spends on the readings.
    `factors` and `residuals` are each run's in the last linearisation.
    """

    state: State
    deviance: float
    energy: float
    forcing: Array
    parameter_covariance: Array
    factors: Sequence[Array]
    residuals: Sequence[Array]

    @property
    def model(self) -> Model:
        return self.state.model

    @property
    def covariance(self) -> Array:
        return self.parameter_covariance

    @property
    def excess(self) -> float:
        return float(self.forcing.sum())

    @cached_property
    def ill_posed(self) -> bool:
        state = self.state
        places = np.ndindex(len(state.runs), len(self.forcing))
        return any(amplifies(state.variables, state.slopes(*place)) for place in places)

    @property
    def misfit(self) -> float:
        """The deviance, with the prices of process noise and of an ill-posed equation."""
        loose = np.count_nonzero(self.forcing)
        prices = policy.PROCESS_NOISE_PRICE * loose + policy.ILL_POSED_PRICE * self.ill_posed
        return float(self.deviance + prices)

    @cached_property
    def reading_misfit(self) -> float:
        """The chi-squared of the readings, up to a constant: the energy less the prior's part."""
        pairs = zip(self.state.runs, self.state.fields, strict=True)
        fields = (pair for run, own in pairs for pair in zip(run.fields, own, strict=True))
        return self.energy - sum(float(np.sum(a**2 / posterior.prior)) for posterior, a in fields)

    def gain(self, other: "GalerkinFit") -> float:
        """In evidence, but no more than in the fit to the readings if both hold exactly.

        The evidence also rewards an equation for pinning the field down, which explains nothing.
        """
        gain = other.misfit - self.misfit
        if not (self.excess or other.excess or other.ill_posed):
            gain = min(gain, other.reading_misfit - self.reading_misfit)
        return as_squares(gain, self.excess)

    def screen(self, columns: Sequence[Column]) -> Screen:
        """Where there is process noise, its variance would be refitted to whatever is left."""
        state, blocks = self.state, []
        own = [(f, c) for f, c in state.model.summands if c in state.model.columns]
        for index, (factor, residual) in enumerate(zip(self.factors, self.residuals, strict=True)):
            table = state.averages(index, [*([(1.0, column)] for column in columns), own])
            table[:, -1] += residual
            blocks.append(whiten(factor, np.where(np.isfinite(table).all(axis=0), table, 0.0)))
        matrix = np.vstack(blocks)
        counts = np.full(len(self.forcing), max(self.energy, 30) if self.excess else len(matrix))
        return Screen(columns, matrix, counts.tolist(), counts * (not self.excess))


class Fitter:
    """Fits states and counts the effort, so that a search stops at the same point on any machine.

    One unit of effort takes about a second. `sizes` are those of the left sides' averages.
    """

    def __init__(self, sizes: Array) -> None:
        self.sizes, self.effort = sizes, 0.0
        self._least = policy.RESOLUTION * sizes

    def __call__(self, state: State, goal: float = np.inf) -> GalerkinFit | None:
        """It stops early if the misfit falls too slowly to reach `goal`."""
        fit, last = None, np.inf
        for _ in range(STEPS):
            if not (solution := self.step(state)):
                break
            state, loose = solution.state, solution.process_noise > self._least
            fit = GalerkinFit(
                state,
                solution.deviance,
                solution.energy,
                solution.forcing * loose,
                solution.reduced.covariance,
                solution.factors,
                solution.residuals,
            )
            change, last = abs(last - fit.deviance), fit.deviance
            if change < SETTLED + 0.05 * fit.excess or fit.misfit - goal > 3 * change:
                break
        return fit

    def step(self, state: State) -> Solution | None:
        """None where a term is undefined."""
        equations = len(self.sizes)
        for run in state.runs:
            rows, modes = equations * run.tests.count, run.tests.modes.size
            self.effort += len(run.fields) * rows * modes * (modes + 2 * rows + 2000) / 5e10
        try:
            with np.errstate(all="ignore"):
                linear = Linearised(state)
                solution = self._solved(linear, state.process_noise)
                for equation in range(equations):
                    solution = self._reweighted(solution, equation)
        except np.linalg.LinAlgError:
            return None
        return solution if math.isfinite(solution.deviance) else None

    def _solved(self, linear: Linearised, process_noise: Array) -> Solution:
        self.effort += sum(len(run.residual) ** 3 / 3e10 + 1e-3 for run in linear.runs)
        return Solution(linear, process_noise)

    def _reweighted(self, start: Solution, equation: int) -> Solution:
        """With one equation's process noise at its greatest evidence, if worth its price."""
        least, present = self._least[equation], start.process_noise[equation]
        solutions = {present: start}

        def solved(level: float) -> Solution:
            if level not in solutions:
                levels = start.process_noise.copy()
                levels[equation] = level
                solutions[level] = self._solved(start.linear, levels)
            return solutions[level]

        exact = solved(least)
        lowest = max(present / LONGEST_STEP, least)
        highest = present * LONGEST_STEP if present > least else self.sizes[equation]
        found = optimize.minimize_scalar(
            lambda log: solved(math.exp(log)).deviance,
            bounds=np.log([lowest, highest]),
            options={"xatol": 0.15},
        )
        best = solved(math.exp(found.x))
        return exact if exact.deviance < best.deviance + policy.PROCESS_NOISE_PRICE else best

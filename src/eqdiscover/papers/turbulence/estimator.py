"""The fit of a closure a posteriori: least squares on the spectra of short LES runs.

Each run starts from a snapshot of the filtered DNS, as in multiple shooting. A residual is the
logarithm of the ratio of the two energies in one shell at one time. Its error is the chance of
turbulence: a shell of n independent Gaussian modes has an energy whose logarithm has the variance
ψ′(n), the trigamma function, and two flows with equal statistics differ by twice that. Runs that
are short beside the flow's memory differ by less, so the choice of terms errs towards few.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sympy
from scipy.special import polygamma

from eqdiscover import policy
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import symbol, symbol_names
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.fit.base import Diagnosis, Estimate, Estimator, Fit
from eqdiscover.fit.screen import Screen
from eqdiscover.fit.space import Space
from eqdiscover.model.model import Column, Model
from eqdiscover.noise.model import ErrorModel
from eqdiscover.numerics.least_squares import Dense, inverse_root, minimise
from eqdiscover.papers.turbulence.filters import TARGET, Filter
from eqdiscover.papers.turbulence.les import log_spectrum, run_les
from eqdiscover.papers.turbulence.scores import correlation
from eqdiscover.papers.turbulence.transfer import TransferFeatures
from eqdiscover.papers.vorticity import shell_sums

SAMPLES = 2  # spectra compared in each run
# A slope is a secant, over a change that would alone alter ω by this share in one run. A tangent
# would measure the growth of chaos, and not the change in the statistics.
SECANT = 0.1
STEPS = 6  # of one fit, which starts near its end
MOST_RUNS = 330  # evaluations of all the windows, after which the search makes no more fits


class Resolved(NamedTuple):
    """The filtered vorticity on one grid, at time 0 and at each snapshot."""

    scheme: Filter
    w: Array


class Windows:
    """On each grid, runs of about `length` in time that tile snapshots `interval` apart."""

    def __init__(self, grids: Sequence[Resolved], interval: float, length: float) -> None:
        stride = int(np.clip(round(length / SAMPLES / interval), 1, len(grids[0].w) - 1))
        self._grids = [Resolved(scheme, w[::stride]) for scheme, w in grids]
        self._interval = stride * interval
        sampled = [state for grid in self._grids for state in grid.w[1:]]
        self._spectra = np.concatenate(list(map(log_spectrum, sampled)))
        # Half of a shell's modes are the conjugates of the others.
        modes = np.concatenate([shell_sums(np.ones_like(state)) / 2 for state in sampled])
        self._std = np.sqrt(2 * polygamma(1, modes))
        self.count = len(self._spectra)
        self.rate = float(grids[0].w.std()) / (SAMPLES * self._interval)
        self.evaluations = 0

    def residual(self, closure: sympy.Expr) -> Array | None:
        """DNS less LES, in standard deviations. None if a run is unstable."""
        self.evaluations += 1
        spectra: list[Array] = []
        for scheme, w in self._grids:
            for first in range(0, len(w) - 1, SAMPLES):
                samples = min(SAMPLES, len(w) - 1 - first)
                duration = samples * self._interval
                run = run_les(closure, scheme, w[first], duration, samples=samples, safety=1)
                if run.w is None:
                    return None
                spectra += map(log_spectrum, run.states)
        return (self._spectra - np.concatenate(spectra)) / self._std


class LesFit(Fit):
    """A stable closure and its residual. A slope costs a set of runs, so each is made lazily."""

    def __init__(
        self, model: Model, residual: Array, windows: Windows, table: Mapping[str, Array]
    ) -> None:
        self._model, self._windows, self._table = model, windows, table
        self.residual, self.cost = residual, float(residual @ residual)
        self._slopes: dict[Column, Array] = {}

    @property
    def model(self) -> Model:
        return self._model

    @property
    def dispersion(self) -> float:
        """How many times larger the residual's variance is than chance makes it."""
        return max(self.cost / len(self.residual), 1.0)

    @property
    def covariance(self) -> Array:
        root = inverse_root(self.jacobian)
        return self.dispersion * root @ root.T

    def gain(self, other: "LesFit") -> float:
        """No closure is a law, and any real gain serves the LES. So all misfit counts as chance."""
        return (other.cost - self.cost) / min(self.dispersion, other.dispersion)

    def step(self, damping: float, free: Array) -> tuple[Array, float]:
        return Dense(self.cost, self.jacobian, self.residual).step(damping, free)

    @cached_property
    def jacobian(self) -> Array:
        jacobian = np.zeros((len(self.residual), len(self.model.parameters)))
        for index, summands in enumerate(self.model.jacobian()):
            for factor, column in summands:
                jacobian[:, index] += factor * self.slope(column)
        return jacobian

    def slope(self, column: Column) -> Array:
        """The change in the spectra for a unit more of the term: zeros if no LES can bear any."""
        if column not in self._slopes:
            self._slopes[column] = self._secant(column.expression)
        return self._slopes[column]

    def _secant(self, term: sympy.Expr) -> Array:
        size = float(np.std(evaluate(term, self._table)))
        if 0 < size < np.inf:
            change = SECANT * self._windows.rate / size
            for signed in (change, -change):
                moved = self._windows.residual(_closure(self.model) + signed * term)
                if moved is not None:
                    return (self.residual - moved) / signed
        return np.zeros_like(self.residual)


class LesEstimator(Estimator[LesFit]):
    """`table` holds the closure's symbols and the subgrid term at the nodes of the snapshots."""

    trials, batch = 6, 3

    def __init__(self, space: Space, windows: Windows, table: Mapping[str, Array]) -> None:
        self.space, self._windows, self._table = space, windows, table
        self._restarted = False
        self._set_aside: list[LesFit] = []

    def first_fits(self, hint: Model | None) -> list[LesFit]:
        """The hint, weakened until it is stable, as the scheme is with no closure."""
        fits = [self._no_model] if self.space.pool or hint is None else []
        if hint is not None:
            coefficients = (share * hint.coefficients for share in (1.0, 0.25, 0.0))
            starts = (hint.with_columns(hint.columns, each) for each in coefficients)
            fits.append(next(filter(None, map(self._minimised, starts)), None))
        return [fit for fit in fits if fit]

    def fit(self, model: Model, start: LesFit) -> LesFit | None:
        return self._minimised(model)

    def adapt(self, leader: LesFit, fits: Sequence[LesFit], stalled: bool) -> list[LesFit] | None:
        """The misfit has several valleys, and pruning the hint explores only one.

        So a stalled search starts again from no closure, and then chooses among the fits of both.
        """
        if not (stalled and self.space.pool and self._no_model):
            return None
        if not self._restarted:
            self._restarted, self._set_aside = True, list(fits)
            return [self._no_model]
        earlier, self._set_aside = self._set_aside, []
        return [*earlier, *fits] if earlier else None

    def screen(self, fit: LesFit, columns: Sequence[Column]) -> Screen:
        own = zip(fit.model.coefficients, fit.model.columns, strict=True)
        target = fit.residual + sum(value * fit.slope(column) for value, column in own)
        matrix = np.column_stack([*map(fit.slope, columns), target]) / fit.dispersion**0.5
        count = float(self._windows.count)
        return Screen(columns, matrix, [count], np.array([count]))

    def conclude(self, fit: LesFit) -> Estimate:
        """No closure is the subgrid term itself, so the excess is what it leaves at the nodes."""
        closure, subgrid = _closure(fit.model), self._table[TARGET]
        left = float(np.linalg.norm(subgrid - evaluate(closure, self._table)))
        left /= float(np.linalg.norm(subgrid))
        unmodelled = self._no_model.dispersion - 1 if self._no_model else np.inf
        predicts = fit.dispersion - 1 <= policy.UNEXPLAINED**2 * unmodelled
        pattern = (
            "it is fitted to spectra and not node by node, and its LES misses them by "
            f"{np.sqrt(fit.cost / self._windows.count):.1f} times what chance would"
        )
        diagnosis = Diagnosis(correlation(closure, self._table), left, left, predicts, pattern)
        return Estimate(fit.model, fit.covariance, (diagnosis,), ErrorModel())

    @property
    def affordable(self) -> bool:
        return self._windows.evaluations < MOST_RUNS

    @cached_property
    def _no_model(self) -> LesFit | None:
        return self._evaluated(Model(self.space.blank.targets))

    def _minimised(self, model: Model) -> LesFit | None:
        found = minimise(
            lambda values: self._evaluated(model.at(values)),
            model.values,
            model.bounds,
            # Slopes of pure noise would promise a unit of variance for each parameter.
            lambda fit: fit.dispersion * len(model.parameters),
            STEPS if model.parameters else 0,
        )
        return found[1] if found else None

    def _evaluated(self, model: Model) -> LesFit | None:
        residual = self._windows.residual(_closure(model))
        return None if residual is None else LesFit(model, residual, self._windows, self._table)


@dataclass(frozen=True)
class LesCriterion:
    """Rows of transfers propose closures, and runs of about `window` in time choose among them.

    `table` holds the snapshots' nodes on the first of the `grids`.
    """

    grids: Sequence[Resolved]
    table: Mapping[str, Array]
    interval: float
    window: float

    def features(self, observations: Observations) -> TransferFeatures:
        scheme, w = self.grids[0]
        return TransferFeatures(observations.runs[0].fields, w[1:], scheme.flow)

    def estimator(self, space: Space) -> LesEstimator | None:
        question, *others = space.questions
        used = symbol_names([*question.symbols, *question.terms])
        if others or question.target != symbol(TARGET) or TARGET in used:
            return None
        return LesEstimator(space, Windows(self.grids, self.interval, self.window), self.table)


def _closure(model: Model) -> sympy.Expr:
    return sympy.Add(*(factor * column.expression for factor, column in model.summands))

"""Fits of any model together with its fields in a plane."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqdiscover import policy
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.features.base import Features
from eqdiscover.features.gp.builder import ProcessFeatures
from eqdiscover.features.gp.smoothing import Smoothed, error_model, smooth
from eqdiscover.fit.base import Diagnosis, Estimate, Estimator
from eqdiscover.fit.collocation.reconstruction import DRAWS, FittedRun, Reconstruction
from eqdiscover.fit.galerkin.fitting import Fitter, GalerkinFit
from eqdiscover.fit.galerkin.linear import Solution, State
from eqdiscover.fit.screen import Screen
from eqdiscover.fit.space import Columns, Space, merged, size
from eqdiscover.model.model import Column, Model

EFFORT = 25.0  # for each equation
HOPELESS = 0.4  # of that, for a leader that is far from the readings
NEAR = 0.15  # of the left side: the fields bend towards an equation, and so understate its misfit
WIDER = 1.12
RICH_TERMS = 8
LOW_ORDER = 2
POINTS_PER_NODE = 2


class GalerkinEstimator(Estimator[GalerkinFit]):
    """Features of a Gaussian process save smoothing the readings again."""

    trials, batch = 6, 1

    def __init__(self, observations: Observations, space: Space, features: Features) -> None:
        self.space = space
        self._runs = (
            features.runs if isinstance(features, ProcessFeatures) else smooth(observations)
        )
        self._smoothed = self._start(self._runs)
        targets = self._smoothed.residual[: len(space.questions)]
        self._fit = Fitter(self._smoothed.sizes(targets))
        self._budget = EFFORT * len(space.questions)
        self._near = True

    @property
    def affordable(self) -> bool:
        return self._fit.effort < self._budget * (1 if self._near else HOPELESS)

    def first_fits(self, hint: Model | None) -> list[GalerkinFit]:
        """A fit with many terms sharpens the fields, and its screen then shows which are needed.

        The smoothed fields alone would lose the small terms, and terms that only act together.
        """
        space, hint = self.space, hint or self.space.blank
        columns = merged(space.fixed, hint.columns)
        if not space.pool:
            return list(filter(None, [self._first_fit(columns, hint)]))
        plain = self._plain_screen(merged(columns, space.pool), hint)
        low = [c for c in space.pool if space.variables.order(c.term) <= LOW_ORDER]
        simple = [c for c in low if size(c.term, space.variables) <= LOW_ORDER and plain.usable(c)]
        chosen = [self._subsets(plain, low, e)[-1] for e in range(len(space.questions))]
        rich = self._first_fit(merged(columns, simple, *chosen), hint)
        pruned = (rich and self._pruned(rich)) or self._from_smoothed(space.fixed, hint)
        hinted = None if hint.linear else self._from_smoothed(columns, hint)
        return list(filter(None, [pruned, hinted]))

    def fit(self, model: Model, start: GalerkinFit) -> GalerkinFit | None:
        saved = self.space.cost(start.model.columns) - self.space.cost(model.columns)
        goal = start.misfit + self.space.price * (max(saved, 0) + 1) + saved * start.excess
        found = self._fit(replace(start.state, model=model), goal)
        return found if found and self._resolved(found) else None

    def screen(self, fit: GalerkinFit, columns: Sequence[Column]) -> Screen:
        return fit.screen(columns)

    def adapt(
        self, leader: GalerkinFit, fits: Sequence[GalerkinFit], stalled: bool
    ) -> list[GalerkinFit] | None:
        self._near = bool((self._left(leader.state) < NEAR).all())
        return None

    def conclude(self, fit: GalerkinFit) -> Estimate:
        """A discrepancy need not average out, so it counts as if half lay along each term."""
        solution = self._fit.step(fit.state)
        assert solution is not None
        state, fields = solution.state, self._reconstruction(solution)
        covariance = solution.reduced.covariance * (1 + fit.excess / 2)
        left = self._left(state)
        shares = (fit.forcing > 0) * left
        noise = min(field.measured_noise for run in self._runs for field in run.fields)
        signal, doubt = noise < 1 - policy.FOLLOWS, self._doubt(fit, fields)
        diagnoses = tuple(
            Diagnosis(max(1 - rest**2, 0) ** 0.5, rest, share, signal and share < NEAR, None, doubt)
            for rest, share in zip(left.tolist(), shares.tolist(), strict=True)
        )
        errors = error_model(self._runs, self.space.variables.fields)
        return Estimate(state.model, covariance, diagnoses, errors, (fields,))

    def _left(self, state: State) -> Array:
        """Each equation's residual, over its left side."""
        return state.sizes(state.residual) / self._fit.sizes

    def _doubt(self, fit: GalerkinFit, fields: Reconstruction) -> str | None:
        if (error := fields.field_error) > policy.UNKNOWN_FIELD:
            return f"Between the readings the field is uncertain by {error:.0%} of its spread"
        if not self.space.pool:
            return None
        if fit.ill_posed:
            return "The equation fits, but it makes short waves grow without bound"
        if fit.excess:
            return "This equation was fitted beside another that does not hold"
        return None if self.affordable else "The search ended before it had tried every rival"

    def _resolved(self, fit: GalerkinFit) -> bool:
        """Whether every term is larger than what the modes can tell from their own error."""
        least = policy.MESH_RESOLUTION * self._fit.sizes
        return all(
            column in self.space.fixed
            or fit.state.sizes([(factor, column)])[column.equation] >= least[column.equation]
            for factor, column in zip(fit.model.coefficients, fit.model.columns, strict=True)
        )

    def _plain_screen(self, columns: Columns, like: Model) -> Screen:
        """Ordinary least squares on the smoothed fields, with each left side scaled to 1."""
        state = replace(self._smoothed, model=self.space.model((), (), like))
        sums, blocks = [*([(1.0, column)] for column in columns), state.residual], []
        for index, run in enumerate(self._runs):
            scales = np.repeat(self._fit.sizes, run.tests.count)
            blocks.append(state.averages(index, sums) / scales[:, None])
        matrix, ones = np.vstack(blocks), np.ones(len(self._fit.sizes))
        return Screen(
            columns, np.where(np.isfinite(matrix).all(axis=0), matrix, 0.0), ones.tolist(), ones
        )

    def _first_fit(self, columns: Columns, like: Model) -> GalerkinFit | None:
        """With the spectra widened for as long as readings and equations together gain.

        A few sensors do not show the short waves between them, which an equation may need.
        """
        fit = self._from_smoothed(columns, like)
        while fit and self.affordable and (self._left(fit.state) < policy.UNEXPLAINED).all():
            runs = [run.widened(WIDER) for run in self._runs]
            loss = sum(run.deviance for run in runs) - sum(run.deviance for run in self._runs)
            goal = fit.misfit - loss
            wider = self._fit(replace(fit.state, runs=runs), goal) if loss < fit.energy else None
            if not wider or wider.misfit > goal:
                break
            fit, self._runs, self._smoothed = wider, runs, self._start(runs)
        return fit

    def _start(self, runs: Sequence[Smoothed]) -> State:
        means = [[field.mean for field in run.fields] for run in runs]
        return State(self.space.variables, runs, self.space.blank, means, np.zeros(0))

    def _from_smoothed(self, columns: Columns, like: Model) -> GalerkinFit | None:
        coefficients = self._plain_screen(columns, like).coefficients(columns)
        state = replace(self._smoothed, model=self.space.model(columns, coefficients, like))
        return self._fit(replace(state, process_noise=state.sizes(state.residual)))

    def _subsets(self, screen: Screen, pool: Sequence[Column], equation: int) -> list[Columns]:
        """One equation's best terms, for each number of them."""
        own = [column for column in pool if column.equation == equation]
        others = [column for column in screen.columns if column.equation != equation]
        subsets = screen.given(merged(self.space.fixed, others), equation).subsets(own)
        largest = min(RICH_TERMS, self.space.most_terms(equation))
        return [columns for best in subsets.best([], largest, 1) for columns in best]

    def _pruned(self, rich: GalerkinFit) -> GalerkinFit | None:
        """The fit of the terms that the screen of a larger one favours."""
        space, screen = self.space, rich.screen(merged(self.space.pool, rich.model.columns))
        price, columns = space.price + rich.excess / 2, space.fixed
        for equation in range(len(space.questions)):
            others = [column for column in rich.model.columns if column.equation != equation]
            own = screen.given(others, equation)
            sets = self._subsets(own, space.pool, equation)
            columns += sets[np.argmin([own.misfit(c) + price * space.cost(c) for c in sets])]
        model = space.model(columns, screen.coefficients(columns), rich.model)
        return self._fit(replace(rich.state, model=model))

    def _reconstruction(self, solution: Solution) -> Reconstruction:
        """From draws of the smoothed fields and the coefficients, moved to obey the equations."""
        rng, names = np.random.default_rng(0), self.space.variables.fields
        changes, fitted = solution.reduced.draws(DRAWS, rng), []
        for index, (run, linear) in enumerate(zip(self._runs, solution.linear.runs, strict=True)):
            modes, normal = run.tests.modes, rng.standard_normal
            draws = [normal((modes.size, DRAWS)) for _ in names]
            residuals = sum(map(np.matmul, linear.spreads, draws))
            forcing = np.repeat(solution.process_noise, linear.count)[:, None]
            residuals += forcing * normal((len(forcing), DRAWS))
            residuals += solution.linear.columns[index][:, :-1] @ changes
            points = {
                name: np.linspace(*modes.box[name], POINTS_PER_NODE * len(nodes))
                for name, nodes in run.tests.nodes.items()
            }
            cosines = [modes.cosines(*axis) for axis in enumerate(points.values())]
            mean, std, shifts = {}, {}, solution.remedy(index, residuals)
            for place, (name, field) in enumerate(zip(names, run.fields, strict=True)):
                scale, best = field.readings.scale, solution.state.fields[index][place]
                mean[name] = field.readings.offset + scale * modes.on_grid(best, cosines)
                errors = (field.root @ draws[place] + shifts[place]).T
                squares = sum(modes.on_grid(error, cosines) ** 2 for error in errors)
                std[name] = scale * np.sqrt(squares / DRAWS)
            readings = {name: field.readings for name, field in zip(names, run.fields, strict=True)}
            edges = {n: np.linspace(*modes.box[n], len(x) + 1) for n, x in run.tests.nodes.items()}
            fitted.append(FittedRun(Grid(points, mean), std, readings, edges))
        return Reconstruction(tuple(fitted), error_model(self._runs, names).levels)

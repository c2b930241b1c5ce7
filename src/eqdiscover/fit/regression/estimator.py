"""Fits of any model to the rows of a feature builder, with weights that suit the leader."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import sympy
from scipy.linalg import block_diag

from eqdiscover import policy
from eqdiscover.algebra.equation import Equation, text
from eqdiscover.arrays import Array
from eqdiscover.errors import UserError
from eqdiscover.features.base import Features
from eqdiscover.features.posterior import posterior_fit
from eqdiscover.fit.base import Estimate, Estimator, Fit
from eqdiscover.fit.regression.blur import Blur, find_blur
from eqdiscover.fit.regression.design import Design, Held, Solution, Terms
from eqdiscover.fit.regression.diagnosis import diagnose
from eqdiscover.fit.regression.linearised import Linearised, converged
from eqdiscover.fit.regression.multistart import best_starts
from eqdiscover.fit.screen import Screen
from eqdiscover.fit.space import Space, merged
from eqdiscover.model.model import Column, Model

REWEIGHTINGS = 3
MOST_AMPLIFICATION = 100.0
TWIN_TRIALS = 4
EFFORT, WHITENED_EFFORT = 1200, 10  # in regressions on new terms, which cost more with their noise


class RowFit(Fit):
    """Its coefficients are solved afresh whenever the estimator's rows change."""

    def __init__(self, estimator: "RegressionEstimator", model: Model) -> None:
        self._estimator, self._model = estimator, model
        self._sides = [estimator.side(model, index) for index in range(len(model.targets))]
        self._solved_on: list[Design] = []

    @property
    def solutions(self) -> list[Solution]:
        if (designs := self._estimator.designs) is not self._solved_on:
            pairs = zip(designs, self._sides, strict=True)
            self._solved_on, self._solutions = designs, [d.solve(*side) for d, side in pairs]
            if not self._estimator.pinned:
                found = [iter(solution.coefficients.tolist()) for solution in self._solutions]
                coefficients = [next(found[column.equation]) for column in self._model.columns]
                self._model = self._model.with_columns(self._model.columns, coefficients)
        return self._solutions

    @property
    def model(self) -> Model:
        self.solutions  # noqa: B018
        return self._model

    @cached_property
    def covariance(self) -> Array:
        return Linearised(self._estimator.design, self.model).covariance(systematic=False)

    @property
    def excess(self) -> float:
        known = self._estimator.features.row_errors != "unknown"
        least = known * policy.RESOLUTION**2  # what is smaller is allowed for in `gain`
        return sum(s.excess / s.variance for s in self.solutions if s.excess > least)

    @property
    def error(self) -> float:
        rounding = policy.EXACT**2 / policy.ERROR_MARGIN
        return sum((s.error + rounding) / s.variance for s in self.solutions)

    def gain(self, other: "RowFit") -> float:
        total, noise_known = 0.0, self._estimator.features.row_errors != "unknown"
        for own, theirs in zip(self.solutions, other.solutions, strict=True):
            gain = theirs.misfit - own.misfit
            if noise_known and own is not theirs:
                gain -= _unresolved(own, theirs)
            total += gain / own.variance
        return total


def _unresolved(own: Solution, other: Solution) -> float:
    """The part of the other's larger misfit that is no sign of a worse equation."""
    if not (other.excess or len(other.coefficients)):  # the target is itself only noise
        return max(other.misfit - own.misfit, 0.0)
    # A fit that amplifies the noise more has a larger misfit for that reason alone.
    amplification = min(other.noise / own.noise, MOST_AMPLIFICATION) if own.noise else 1.0
    extra = max(len(own.coefficients) - len(other.coefficients), 1)
    decisive = extra == 1 and other.residual > policy.DECISIVE_RATIO**2 * own.residual
    floor = extra * (policy.RESOLUTION / (policy.DECISIVE_RATIO if decisive else 1)) ** 2
    excused = min(policy.ERROR_MARGIN * other.error, policy.RESOLUTION**2)
    return max(amplification - 1, 0) * own.misfit + max(floor, excused)


class RegressionEstimator(Estimator[RowFit]):
    """With `pinned` coefficients, the one candidate is judged as the method left it.

    A `rough` estimator keeps its first weights, which will do for a start.
    """

    exact = True

    def __init__(
        self,
        features: Features,
        space: Space,
        pinned: Sequence[float] | None = None,
        *,
        rough: bool = False,
    ) -> None:
        self.features, self.space, self.pinned = features, space, pinned
        self._guesses: Sequence[Equation | None] = [None] * len(space.questions)
        self._terms: list[dict[sympy.Expr, None]] = [{} for _ in space.questions]
        self._designs: list[Design] = []
        self._register(merged(space.library, space.pool))
        self._rough, self._reweightings, self._effort, self._budget = rough, 0, 0, EFFORT
        self._left = 0.0
        self._wider: list[Model] | None = None
        self._blur: Blur | None = None
        self._unblurred: list[Model] | None = None

    @property
    def designs(self) -> list[Design]:
        """Of all terms met so far. Misfits compare only within one design."""
        if not self._designs:
            self._designs = [self._built(i, terms) for i, terms in enumerate(self._terms)]
        return self._designs

    def design(self, equation: int, terms: Iterable[sympy.Expr]) -> Design:
        """Of just these terms, under the present weights."""
        terms, whole = tuple(dict.fromkeys(terms)), self.designs[equation]
        if terms == whole.regression.terms:
            return whole
        if all(term in whole.places for term in terms):
            return Design(whole.regression.subset([whole.places[term] for term in terms]))
        self._effort += WHITENED_EFFORT if self.features.row_errors == "whitened" else 1
        return self._built(equation, terms)

    def side(self, model: Model, equation: int) -> tuple[Terms, Held]:
        """An equation's terms whose coefficients are to be fitted, and the others."""
        summands = [(c.expression, f) for f, c in model.summands if c.equation == equation]
        held = len(summands) - (0 if self.pinned else len(model.columns_of(equation)))
        return tuple(term for term, _ in summands[held:]), tuple(summands[:held])

    @property
    def affordable(self) -> bool:
        return self._effort < self._budget

    def takes(self, stage: str) -> bool:
        """Noisy grids are slow to fit formulas to, and get them only where much is unexplained."""
        noisy = self.features.row_errors == "whitened"
        if stage == "time" or self.features.scattered or (noisy and not self._left):
            return False
        self._budget = self._effort + EFFORT
        return stage != "gep" or not noisy or self._left > policy.FOLLOWS

    def first_fits(self, hint: Model | None) -> list[RowFit]:
        space = self.space
        for column in space.fixed:
            if (
                not (design := self.designs[column.equation])
                .factor[:, design.places[column.term]]
                .any()
            ):
                raise UserError(
                    f"{text(column.term, 6)} is undefined somewhere in the data, or zero "
                    "everywhere. Remove it from library.only."
                )
        candidates = [columns for own in space.candidates for columns in own]
        if space.pool or not candidates or any(c.constants for own in candidates for c in own):
            candidates = [(), *(own for own in candidates if not any(c.constants for c in own))]
        if space.blank.parameters:
            fits = [self.fit(m) for m in best_starts(self.features, space.blank, space.variables)]
            return [fit for fit in fits if fit]
        fits = []
        for columns in dict.fromkeys(merged(space.fixed, own) for own in candidates):
            fits.append(self.fit(space.model(columns, self.pinned or [0.0] * len(columns))))
        return [fit for fit in fits if fit]

    def fit(self, model: Model, start: RowFit | None = None) -> RowFit | None:
        if not model.linear:
            if not (linearised := converged(self.design, model)):
                return None
            model = linearised.model
        self._register(column for _, column in model.summands)
        return RowFit(self, model)

    def screen(self, fit: RowFit, columns: Sequence[Column]) -> Screen:
        blocks, targets, ordered, counts, noise = [], [], [], [], []
        for index, solution in enumerate(fit.solutions):
            own = [column for column in columns if column.equation == index]
            terms = [column.expression for column in own]
            held = [(c.expression, 1.0) for c in fit.model.written if c.equation == index]
            design = self.designs[index]
            if not all(term in design.places for term in terms):
                design = self.design(index, [*terms, *(term for term, _ in held)])
            places, matrix = (
                [design.places[t] for t in terms],
                design.matrix / solution.variance**0.5,
            )
            blocks.append(matrix[:, places] * design.norms[places] / design.norms[-1])
            targets.append(matrix @ design.residual_weights(held))
            ordered += own
            counts.append(design.regression.count)
            everything = design.solve(design.regression.terms)
            noise.append(counts[-1] * everything.variance / solution.variance)
        matrix = np.column_stack([block_diag(*blocks), np.concatenate(targets)])
        return Screen(ordered, matrix, counts, np.array(noise))

    def adapt(self, leader: RowFit, fits: Sequence[RowFit], stalled: bool) -> list[RowFit] | None:
        if not stalled or self._rough:
            return None
        return self._reweighted(leader, fits) or self._deblurred(leader, fits)

    def _reweighted(self, leader: RowFit, fits: Sequence[RowFit]) -> list[RowFit] | None:
        """Whiten the rows for the leader, until it holds.

        The weights for a wrong guess can drown the right terms in noise. So if the leader then
        fails its chi-squared test, they start again from the best fit with two terms more.
        """
        if self.features.row_errors != "whitened":
            return None
        if self._wider is None:
            near = [f for f in fits if len(f.model.parts) <= len(leader.model.parts) + 2]
            best = min(near, key=lambda fit: sum(solution.misfit for solution in fit.solutions))
            self._wider = [best.model] if self.space.pool and best is not leader else []
        guesses = leader.model.equations()
        if self._reweightings == REWEIGHTINGS or all(map(_alike, guesses, self._guesses)):
            pairs = zip(self.designs, leader.solutions, strict=True)
            if not self._wider or all(d.explained_by_chance(s) and not s.excess for d, s in pairs):
                return None
            guesses, self._reweightings = self._wider.pop().equations(), 0
        self._guesses, self._designs = guesses, []
        self._reweightings += 1
        refitted = None if leader.model.linear else self.fit(leader.model)
        return [*fits, refitted] if refitted else list(fits)

    def _deblurred(self, leader: RowFit, fits: Sequence[RowFit]) -> list[RowFit] | None:
        """Once: free the target of a blur, if that explains the leader's small terms or misfit."""
        space, steps, (own, *others) = self.space, self.features.steps, leader.solutions
        if self._unblurred is not None or others or self.pinned or not leader.model.linear:
            return None
        self._unblurred = []
        if not (steps and space.variables.space):
            return None
        fitting = not own.excess and self.designs[0].explained_by_chance(own)
        limit, best = own.misfit + policy.BLUR_SHARE**2, {}
        for fit in sorted(fits, key=lambda fit: -fit.solutions[0].misfit):
            size = len(fit.model.parts)
            small = size <= len(leader.model.parts) - fitting and fit.solutions[0].misfit < limit
            if small and fit.model.linear and not fit.model.written:
                best[size] = fit.model.equations()[0]
        design, (chosen,) = partial(self.design, 0), leader.model.equations()
        self._blur = find_blur(
            design, chosen, [*best.values()], space.variables, steps, space.price
        )
        if not self._blur:
            return None
        self._unblurred = [leader.model] if self._blur.tied else []
        self._designs, self._reweightings = [], 0
        return list(fits)

    def twins(self, fit: RowFit) -> list[Model]:
        unblurred = [model for model in self._unblurred or [] if model != fit.model]
        return [*unblurred, *self._noisier_twins(fit)]

    def _noisier_twins(self, fit: RowFit) -> list[Model]:
        """Sets of terms that amplify the noise more, and pass their test under their own weights.

        Weights that favour no equation nominate them.
        """
        space, own = self.space, fit.model.columns
        if self._guesses[0] is None or not fit.model.linear or len(space.questions) > 1:
            return []
        pool, target = merged(space.library, own), fit.model.targets[0]
        plain = Design(self.features.regression(target, [column.term for column in pool]))
        screen = Screen(pool, plain.matrix, [0], np.zeros(1))
        chosen = plain.solve(tuple(column.term for column in own))

        def plausible(columns: Sequence[Column]) -> bool:
            # Rows are correlated here, so the noise's share in the misfit is bounded generously.
            found = plain.solve(tuple(column.term for column in columns))
            share = min(1.0, 10 * len(plain.matrix) / plain.regression.count)
            return found.misfit <= share * found.noise + chosen.excess + chosen.error

        nominees: list[tuple[Column, ...]] = []
        for others in filter(plausible, ([c for c in pool if c != lacking] for lacking in own)):
            sizes = screen.subsets(others).best([], len(own) + policy.RIVAL_EXTRA_TERMS, 8)
            for columns in (columns for best in sizes for columns in best):
                if not any(set(lean) <= set(columns) for lean in nominees) and plausible(columns):
                    nominees.append(columns)
        twins, noise = [], policy.NOISE_MARGIN**2 * fit.solutions[0].noise
        noisier = [c for c in nominees if self.designs[0].solve(_terms(c)).noise > noise]
        for columns in sorted(noisier, key=space.cost)[:TWIN_TRIALS]:
            terms = _terms(columns)
            guess = Equation(target, terms, tuple(plain.solve(terms).coefficients.tolist()))
            design = Design(self.features.regression(target, plain.regression.terms, guess))
            if design.explained_by_chance(solution := design.solve(terms)):
                twins.append(space.model(columns, solution.coefficients.tolist()))
        return twins

    def conclude(self, fit: RowFit) -> Estimate:
        """The final values come from the chosen terms' own moments, which are the least biased."""
        linearised = converged(self.design, fit.model) or Linearised(self.design, fit.model)
        model, covariance = linearised.model, linearised.covariance(systematic=True)
        if model.linear and (drawn := posterior_fit(self.features, model.equations()[0])):
            model, covariance = model.at(drawn[0]), drawn[1]
        if self.pinned:  # the method's own bias is part of its error
            bias = fit.model.values - model.values
            model, covariance = fit.model, covariance + np.outer(bias, bias)
        parts = zip(linearised.designs, _sums(model), fit.solutions, strict=True)
        diagnoses = tuple(diagnose(*part, self.space, bool(self.pinned)) for part in parts)
        self._left = max(diagnosis.excess for diagnosis in diagnoses)
        errors = self.features.errors
        if self._blur and model.linear:
            terms, uncertain = _terms(model.columns), self._blur.uncertain
            design = self.design(0, [*terms, uncertain])
            shift = design.solve(terms, ((uncertain, 1.0),)).coefficients
            shift = shift - design.solve(terms).coefficients
            covariance = covariance + np.outer(shift, shift)
        if self._blur:
            errors = replace(errors, blur=math.sqrt(self._blur.variance))
        return Estimate(model, covariance, diagnoses, errors)

    def _built(self, equation: int, terms: Iterable[sympy.Expr]) -> Design:
        target = self.space.questions[equation].target - (self._blur.terms if self._blur else 0)
        return Design(self.features.regression(target, list(terms), self._guesses[equation]))

    def _register(self, columns: Iterable[Column]) -> None:
        for column in columns:
            if column.expression not in self._terms[column.equation]:
                self._terms[column.equation][column.expression] = None
                self._designs = []


def _terms(columns: Iterable[Column]) -> Terms:
    return tuple(column.term for column in columns)


def _sums(model: Model) -> list[Held]:
    summands, equations = model.summands, range(len(model.targets))
    return [tuple((c.expression, f) for f, c in summands if c.equation == e) for e in equations]


def _alike(first: Equation, second: Equation | None) -> bool:
    """Whether the two would weight the rows much the same."""
    if second is None or len(first.terms) != len(second.terms):
        return False
    terms = zip(first.terms, second.terms, strict=True)
    same = all(a == b or (a.has(sympy.Float) and b.has(sympy.Float)) for a, b in terms)
    pairs = zip(first.coefficients, second.coefficients, strict=True)
    return same and all(math.isclose(a, b, rel_tol=0.25) for a, b in pairs)

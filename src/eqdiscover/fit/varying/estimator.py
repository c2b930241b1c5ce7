"""The estimator for one equation on a grid whose coefficients and sources may be functions."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import sympy

from eqdiscover import policy
from eqdiscover.algebra.equation import Equation, text
from eqdiscover.algebra.symbols import calls, symbol
from eqdiscover.arrays import Array
from eqdiscover.features.regression import Rows, compress
from eqdiscover.features.weak.modulated import Varying
from eqdiscover.fit.base import Estimate, Estimator, Fit
from eqdiscover.fit.regression.design import Design
from eqdiscover.fit.regression.diagnosis import diagnose
from eqdiscover.fit.screen import Screen
from eqdiscover.fit.space import Columns, merged
from eqdiscover.fit.varying.conclusion import conclude
from eqdiscover.fit.varying.design import Averages, Block, Blocks, Term
from eqdiscover.fit.varying.solution import Solution
from eqdiscover.fit.varying.space import VaryingSpace
from eqdiscover.fit.varying.written import solve, written_functions
from eqdiscover.model.model import Column, Model

FORWARD_STEPS = 6
BEAM, BRANCHES = 2, 3
MOST_FUNCTIONS = 4
MOST_FITS = 300
REWEIGHTINGS = 3
STARTS = (1.0, 10.0, 0.1, 1000.0, 0.001)  # for written constants, which come in any units


class VaryingFit(Fit):
    """A column that varies has the coefficient 1 in `model`, and its function in `solution`."""

    def __init__(self, model: Model, solution: Solution) -> None:
        self._model, self.solution = model, solution

    @property
    def model(self) -> Model:
        return self._model

    @cached_property
    def covariance(self) -> Array:
        """Only of the written constants, which come first: no other is ever rounded."""
        count = len(self._model.parameters) - len(self._model.columns)
        own = self.solution.posterior.covariance[:count, :count]
        return np.pad(own, (0, len(self._model.columns)))

    @property
    def excess(self) -> float:
        return self.solution.excess / self.solution.variance

    @property
    def error(self) -> float:
        return self.solution.unresolved

    def gain(self, other: "VaryingFit") -> float:
        return self.solution.gain(other.solution)

    def place(self, column: Column) -> int:
        """Where a column stands among the solution's terms."""
        columns = self._model.columns
        return len(self.solution.terms) - len(columns) + columns.index(column)


class VaryingEstimator(Estimator[VaryingFit]):
    """A screen can only scale a function. So this estimator also brings the judge the neighbours
    of its leader: with a term more or less, or another in its place, and all functions refitted.

    Functions that are found take the next of `names`.
    """

    space: VaryingSpace
    trials = 4

    def __init__(self, averages: Averages, space: VaryingSpace, names: Iterator[str]) -> None:
        self.space, self._averages, self._names = space, averages, names
        self._target = space.questions[0].target
        self._offered = merged(space.pool, space.varying)
        self._terms = tuple(map(self._term, self._offered))
        averages.prepare(self._terms)
        self._blocks = Blocks(averages, self._target, None)
        self._fits: dict[Model, VaryingFit | None] = {}
        self._explored: set[Model] = set()
        self._weighted_for: list[Model] = []
        self._starts: list[Model] = []
        self._blank = space.blank.at(np.nan_to_num(space.blank.values, nan=1.0))
        self._written = written_functions(self._blank, space.variables)
        self._count = 0

    @property
    def affordable(self) -> bool:
        return self._count < MOST_FITS

    def first_fits(self, hint: Model | None) -> list[VaryingFit]:
        space = self.space
        if (unknown := np.isnan(space.blank.values)).any():
            tried = (space.blank.at(np.where(unknown, s, space.blank.values)) for s in STARTS)
            fits = _found(map(self._solved, tried))
            self._blank = min(fits, key=self._score).model if fits else self._blank
        starts = [self._blank]
        if hint and space.pool:
            known = [column for column in hint.columns if column in space.pool]
            starts.append(space.model(known, np.zeros(len(known)).tolist(), self._blank))
        self._starts = starts
        self._grow(starts)
        return _found(self._fits.values())

    def fit(self, model: Model, start: VaryingFit | None = None) -> VaryingFit | None:
        """A function that does no better than a constant becomes one, unless it was written."""
        if model not in self._fits:
            self._count += 1
            fit = self._solved(model) if self._allowed(model.columns) else None
            variations = self._variations(fit) if fit else {}
            if fit and min(variations.values(), default=math.inf) < self.space.price:
                idle = min(variations, key=variations.__getitem__)
                fit = self._with(fit, self.space.constant_in_place(model.columns, idle))
            self._fits[model] = fit
        return self._fits[model]

    def adapt(
        self, leader: VaryingFit, fits: Sequence[VaryingFit], stalled: bool
    ) -> list[VaryingFit] | None:
        """The judge's leader may owe its place to a discrepancy that other weights or several more
        terms would remove. So the fit with the best score is followed too, and sets the weights."""
        best = min(fits, key=self._score)
        if best.solution.excess > policy.UNEXPLAINED**2 * self._blocks.total:
            return None
        if not self._weighted_for:
            return self._reweighted(best)
        for fit in (best, leader):
            if fit.model not in self._explored and self.affordable:
                self._explore(fit)
                return _found(self._fits.values())
        if best.model not in self._weighted_for and len(self._weighted_for) < REWEIGHTINGS:
            return self._reweighted(best)
        return None

    def screen(self, fit: VaryingFit, columns: Sequence[Column]) -> Screen:
        design, solution = self._design(fit, columns), fit.solution
        scale = design.norms[-1] / math.sqrt(solution.variance)
        matrix = design.matrix * design.norms / design.norms[-1] * scale
        count = self._blocks.count
        return Screen(columns, matrix, [count], np.array([solution.residual / solution.variance]))

    def conclude(self, fit: VaryingFit) -> Estimate:
        solution, space = fit.solution, self.space
        fitted = [solution.fitted(index) for index in range(len(solution.terms))]
        labels = [t.carrier if isinstance(t, Varying) else t for t in solution.terms]
        labels = [t if labels.count(t) == 1 else sympy.Dummy(text(t, 4)) for t in labels]
        design = self._compressed(labels, fitted, self._blocks[solution.target])
        summands = tuple((label, 1.0) for label in labels)
        diagnosis = diagnose(design, summands, design.solve((), summands), space, False)
        if any(g < space.price + policy.PROOF_MARGIN for g in self._variations(fit).values()):
            diagnosis = replace(diagnosis, doubt="The data only hints that a term varies")
        final = conclude(solution, fit.model, list(self._written), self._names, space.price)
        errors = self._averages.features.errors
        estimate = Estimate(final.model, final.covariance, (diagnosis,), errors)
        return replace(estimate, functions=final.curves, notes=final.notes)

    def _term(self, column: Column) -> Term:
        return self.space.varying.get(column, column.expression)

    def _allowed(self, columns: Columns) -> bool:
        """No term may repeat what a function beside it stands for."""
        varying = [self.space.varying[c] for c in columns if c in self.space.varying]
        constant = {column.term for column in columns if column not in self.space.varying}
        if len(varying) > MOST_FUNCTIONS or calls(constant):
            return False
        varying += self._written.values()
        distinct = len({term[:2] for term in varying}) == len(varying)
        return distinct and not any(term.carrier in constant for term in varying)

    def _solved(self, model: Model) -> VaryingFit | None:
        if not (solution := solve(self._blocks, model, list(map(self._term, model.columns)))):
            return None
        values = [
            1.0 if isinstance(term, Varying) else solution.coefficients[own.start]
            for term, own in zip(solution.terms, solution.slices, strict=True)
        ]
        count = len(model.parameters) - len(model.columns)
        del values[count : count + len(self._written)]
        return VaryingFit(model.at(np.array(values)), solution)

    def _variations(self, fit: VaryingFit) -> dict[Column, float]:
        """The evidence that each function that was found gains over a constant."""
        found = (column for column in fit.model.columns if column in self.space.varying)
        return {column: fit.solution.variation[fit.place(column)] for column in found}

    def _score(self, fit: VaryingFit) -> float:
        """About -2 log posterior, with any discrepancy's variance refitted. Only for ranking."""
        solution, count = fit.solution, self._blocks.count
        least = policy.RESOLUTION**2 * self._blocks.total + self._blocks.noise
        doubt = 3 * math.sqrt(2 / count) * solution.noise  # three standard deviations of it
        squares = max(solution.residual - solution.noise, 0) + doubt + least
        cost = self.space.price * self.space.cost(fit.model.columns)
        return count * math.log(squares) + solution.complexity + cost

    def _with(self, fit: VaryingFit, columns: Columns) -> VaryingFit | None:
        return self.fit(self.space.model(columns, np.zeros(len(columns)).tolist(), fit.model))

    def _grow(self, starts: Sequence[Model]) -> None:
        """Add terms one at a time to the best few fits, while that pays."""
        beam = [self._pruned(fit) for fit in _found(map(self.fit, starts))]
        for _ in range(FORWARD_STEPS if beam and self.space.pool else 0):
            grown = [
                new
                for fit in beam
                for new in map(self._pruned, self._additions(fit, BRANCHES))
                if self._score(new) < self._score(fit)
            ]
            # The fits with fewest terms have furthest to go, so the best of them stays in.
            ranked = sorted(dict.fromkeys(grown), key=self._score)
            leanest = sorted(ranked, key=lambda fit: len(fit.model.columns))
            beam = list(dict.fromkeys([*leanest[:1], *ranked]))[:BEAM]

    def _additions(
        self, fit: VaryingFit, count: int, but: Column | None = None
    ) -> list[VaryingFit]:
        """The fits with one term more that forecasts favour."""
        space, own = self.space, fit.model.columns
        gains = fit.solution.forecasts(self._terms, range(len(self._terms)))
        worth = {
            columns: gain - space.price * space.cost(columns)
            for new, gain in zip(self._offered, gains, strict=True)
            if gain > space.price / 2 and new != but and new not in own
            if self._allowed(columns := space.adding(own, new))
        }
        best = sorted(worth, key=worth.__getitem__, reverse=True)[:count]
        return _found(self._with(fit, columns) for columns in best)

    def _pruned(self, fit: VaryingFit) -> VaryingFit:
        """Without the constant terms that are no longer worth their price."""
        while constant := [c for c in fit.model.columns if c in self.space.pool]:
            needs = fit.solution.needs[list(map(fit.place, constant))]
            others = tuple(c for c in fit.model.columns if c != constant[needs.argmin()])
            limit = self.space.price + policy.ERROR_MARGIN * fit.error
            if needs.min() > limit or not (smaller := self._with(fit, others)):
                break
            fit = smaller
        return fit

    def _explore(self, fit: VaryingFit) -> None:
        self._explored.add(fit.model)
        if not self.space.pool:
            return
        for larger in self._additions(fit, BRANCHES):
            self._pruned(larger)
        for column in fit.model.columns:
            others = tuple(other for other in fit.model.columns if other != column)
            if smaller := self._with(fit, others):
                for swapped in self._additions(smaller, BEAM, column):
                    self._pruned(swapped)
            if column in self.space.varying:
                self._with_constants(fit, column)

    def _with_constants(self, fit: VaryingFit, column: Column) -> None:
        """Try constant terms in place of a function: its carrier, and up to three more."""
        plain = self._with(fit, self.space.constant_in_place(fit.model.columns, column))
        places = [place for place, column in enumerate(self._offered) if column in self.space.pool]
        for _ in range(BRANCHES):
            if plain:
                gains = plain.solution.forecasts(self._terms, places)
                self._pruned(plain)
                best = self._offered[places[int(np.argmax(gains))]]
                plain = self._with(fit, merged(plain.model.columns, [best]))
        if plain:
            self._pruned(plain)

    def _reweighted(self, fit: VaryingFit) -> list[VaryingFit]:
        """Whiten the rows for this fit. All others must then be made again."""
        self._weighted_for.append(fit.model)
        if self._averages.features.row_errors == "whitened":
            blocks, fits = self._blocks, self._fits
            self._blocks, self._fits = Blocks(self._averages, self._target, self._guess(fit)), {}
            self._explored = set()
            self._grow([fit.model, *self._starts])
            if not _found(self._fits.values()):
                self._blocks, self._fits = blocks, fits
        return _found(self._fits.values())

    def _guess(self, fit: VaryingFit) -> Equation:
        solution = fit.solution
        terms = [self._target - sympy.sympify(solution.target)]
        for index, term in enumerate(solution.terms):
            if isinstance(term, Varying):
                table = solution.table(index)
                terms += term.times(table, table.diff(symbol(term.argument)))
            else:
                factor = float(solution.coefficients[solution.slices[index].start])
                terms.append(sympy.expand_mul(factor * self._averages.tamed(term)))
        return Equation(self._target, (sympy.Add(*terms),), (1.0,))

    def _design(self, fit: VaryingFit, columns: Sequence[Column]) -> Design:
        """The columns, with the fit's functions as they stand. Other calls give zeros."""
        solution, own = fit.solution, fit.model.columns
        self._blocks.load(c.expression for c in columns if not calls([c.expression]))
        blocks = [
            solution.fitted(fit.place(column))
            if column in own and column in self.space.varying
            else self._blocks[sympy.S.Zero if calls([column.expression]) else column.expression]
            for column in columns
        ]
        written = map(solution.fitted, range(len(solution.terms) - len(own)))
        layers = zip(self._blocks[solution.target], *written, strict=True)
        target = Block(*(whole - sum(parts) for whole, *parts in layers))
        return self._compressed([column.expression for column in columns], blocks, target)

    def _compressed(
        self, terms: Sequence[sympy.Expr], blocks: Sequence[Block], target: Block
    ) -> Design:
        values, error, noise = map(np.hstack, zip(*blocks, target, strict=True))
        draws = noise.reshape(-1, *values.shape) * math.sqrt(len(noise) / len(values))
        rows = Rows(values, self._averages.places, draws, error[None])
        kind = self._averages.features.row_errors
        return Design(compress(self._target, tuple(terms), [rows], kind))


def _found(fits: Iterable[VaryingFit | None]) -> list[VaryingFit]:
    return [fit for fit in dict.fromkeys(fits) if fit]

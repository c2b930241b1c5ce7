"""The search for the best model: screen all others at the leader, and fit the promising ones."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from typing import Generic, NamedTuple

import numpy as np

from eqdiscover import policy
from eqdiscover.fit.base import Estimator, FitT
from eqdiscover.fit.screen import Screen
from eqdiscover.fit.space import Columns, merged, with_slopes
from eqdiscover.judge.rounding import roundings
from eqdiscover.judge.selection import Selection
from eqdiscover.model.model import Column, Model
from eqdiscover.progress import Advance

ROUNDS = 40
GROWTH = 3  # the terms that an equation may gain from one linearisation
SHORTLIST = 4  # of each size
CHEAPEST = 6


class Trial(NamedTuple):
    """One equation's terms, and the change in -2 log posterior that the screen forecasts.

    `score` is for a discrepancy that stays, and `at_best` for one that the terms leave as noise.
    """

    equation: int
    columns: Columns
    score: float = 0.0
    at_best: float = 0.0


class Search(Generic[FitT]):
    """`fits` holds the best fit of each model that may be chosen, and `leader` is the choice."""

    def __init__(self, estimator: Estimator[FitT], hint: Model | None, advance: Advance) -> None:
        self.estimator, self.space, self.advance = estimator, estimator.space, advance
        self.selection: Selection[FitT] = Selection(self.space)
        self.fits: dict[Model, FitT] = {}
        self._tried: set[tuple[Model, tuple[str, ...]]] = set()
        self._restart(estimator.first_fits(hint))

    def run(self) -> None:
        stalled = False
        for _ in range(ROUNDS):
            adapted = self.estimator.adapt(self.leader, list(self.fits.values()), stalled)
            if adapted:
                self._restart(adapted)
            elif stalled:
                return
            # Terms from outside the library are many, and get their turn after those inside it.
            stalled = not (self._improve(wide=False) or self._improve(wide=True))

    def _restart(self, fits: Sequence[FitT]) -> None:
        if not set(self.fits.values()) <= set(fits):
            self._tried = set()
        self.fits = {}
        for fit in fits:
            self._keep(fit)
        if fits:
            self.leader = self.selection.choose(self.fits.values())

    def _keep(self, fit: FitT) -> None:
        known, counts = self.fits.get(fit.model), Counter(c.equation for c in fit.model.columns)
        allowed = all(count <= self.space.most_terms(e) for e, count in counts.items())
        if (allowed or not self.space.pool) and (known is None or fit.gain(known) > 0):
            self.fits[fit.model] = fit

    def _improve(self, *, wide: bool) -> bool:
        """Try the models that a screen at the leader favours. True if another screen is due."""
        start, estimator, space = self.leader, self.estimator, self.space
        self._pool = space.pool if wide else tuple(filter(space.in_library, space.pool))
        self._families = space.families if wide else ()
        formulas = [c for candidates in space.candidates for columns in candidates for c in columns]
        if not (space.families or any(c.constants for c in formulas) if wide else self._pool):
            return False
        shared = (_shared(start.model, equation) for equation in range(len(space.questions)))
        columns = merged(space.library, self._pool, self._families, formulas, *shared)
        screen = screen_at(estimator, start, columns)
        costly = 0
        for columns in self._promising(screen):
            if costly >= estimator.trials or not estimator.affordable:
                break
            free = estimator.exact and not (
                space.blank.parameters or any(c.constants for c in columns)
            )
            if self._try(started(estimator, screen, start, columns, free), start) and not free:
                costly += 1
                if costly % estimator.batch == 0 and self._new_leader(start):
                    return True
        final = estimator.exact and not self._families and not space.blank.parameters
        return self._new_leader(start) and not (final and self.leader.model.linear)

    def _new_leader(self, old: FitT) -> bool:
        self.leader = self.selection.choose(self.fits.values())
        return self.leader is not old

    def _try(self, model: Model, start: FitT) -> bool:
        """Fit a model, unless it has been tried from about the same constants."""
        constants = tuple(f"{value:.1g}" for c in model.columns for value in c.constants)
        if (model, constants) in self._tried or (model in self.fits and not constants):
            return False
        self._tried.add((model, constants))
        if (fit := self.estimator.fit(model, start)) and fit.model.real:
            self._keep(fit)
            self._round(fit)
        self.advance()
        return True

    def _round(self, fit: FitT) -> None:
        """Round the constants of a fit that would then be a match for the leader."""
        if fit.model.linear:
            return
        leader, selection = self.leader, self.selection
        saved = selection.cost(leader.model) - len(fit.model.columns)
        if leader.gain(fit) > max(saved, 0) * self.space.price + selection.tie(leader):
            return
        for model in roundings(self.space, fit):
            rounded = self.fits.get(model) or self.estimator.fit(model, fit)
            if rounded and rounded.model.real and not selection.beats(fit, rounded):
                self._keep(rounded)
                self._round(rounded)
                return

    def _promising(self, screen: Screen) -> Iterator[Columns]:
        """Whole models: the best change in every equation at once, and then each change alone."""
        model = self.leader.model
        equations = [e for e, q in enumerate(self.space.questions) if not q.known_form]
        trials = {e: sorted(self._trials(screen, e), key=lambda t: t.score) for e in equations}
        best = [own[0] for own in trials.values() if own and own[0].score < 0]
        if len(best) > 1:
            yield replaced(model, best)
        # Equations that share an error model may gain only together.
        for size in range(1, GROWTH + 1) if len(trials) > 1 and self.estimator.spare else ():
            alike = [[t for t in own if len(t.columns) == size][:1] for own in trials.values()]
            yield replaced(model, [trial for own in alike for trial in own])
        for trial in sorted((t for own in trials.values() for t in own), key=lambda t: t.score):
            # A screen overstates what a dropped term loses, as it cannot refit the error model.
            own = model.columns_of(trial.equation)
            smaller = len(trial.columns) <= len(own)
            hope = 2 * self.space.price if smaller else policy.HINT_MARGIN
            # It also errs in a term whose constants are not yet fitted.
            unfitted = set(trial.columns) - set(own) - set(self.space.pool)
            spare = self.estimator.spare and not (self.estimator.exact and unfitted)
            as_simple = self.space.cost(trial.columns) <= self.space.cost(own) + policy.OUTSIDE_COST
            if trial.at_best < hope or spare or (unfitted and as_simple):
                yield replaced(model, [trial])

    def _trials(self, whole: Screen, equation: int) -> list[Trial]:
        model, space = self.leader.model, self.space
        own, screen = model.columns_of(equation), for_equation(whole, model, equation)
        count, noise = screen.counts[equation], screen.noise[equation]
        misfits = self._shortlist(screen, equation, space.price * noise / count)
        misfits |= self._with_families(screen, equation, list(misfits))
        for columns in [own, *space.candidates[equation]]:
            if columns is own or any(column.constants for column in columns):
                misfits[columns] = screen.misfit(with_slopes(columns))
        # The variance of what is left would be refitted, so the deviance goes as its logarithm.
        least = min(misfits.values())
        rest = noise + policy.EXACT**2 * screen.total + 1e-300
        systematic = math.log(policy.SYSTEMATIC_RATIO) * min(self.leader.excess, count)
        trials, cost = [], space.cost(model.columns)
        for columns, misfit in misfits.items():
            loss = count * math.log((misfit - least + rest) / (misfits[own] - least + rest))
            extra = space.cost(replaced(model, [Trial(equation, columns)])) - cost
            scores = loss + extra * (space.price + systematic), loss + extra * space.price
            trials.append(Trial(equation, columns, scores[0], min(scores)))
        return [trial for trial in trials if trial.columns != own]

    def _shortlist(self, screen: Screen, equation: int, negligible: float) -> dict[Columns, float]:
        """The best sets of each size, and the cheapest of those that are nearly as good."""
        space, own = self.space, self.leader.model.columns_of(equation)
        # A term with constants that another equation has may be shared.
        pool = merged(
            (column for column in self._pool if column.equation == equation),
            own,
            _shared(self.leader.model, equation),
        )
        largest = min(space.most_terms(equation), max(int(screen.counts[equation]) // 3, 1))
        if not self.estimator.exact:
            largest, negligible = min(largest, len(own) + GROWTH), -np.inf
        smaller = [own[:place] + own[place + 1 :] for place in range(len(own))]
        starts = [own, *smaller, *space.candidates[equation]]
        found: dict[Columns, float] = {}
        for best in screen.subsets(pool).best(starts, largest, 10 * SHORTLIST, negligible):
            least = min(best.values(), default=0.0)
            close = [c for c, misfit in best.items() if misfit <= 2 * least + max(negligible, 0)]
            cheapest = sorted(close, key=space.cost)[:SHORTLIST] if self.estimator.spare else []
            found |= {columns: best[columns] for columns in [*list(best)[:2], *cheapest]}
        return found

    def _with_families(
        self, screen: Screen, equation: int, bases: Sequence[Columns]
    ) -> dict[Columns, float]:
        """The best of each size among sets with one more term from a family.

        Until that term is there, the best plain sets owe their rank to mimicking it. So it is also
        tried beside parts of the leader, and beside every small set of the cheapest terms.
        """
        space, own = self.space, self.leader.model.columns_of(equation)
        families = [c for c in self._families if c.equation == equation and screen.usable(c)]
        if not families:
            return {}
        pool = [column for column in space.pool if column.equation == equation]
        cheapest = sorted(pool, key=lambda column: space.cost([column]))[:CHEAPEST]
        parts = (combinations(own, max(len(own) - fewer, 0)) for fewer in range(3))
        small = (combinations(cheapest, size) for size in range(GROWTH + 1))
        bases = [
            b
            for b in dict.fromkeys(chain(bases, *parts, *small))
            if len(b) < space.most_terms(equation)
        ]
        misfits = screen.with_one_of(families, bases, SHORTLIST)
        best: dict[tuple[int, int], dict[frozenset, Columns]] = defaultdict(dict)
        for columns in sorted(misfits, key=misfits.__getitem__):
            alike = best[len(columns), sum(len(column.constants) for column in columns)]
            if len(alike) < SHORTLIST:
                alike.setdefault(frozenset(column.term for column in columns), columns)
        return {columns: misfits[columns] for alike in best.values() for columns in alike.values()}


def screen_at(estimator: Estimator[FitT], fit: FitT, columns: Sequence[Column]) -> Screen:
    """The screen for these terms, the fit's own, and changes in the constants of any of them."""
    own = fit.model.columns
    return estimator.screen(fit, merged(with_slopes([*columns, *own]), _written_slopes(fit.model)))


def for_equation(screen: Screen, model: Model, equation: int) -> Screen:
    """The screen of one equation's terms, while all else in the model may be refitted."""
    others = [column for column in model.columns if column.equation != equation]
    return screen.given(merged(with_slopes(others), _written_slopes(model)), equation)


def replaced(model: Model, trials: Sequence[Trial]) -> Columns:
    changed = {trial.equation for trial in trials}
    kept = (column for column in model.columns if column.equation not in changed)
    return merged(kept, *(trial.columns for trial in trials))


def started(
    estimator: Estimator[FitT], screen: Screen, fit: FitT, columns: Columns, free: bool = False
) -> Model:
    """The model of these terms, with the coefficients that the screen forecasts."""
    coefficients = np.zeros(len(columns)) if free else screen.coefficients(columns)
    return estimator.space.model(columns, coefficients.tolist(), fit.model)


def _shared(model: Model, equation: int) -> Columns:
    return merged(
        column._replace(equation=equation) for column in model.columns if column.constants
    )


def _written_slopes(model: Model) -> Columns:
    return merged(*(column.slopes for column in model.written))

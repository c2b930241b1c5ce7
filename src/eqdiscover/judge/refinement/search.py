"""The search for the most probable model, on a mesh that follows the leader."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from eqdiscover.features.spline.smoothing import Smoothed, pooled_noise
from eqdiscover.judge.refinement.cells import Cells
from eqdiscover.judge.refinement.constants import retuned
from eqdiscover.judge.refinement.fitting import Fit, Fitter
from eqdiscover.judge.refinement.forecast import Forecast, joint_forecast, plain_forecast
from eqdiscover.judge.refinement.linear import State
from eqdiscover.judge.refinement.meshing import beside, on_meshes, suits, wanted_meshes
from eqdiscover.judge.refinement.space import Model, Space, merged

# Clean readings leave the fields no room to move towards an equation, so the search first takes
# them to be noisy. The last floor stands for the error of a mesh, ours or a simulation's.
FIRST_NOISE, LAST_NOISE = 1e-2, 1e-3
FIRST_SHARE, LAST_SHARE = 0.6, 0.8  # of the budget, by the end of each climb
ROUNDS = 30
OPENING_SIZES = range(1, 5)
RICH_TERMS = 24
LOW_ORDER = 2
CONTENDERS, CONTENDER_MARGIN = 3, 100.0
SMALLER_HOPE, LARGER_HOPE, RIVAL_HOPE = 30.0, 5.0, 25.0
LOOSE = 15.0
EXACT = 1e-3  # slack, over the size of the target


class Search:
    """`best` is the leader, and `tried` holds every model fitted on the leader's mesh."""

    def __init__(self, space: Space, smoothed: Sequence[Smoothed], fitter: Fitter) -> None:
        self.space, self.fit = space, fitter
        surfaces = tuple(run.joined() for run in smoothed)
        cells = tuple(Cells(surface.mesh, space.variables) for surface in surfaces)
        noise, slack = pooled_noise(smoothed), np.ones(len(space.questions))
        self._blank = State(space, (), np.zeros(0), surfaces, cells, noise, slack, FIRST_NOISE)
        self._readings = [run.readings for run in smoothed]
        self._plain = plain_forecast(self._blank)
        self._fresh: dict[Model, Fit | None] = {}
        self._graded_for: Model | None = None
        self._looseness: dict[Fit, float] = {}
        self._forecasts: dict[Fit, Forecast] = {}
        self._share = FIRST_SHARE
        self._contenders: list[Fit] = []
        self.tried: dict[Model, Fit | None] = {}
        self.best: Fit

    def run(self, candidates: Iterable[Model]) -> bool:
        """Search from the candidates, and say whether any model could be fitted at all."""
        self._open(candidates)
        self.tried = dict(self._fresh)
        if not (fits := self.ranked()):
            return False
        self.best = fits[0]
        self._climb()
        state = replace(self.best.state, least_noise=LAST_NOISE)
        sampled = sum(surface.frame.counts.sum() for surface in state.surfaces)
        if (self.best.noise < FIRST_NOISE).any() or sampled < sum(
            len(f) for run in self._readings for f in run
        ):
            self._share = LAST_SHARE
            self._adopt(on_meshes(state, wanted_meshes(state), self._readings))
            self._climb()
        return True

    def ranked(self) -> list[Fit]:
        fits = [
            found for found in self.tried.values() if found and self.space.eligible(found.model)
        ]
        return sorted(fits, key=lambda found: found.score)

    def forecast(self) -> Forecast:
        if self.best not in self._forecasts:
            self._forecasts = {self.best: joint_forecast(self.best.state)}
        return self._forecasts[self.best]

    def looseness(self) -> float:
        """How much deviance the leader gains when its equations must hold exactly."""
        best = self.best
        residual = best.state.as_slack(best.state.residuals)
        clean = (best.noise < FIRST_NOISE / 3).all()
        if best.tight or (clean and (residual < best.state.unexplained).all()):
            return 0.0
        if best not in self._looseness:
            slack = np.minimum(best.state.slack / 10, EXACT * best.state.target_sizes)
            tight = self.fit(replace(best.state, slack=slack), steps=8, hold_slack=True)
            self._looseness = {best: tight.deviance - best.deviance if tight else np.inf}
        return self._looseness[best]

    def challenge(self, model: Model) -> Fit | None:
        """Fit a model from the leader's fields."""
        if model not in self.tried:
            coefficients = self.forecast().coefficients(model)
            self._enter(replace(self.best.state, model=model, coefficients=coefficients))
        return self.tried[model]

    @property
    def _affordable(self) -> bool:
        return self.fit.within(self._share)

    def _eligible(self, found: Fit) -> bool:
        return self.space.eligible(found.model) and not found.negligible

    def _open(self, candidates: Iterable[Model]) -> None:
        """Fit the candidates, and what least squares suggests on the smoothed fields.

        Between sensors those fields are too smooth to show the true terms. A fit with many terms
        at once sharpens them, so its suggestions are tried as well. High derivatives can mimic
        almost anything there, so all this is done first without them.
        """
        space = self.space
        low = tuple(index for index in space.pool if space.order((index,)) <= LOW_ORDER)
        for model in [*candidates, *(self._plain.best(size, low) for size in OPENING_SIZES)]:
            self._start_afresh(model)
        for pool in dict.fromkeys([low, space.pool]):
            if pool and (
                rich := self.fit(self._loosened(self._plain.rich(RICH_TERMS, pool)), steps=20)
            ):
                forecast = joint_forecast(rich.state)
                for size in OPENING_SIZES:
                    self._start_afresh(forecast.best(size, pool))
                    self._start_afresh(self._plain.best(size, pool))

    def _start_afresh(self, model: Model) -> Fit | None:
        if model not in self._fresh and self.space.eligible(model):
            scores = [found.score for found in self._fresh.values() if found]
            if scores and not self._affordable:
                return None
            self._fresh[model] = self.fit(self._loosened(model), goal=min(scores, default=np.inf))
        return self._fresh.get(model)

    def _loosened(self, model: Model) -> State:
        """The model on the smoothed fields, with enough slack that they may stay as they are."""
        state = replace(self._blank, model=model, coefficients=self._plain.coefficients(model))
        return replace(state, slack=4 * state.as_slack(state.residuals))

    def _climb(self) -> None:
        for _ in range(ROUNDS):
            self._regrade()
            leader = self.best
            for move in (self._recall, self._retune, self._improve, self._escape, self._oppose):
                if self.best is leader and self.space.pool and self._affordable:
                    move()
            if self.best is leader:
                return

    def _enter(self, start: State) -> None:
        found = self.tried[start.model] = self.fit(start, goal=self.best.score)
        if found and found.score < self.best.score and self._eligible(found):
            self.best = found

    def _adopt(self, start: State) -> bool:
        """Refit the leader under new conditions, which make all earlier scores void."""
        found = self.fit(start)
        if found:
            close = [f for f in self.ranked() if f.score < self.best.score + CONTENDER_MARGIN]
            self._contenders = [
                f for f in close if not set(f.model) >= set(found.model)
            ] or self._contenders
            self.best, self.tried = found, {found.model: found}
        return found is not None

    def _regrade(self) -> None:
        for _ in range(3):
            state = self.best.state
            meshes = wanted_meshes(state)
            if self._graded_for == state.model and suits(state, meshes):
                return
            self._graded_for = state.model
            if not self._adopt(on_meshes(state, meshes)):
                return

    def _recall(self) -> None:
        """Try the best and the smallest losers from the last mesh again, from their own fields."""
        contenders = self._contenders
        smallest = sorted(contenders, key=lambda found: len(found.model))[:2]
        for found in [*smallest, *contenders[:CONTENDERS]]:
            if found.model not in self.tried:
                self._enter(beside(found.state, self.best.state))

    def _retune(self) -> None:
        """Try better and rounder constants inside the leader's evolved terms."""
        leader, known = self.best, len(self.space.columns)
        for start in retuned(leader.state):
            if start.model not in self.tried:
                self._enter(start)
            if self.best is not leader:
                break
        if len(self.space.columns) > known:
            self._plain, self._forecasts = plain_forecast(self._blank), {}

    def _improve(self) -> None:
        """Try the models that the forecast favours, until one wins about as it was forecast to."""
        leader = self.best
        seen: Counter[int] = Counter()
        for model, hope in self.forecast().hopes(leader.model).items():
            seen[len(model)] += 1
            limit = SMALLER_HOPE if len(model) <= len(leader.model) else LARGER_HOPE
            if seen[len(model)] <= 2 and hope < limit and self._affordable:
                self.challenge(model)
                if leader.score - self.best.score > max(-0.5 * hope, 0):
                    return

    def _escape(self) -> None:
        """While the leader leans on its slack, start its neighbours from the smoothed fields."""
        if self.looseness() < LOOSE:
            return
        leader, forecast = self.best, self.forecast()
        larger = sorted({merged(leader.model, [i]) for i in self.space.pool}, key=forecast.energy)
        bar = min(found.score for found in self._fresh.values() if found)
        for model in [*list(forecast.hopes(leader.model))[:6], *larger[:20]]:
            found = None if model in self._fresh else self._start_afresh(model)
            if found and found.score < bar:
                self._enter(beside(found.state, leader.state))
                if self.best is not leader:
                    return

    def _oppose(self) -> None:
        """For each of the leader's terms, fit the most promising models that do without it."""
        leader, forecast = self.best, self.forecast()
        if self.looseness() > LOOSE:
            return
        for lacking in leader.model:
            for model in forecast.substitutes(leader.model, lacking, RIVAL_HOPE):
                if self.best is leader and self._affordable:
                    self.challenge(model)

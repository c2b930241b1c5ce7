"""The leading model, and the others that were fitted under the same conditions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqdiscover.judge.refinement.fitting import Fit, Fitter
from eqdiscover.judge.refinement.forecast import Forecast, joint_forecast
from eqdiscover.judge.refinement.linear import State
from eqdiscover.judge.refinement.space import Model

LOOSE = 15.0  # in deviance
EXACT = 1e-3  # slack, over the size of the target
CLEAN = 3e-3  # noise, over the field's spread
CONTENDER_MARGIN = 100.0


class Contest:
    """`best` is the leader, and `tried` holds every model fitted on the leader's meshes.

    `contenders` came close on earlier meshes, and are more than the leader with further terms.
    """

    def __init__(self, ranked: Sequence[Fit], fit: Fitter) -> None:
        self.best, self.space, self.fit = ranked[0], ranked[0].state.space, fit
        self.tried: dict[Model, Fit | None] = {found.model: found for found in ranked}
        self.contenders: list[Fit] = []
        self._looseness: dict[Fit, float] = {}
        self._forecasts: dict[Fit, Forecast] = {}

    def ranked(self) -> list[Fit]:
        fits = [f for f in self.tried.values() if f and self.space.eligible(f.model)]
        return sorted(fits, key=lambda found: found.score)

    def forecast(self) -> Forecast:
        if self.best not in self._forecasts or not self._forecasts[self.best].current:
            self._forecasts = {self.best: joint_forecast(self.best.state)}
        return self._forecasts[self.best]

    @property
    def loose(self) -> bool:
        """Whether the leader meets the readings only by leaning on its slack."""
        return self.looseness() >= LOOSE

    def looseness(self) -> float:
        """How much deviance the leader gains when its equations must hold exactly."""
        best, state = self.best, self.best.state
        small = (state.as_slack(state.residuals) < state.unexplained).all()
        if best.tight or (small and (best.noise < CLEAN).all()):
            return 0.0
        if best not in self._looseness:
            slack = np.minimum(state.slack / 10, EXACT * state.target_sizes)
            exact = self.fit(replace(state, slack=slack), steps=8, hold_slack=True)
            self._looseness = {best: exact.deviance - best.deviance if exact else np.inf}
        return self._looseness[best]

    def challenge(self, model: Model) -> None:
        """Fit a model from the leader's fields, unless it has been tried."""
        if model not in self.tried:
            coefficients = self.forecast().coefficients(model)
            self.enter(replace(self.best.state, model=model, coefficients=coefficients))

    def enter(self, start: State) -> None:
        """Fit a state on the leader's meshes, and make it the leader if it scores better."""
        found = self.tried[start.model] = self.fit(start, goal=self.best.score)
        better = found is not None and found.score < self.best.score
        if found and better and self.space.eligible(found.model) and not found.negligible:
            self.best = found

    def move(self, start: State) -> bool:
        """Refit the leader under new conditions, which make all earlier scores void."""
        if not (found := self.fit(start)):
            return False
        close = [f for f in self.ranked() if f.score < self.best.score + CONTENDER_MARGIN]
        others = [f for f in close if not set(f.model) >= set(found.model)]
        self.contenders = others or self.contenders
        self.best, self.tried = found, {found.model: found}
        return True

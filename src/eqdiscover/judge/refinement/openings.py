"""Fits that start from the smoothed fields, and so owe nothing to any other model's fit."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from eqdiscover.features.spline.smoothing import Smoothed, pooled_noise
from eqdiscover.judge.refinement.cells import Cells
from eqdiscover.judge.refinement.fitting import Fit, Fitter
from eqdiscover.judge.refinement.forecast import joint_forecast, plain_forecast
from eqdiscover.judge.refinement.linear import State
from eqdiscover.judge.refinement.space import Model, Space

# Clean readings leave the fields no room to move towards an equation, so a search first takes
# them to be this noisy.
FIRST_NOISE = 1e-2
EXPLORING = 0.6  # of the budget
SIZES = range(1, 5)
RICH_TERMS, RICH_STEPS = 24, 20
LOW_ORDER = 2


class Openings:
    """All on the smoother's meshes, so that their scores can be compared."""

    def __init__(self, space: Space, smoothed: Sequence[Smoothed], fit: Fitter) -> None:
        self._space, self._fit = space, fit
        surfaces = tuple(run.joined() for run in smoothed)
        cells = tuple(Cells(surface.mesh, space.variables) for surface in surfaces)
        noise, slack = pooled_noise(smoothed), np.ones(len(space.questions))
        self._blank = State(space, (), np.zeros(0), surfaces, cells, noise, slack, FIRST_NOISE)
        self._plain = plain_forecast(self._blank)
        self._fits: dict[Model, Fit | None] = {}

    def ranked(self) -> list[Fit]:
        return sorted(filter(None, self._fits.values()), key=lambda found: found.score)

    def survey(self, candidates: Iterable[Model]) -> None:
        """Fit the candidates, and what least squares suggests on the smoothed fields.

        Between sensors those fields are too smooth to show the true terms. A fit with many terms
        at once sharpens them, so its suggestions are tried as well. High derivatives can mimic
        almost anything there, so all this is done first without them.
        """
        space, plain = self._space, self._plain
        low = tuple(index for index in space.pool if space.order((index,)) <= LOW_ORDER)
        for model in [*candidates, *(plain.best(size, low) for size in SIZES)]:
            self.start(model)
        for pool in filter(None, dict.fromkeys([low, space.pool])):
            rich = self._fit(self._loosened(plain.rich(RICH_TERMS, pool)), steps=RICH_STEPS)
            forecasts = [joint_forecast(rich.state), plain] if rich else [plain]
            for size, forecast in product(SIZES, forecasts):
                self.start(forecast.best(size, pool))

    def start(self, model: Model) -> Fit | None:
        """The model's fit, unless it was tried before or the budget for exploring is spent."""
        scores = [found.score for found in self.ranked()]
        affordable = not scores or self._fit.within(EXPLORING)
        if model in self._fits or not self._space.eligible(model) or not affordable:
            return None
        self._fits[model] = self._fit(self._loosened(model), goal=min(scores, default=np.inf))
        return self._fits[model]

    def _loosened(self, model: Model) -> State:
        """The model on the smoothed fields, with enough slack that they may stay as they are."""
        if not self._plain.current:
            self._plain = plain_forecast(self._blank)
        state = replace(self._blank, model=model, coefficients=self._plain.coefficients(model))
        return replace(state, slack=4 * state.as_slack(state.residuals))

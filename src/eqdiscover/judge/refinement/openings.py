"""First fits, on the smoother's meshes, from starts that owe nothing to the leader."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from eqdiscover.features.spline.smoothing import Smoothed, pooled_noise
from eqdiscover.judge.refinement.cells import Cells
from eqdiscover.judge.refinement.fitting import Fit, Fitter, reshaped
from eqdiscover.judge.refinement.forecast import joint_forecast, plain_forecast
from eqdiscover.judge.refinement.linear import State
from eqdiscover.judge.refinement.space import Model, Space

# Clean readings leave the fields no room to move towards an equation, so a search first takes
# them to be this noisy.
FIRST_NOISE = 1e-2
BOOSTING, EXPLORING = 0.45, 0.6  # of the budget
SIZES = range(1, 5)
RICH_TERMS, RICH_STEPS = 24, 20
LOW_ORDER = 2
BOOST = 3.0
PROMISING, NOTABLE = 0.1, 0.5  # slack, over the size of the target


class Openings:
    """Each model's best fit so far. All share their meshes, so their scores can be compared."""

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
        almost anything there, so all this is done first without them. If nothing comes near the
        readings, fits with many terms start again from larger coefficients.
        """
        space, plain = self._space, self._plain
        low = tuple(index for index in space.pool if space.order((index,)) <= LOW_ORDER)
        for model in [*candidates, *(plain.best(size, low) for size in SIZES)]:
            self.start(model)
        for pool in filter(None, dict.fromkeys([low, space.pool])):
            start = self._loosened(plain.rich(RICH_TERMS, pool))
            self._prune(self._fit(start, steps=RICH_STEPS), pool)
            for size in SIZES:
                self.start(plain.best(size, pool))
        for model in self._broad_models():
            if not self._fit.within(BOOSTING) or any(map(_promising, self.ranked()[:1])):
                return
            if (found := self._boosted(model)) and _promising(found, NOTABLE):
                self._prune(found, space.pool)

    def _broad_models(self) -> list[Model]:
        """The plain terms up to each order, without and with those that have no derivative."""
        space = self._space
        orders = {index: space.order((index,)) for index in space.pool}
        plain = [i for i, order in orders.items() if order < 2 or space.columns[i].term.is_Symbol]
        tops = sorted({max(order, LOW_ORDER) for order in orders.values()}, reverse=True)
        spans = [(least, top) for least in (1, 0) for top in tops] or [(0, 0)]
        pools = [tuple(i for i in plain if least <= orders[i] <= top) for least, top in spans]
        models = dict.fromkeys(self._plain.rich(RICH_TERMS, pool) for pool in pools)
        return [model for model in models if model]

    def _boosted(self, model: Model) -> Fit | None:
        """A fit that starts from right-hand sides several times the size of their targets.

        Fields that are too smooth shrink the coefficients, and small coefficients leave the fields
        smooth. Their signs and ratios survive, so a start from above often escapes that trap.
        """
        if not (shrunk := self._fit(self._loosened(model), steps=6)):
            return None
        state = shrunk.state
        pairs = zip(state.targets, state.residuals, strict=True)
        sizes = state.as_slack([target - residual for target, residual in pairs])
        factors = (BOOST * state.target_sizes / sizes)[[column.equation for column in state.terms]]
        state = replace(state, coefficients=factors * state.coefficients, slack=state.slack / 3)
        return self._fit(reshaped(state), steps=RICH_STEPS)

    def _prune(self, rich: Fit | None, pool: Model) -> None:
        """Fit the best small models that a fit with many terms suggests, from its fields."""
        if rich is None:
            return
        forecast = joint_forecast(rich.state)
        for model in dict.fromkeys(forecast.best(size, pool) for size in reversed(SIZES)):
            self._enter(replace(rich.state, model=model, coefficients=forecast.coefficients(model)))

    def start(self, model: Model) -> Fit | None:
        """The model's fit from the smoothed fields, unless it was tried before."""
        return None if model in self._fits else self._enter(self._loosened(model))

    def _enter(self, start: State) -> Fit | None:
        """Fit a state if that may add anything, and keep the better of its model's fits."""
        scores = [found.score for found in self.ranked()]
        known = self._fits.get(start.model)
        if not self._space.eligible(start.model) or (known and _promising(known)):
            return None
        if scores and not self._fit.within(EXPLORING):
            return None
        fits = filter(None, [known, self._fit(start, goal=min(scores, default=np.inf))])
        self._fits[start.model] = min(fits, key=lambda found: found.score, default=None)
        return self._fits[start.model]

    def _loosened(self, model: Model) -> State:
        """The model on the smoothed fields, with enough slack that they may stay as they are."""
        if not self._plain.current:
            self._plain = plain_forecast(self._blank)
        state = replace(self._blank, model=model, coefficients=self._plain.coefficients(model))
        return replace(state, slack=4 * state.as_slack(state.residuals))


def _promising(found: Fit, limit: float = PROMISING) -> bool:
    return bool((found.state.slack < limit * found.state.target_sizes).all())

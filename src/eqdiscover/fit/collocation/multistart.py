"""First fits, on the smoother's meshes, from starts that owe nothing to the leader."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from eqdiscover.features.spline.smoothing import Smoothed, pooled_noise
from eqdiscover.fit.collocation.cells import Cells
from eqdiscover.fit.collocation.fitting import FieldFit, Fitter, reshaped
from eqdiscover.fit.collocation.linear import State
from eqdiscover.fit.collocation.screens import joint_screen, plain_screen
from eqdiscover.fit.screen import Screen
from eqdiscover.fit.space import Columns, merged
from eqdiscover.model.model import Model

# Clean readings leave the fields no room to move towards an equation, so a search first takes
# them to be this noisy.
FIRST_NOISE = 1e-2
BOOSTING, EXPLORING = 0.45, 0.6  # of the budget
SIZES = range(1, 5)
RICH_TERMS, RICH_STEPS = 24, 20
LOW_ORDER = 2
BOOST = 3.0
PROMISING, NOTABLE = 0.1, 0.5  # process noise, over the size of the target


class MultiStart:
    """Each model's best fit so far. All share their meshes, so their scores can be compared."""

    def __init__(self, smoothed: Sequence[Smoothed], fit: Fitter, written: Model) -> None:
        self._space, self._fit, space = fit.space, fit, fit.space
        surfaces = tuple(run.joined() for run in smoothed)
        cells = tuple(Cells(surface.mesh, space.variables) for surface in surfaces)
        noise, ones = pooled_noise(smoothed), np.ones(len(space.questions))
        blank = space.model((), (), written)
        self._blank = State(space.variables, blank, surfaces, cells, noise, ones, FIRST_NOISE)
        self._plain = plain_screen(self._blank, merged(space.fixed, space.pool))
        self._fits: dict[Model, FieldFit | None] = {}

    def ranked(self) -> list[FieldFit]:
        return sorted(filter(None, self._fits.values()), key=self._fit.score)

    def survey(self, candidates: Iterable[Columns]) -> None:
        """Fit the candidates, and what least squares suggests on the smoothed fields.

        Between sensors those fields are too smooth to show the true terms. A fit with many terms
        at once sharpens them, so its suggestions are tried as well. High derivatives can mimic
        almost anything there, so all this is done first without them. If nothing comes near the
        readings, fits with many terms start again from larger coefficients.
        """
        space, plain = self._space, self._plain
        low = tuple(c for c in space.pool if space.variables.order(c.term) <= LOW_ORDER)
        for columns in [*candidates, *(self._best(plain, size, low) for size in SIZES)]:
            self.start(columns)
        for pool in filter(None, dict.fromkeys([low, space.pool])):
            self._prune(self._fit(self._loosened(self._rich(pool)), steps=RICH_STEPS), pool)
            for size in SIZES:
                self.start(self._best(plain, size, pool))
        for columns in self._broad_models():
            if not self._fit.within(BOOSTING) or any(
                f.within(PROMISING) for f in self.ranked()[:1]
            ):
                return
            if (found := self._boosted(columns)) and found.within(NOTABLE):
                self._prune(found, space.pool)

    def start(self, columns: Columns) -> FieldFit | None:
        """The fit of these terms from the smoothed fields, unless it was tried before."""
        state = self._loosened(columns)
        return None if state.model in self._fits else self._enter(state)

    def _best(self, screen: Screen, size: int, pool: Columns) -> Columns:
        """The best model with up to `size` terms in each equation."""
        chosen = self._space.fixed
        for equation in sorted({column.equation for column in pool}):
            own = screen.given(chosen, equation)
            subsets = own.subsets([column for column in pool if column.equation == equation])
            sizes = subsets.best([], min(size, self._space.most_terms(equation)), 1)
            chosen += next(columns for best in reversed(sizes) for columns in best)
        return chosen

    def _rich(self, pool: Columns) -> Columns:
        """Many terms of the pool in each equation: the cheapest, and the most promising."""
        usable = sorted(filter(self._plain.usable, pool), key=lambda c: self._space.cost([c]))
        equations = range(len(self._space.questions))
        cheapest = ([c for c in usable if c.equation == e][:RICH_TERMS] for e in equations)
        return merged(self._best(self._plain, max(SIZES), pool), *cheapest)

    def _broad_models(self) -> list[Columns]:
        """The plain terms up to each order, without and with those that have no derivative."""
        orders = {column: self._space.variables.order(column.term) for column in self._space.pool}
        plain = [column for column, order in orders.items() if order < 2 or column.term.is_Symbol]
        tops = sorted({max(order, LOW_ORDER) for order in orders.values()}, reverse=True)
        spans = [(least, top) for least in (1, 0) for top in tops] or [(0, 0)]
        pools = [tuple(c for c in plain if least <= orders[c] <= top) for least, top in spans]
        return [columns for columns in dict.fromkeys(map(self._rich, pools)) if columns]

    def _boosted(self, columns: Columns) -> FieldFit | None:
        """A fit that starts from right-hand sides several times the size of their targets.

        Fields that are too smooth shrink the coefficients, and small coefficients leave the fields
        smooth. Their signs and ratios survive, so a start from above often escapes that trap.
        """
        if not (shrunk := self._fit(self._loosened(columns), steps=6)):
            return None
        state, model = shrunk.state, shrunk.model
        pairs = zip(state.targets, state.residuals, strict=True)
        sizes = state.as_process_noise([target - residual for target, residual in pairs])
        factors = (BOOST * state.target_sizes / sizes)[[c.equation for c in model.columns]]
        model = model.with_columns(model.columns, factors * model.coefficients)
        state = replace(state, model=model, process_noise=state.process_noise / 3)
        return self._fit(reshaped(state), steps=RICH_STEPS)

    def _prune(self, rich: FieldFit | None, pool: Columns) -> None:
        """Fit the best small models that a fit with many terms suggests, from its fields."""
        if rich is None:
            return
        screen = joint_screen(rich.state, self._plain.columns)
        for columns in dict.fromkeys(self._best(screen, size, pool) for size in reversed(SIZES)):
            model = self._space.model(columns, screen.coefficients(columns), rich.model)
            self._enter(replace(rich.state, model=model))

    def _enter(self, start: State) -> FieldFit | None:
        """Fit a state if that may add anything, and keep the better of its model's fits."""
        scores, known = list(map(self._fit.score, self.ranked())), self._fits.get(start.model)
        if (known and known.within(PROMISING)) or (scores and not self._fit.within(EXPLORING)):
            return None
        fits = filter(None, [known, self._fit(start, goal=min(scores, default=np.inf))])
        self._fits[start.model] = min(fits, key=self._fit.score, default=None)
        return self._fits[start.model]

    def _loosened(self, columns: Columns) -> State:
        """The terms on the smoothed fields, with enough process noise to leave those alone."""
        known = set(columns) <= set(self._plain.columns)
        screen = self._plain if known else plain_screen(self._blank, columns)
        model = self._space.model(columns, screen.coefficients(columns), self._blank.model)
        state = replace(self._blank, model=model)
        return replace(state, process_noise=4 * state.as_process_noise(state.residuals))

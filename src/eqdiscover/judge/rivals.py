"""Rivals: equations that fit as well as the chosen one, lack a term of it and need their own."""

import math
from collections.abc import Callable, Iterator, Sequence

from eqdiscover.judge.design import Design, Fit
from eqdiscover.judge.search import Subset, SubsetSearch
from eqdiscover.judge.selection import ERROR_MARGIN, EXACT, NUMERICAL_FLOOR, Selector
from eqdiscover.model.equation import Equation

MOST_RIVALS = 5
RIVAL_EXTRA_TERMS = 2
RIVAL_MARGIN = 7.0  # in chi-squared: odds of about 1 in 30
SURFACE_ERROR = 0.03
NOMINEES_PER_SIZE = 16
NOISIER = 1.5
RETRIALS = 4


class Rivalry:
    """The search for rivals of one choice.

    A rival is excused its own numerical error only up to a limit, or any wild fit would be one.
    """

    def __init__(self, selector: Selector, chosen: Fit, scattered: bool) -> None:
        self._selector, self._design, self._chosen = selector, selector.design, chosen
        self._excused = SURFACE_ERROR if scattered else NUMERICAL_FLOOR
        self._largest = min(len(chosen.subset) + RIVAL_EXTRA_TERMS, selector.largest)

    def matches(self, other: Fit) -> bool:
        """Whether another fit is as good as the chosen one, within their errors."""
        chosen = self._chosen
        extra = max(len(other.subset) - len(chosen.subset), 0)
        error = max(chosen.error, min(other.error, self._excused))
        if self._design.regression.row_errors == "propagated":
            error += min(max(other.noise - chosen.noise, 0), self._excused)
        chance = RIVAL_MARGIN * (1 - extra / RIVAL_EXTRA_TERMS) * chosen.variance
        margin = chance + chosen.excess + ERROR_MARGIN * error + EXACT
        return other.misfit <= chosen.misfit + margin

    def rivals(self, pool: Sequence[int]) -> list[Fit]:
        chosen = self._chosen
        slack = RIVAL_MARGIN * chosen.variance + chosen.excess
        limit = chosen.misfit + slack + 2 * ERROR_MARGIN * (chosen.error + self._excused)
        nominees = self._nominees(self._design, pool, lambda fit: fit.misfit <= limit)
        found = {
            self._pruned(fit, self._design, self.matches) for fit in nominees if self.matches(fit)
        }
        return [self._design.fit(subset) for subset in self._simplest(found)[:MOST_RIVALS]]

    def noisier_rivals(
        self, pool: Sequence[int], plain: Design, weighted_for: Callable[[Equation], Design]
    ) -> list[Equation]:
        """Rivals that amplify the noise in other ways, and so need row weights of their own.

        `plain` has weights that favour no equation, and nominates them.
        """
        chosen = plain.fit(self._chosen.subset)

        def plausible(fit: Fit) -> bool:
            return fit.misfit <= _noise_in_misfit(plain, fit) + chosen.excess + chosen.error

        nominees = {
            self._pruned(fit, plain, plausible) for fit in self._nominees(plain, pool, plausible)
        }
        noisier = {s for s in nominees if self._design.fit(s).noise > NOISIER * self._chosen.noise}
        found = []
        for subset in self._simplest(noisier)[:RETRIALS]:
            design = weighted_for(plain.equation(plain.fit(subset)))
            if design.explained_by_chance(fit := design.fit(subset)):
                found.append(design.equation(fit))
        return found

    def _nominees(
        self, design: Design, pool: Sequence[int], hopeful: Callable[[Fit], bool]
    ) -> Iterator[Fit]:
        """For each chosen term, the best fits without it, for as long as they are hopeful."""
        for lacking in self._chosen.subset:
            others = tuple(index for index in pool if index != lacking)
            if not hopeful(design.fit(others)):
                continue
            search = SubsetSearch(design.matrix, others)
            search.add([tuple(index for index in self._chosen.subset if index != lacking)])
            search.eliminate(self._largest)
            for size in range(search.explore(self._largest, -math.inf) + 1):
                for subset in search.best(size, NOMINEES_PER_SIZE):
                    if not hopeful(fit := design.fit(subset)):
                        break
                    yield fit

    def _pruned(self, fit: Fit, design: Design, acceptable: Callable[[Fit], bool]) -> Subset:
        """The subset without the terms that it does not need."""
        for index in sorted(fit.subset, key=lambda index: -self._selector.cost((index,))):
            smaller = design.fit(tuple(other for other in fit.subset if other != index))
            if acceptable(smaller):
                return self._pruned(smaller, design, acceptable)
        return fit.subset

    def _simplest(self, subsets: set[Subset]) -> list[Subset]:
        return sorted(subsets, key=lambda subset: (self._selector.cost(subset), subset))


def _noise_in_misfit(design: Design, fit: Fit) -> float:
    """A generous bound on what noise adds to a true equation's misfit, if rows are correlated."""
    return fit.noise * min(1.0, 10 * len(design.matrix) / design.regression.count)

"""Choosing among subsets of terms, and finding the rivals of the choice."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from eqdiscover.judge.design import ROUNDING, Design, Fit
from eqdiscover.judge.search import Subset, SubsetSearch

MOST_TERMS = 30
SHORTLIST = 4
MOST_RIVALS = 5
RIVAL_EXTRA_TERMS = 2
RIVAL_MARGIN = 7.0  # in chi-squared: odds of about 1 in 30
SYSTEMATIC_RATIO = 3.0  # a term must cut a misfit that is not noise by this factor
ERROR_MARGIN = 4.0
WORTHWHILE_SHARE = 0.15  # of all that the terms can explain
NUMERICAL_FLOOR = 1e-3**2  # the error of a simulation that made the data
SURFACE_ERROR = 0.03
DECISIVE_RATIO = 30.0**2
EXACT = 1e-6**2


class Selector:
    """Weighs misfit against cost. `costs` has one entry per term: about 1 for a plain one."""

    def __init__(
        self, design: Design, costs: Sequence[float], max_terms: int | None, scattered: bool
    ) -> None:
        # A rival is excused its own numerical error only up to here, or any wild fit would be one.
        self._excused = SURFACE_ERROR if scattered else NUMERICAL_FLOOR
        self.design, self._costs = design, costs
        self._largest = min(max_terms or MOST_TERMS, max(design.regression.count // 3, 1))
        # Noise alone gives one of the terms this much chi-squared in about one run of 500.
        self.price = 2 * math.log(len(costs) + 4) + 9
        self._explainable = float(np.square(design.matrix[:, -1]).sum())
        self.floor = EXACT if design.regression.error_model == "unknown" else NUMERICAL_FLOOR

    def cost(self, subset: Subset) -> float:
        return sum(self._costs[index] for index in subset)

    def shortlist(self, starts: Iterable[Subset], pool: Sequence[int]) -> list[Subset]:
        """The leading subsets of each size, reached by adding, dropping and swapping terms."""
        search = SubsetSearch(self.design.matrix, pool)
        search.add(start for start in starts if len(start) <= self._largest)
        search.eliminate(self._largest)
        everything = self.design.fit(tuple(pool))
        negligible = self.price * everything.variance + EXACT
        reached = search.explore(self._largest, negligible)
        leaders = []
        for size in range(reached + 1):
            best = search.best(size, 10 * SHORTLIST)
            close = [s for s in best if search.misfit(s) <= 2 * search.misfit(best[0]) + negligible]
            leaders += [*close[:2], *sorted(close, key=self.cost)[:SHORTLIST]]
        return list(dict.fromkeys(leaders))

    def choose(self, subsets: Iterable[Subset]) -> Fit:
        """The cheapest subset that no dearer one beats by more than its price."""
        allowed = [subset for subset in subsets if len(subset) <= self._largest] or [()]
        fits = [self.design.fit(subset) for subset in sorted(allowed, key=self.cost)]
        return next(fit for fit in fits if not any(self.beats(other, fit) for other in fits))

    def beats(self, dearer: Fit, cheaper: Fit) -> bool:
        """Whether the dearer fit gains more than noise, numerical error and chance would give."""
        gain = cheaper.misfit - dearer.misfit
        extra = self.cost(dearer.subset) - self.cost(cheaper.subset)
        if gain <= EXACT or extra < -1e-9:
            return False
        systematic = (SYSTEMATIC_RATIO**extra - 1) * dearer.excess
        systematic += min(extra, 1) * ERROR_MARGIN * dearer.error
        # Where little can be explained, a term need only explain a fair share of that little.
        systematic = min(systematic, extra * WORTHWHILE_SHARE * self._explainable)
        if cheaper.residual < DECISIVE_RATIO * dearer.residual:
            systematic += min(extra, 1) * self.floor
        return gain > extra * self.price * dearer.variance + systematic

    def matches(self, other: Fit, chosen: Fit) -> bool:
        """Whether another fit is as good as the chosen one, within their errors."""
        extra = max(len(other.subset) - len(chosen.subset), 0)
        noisier = np.clip(other.noise / chosen.noise, 1, 10) if chosen.noise else 1
        error = max(chosen.error, min(other.error, self._excused))
        margin = (RIVAL_MARGIN - 2 * extra) * chosen.variance + chosen.excess + ERROR_MARGIN * error
        return other.misfit <= noisier * chosen.misfit + margin + EXACT + ROUNDING

    def rivals(self, chosen: Fit, pool: Sequence[int]) -> list[Fit]:
        """Fits as good as the chosen one that lack one of its terms and need each of their own."""
        largest = min(len(chosen.subset) + RIVAL_EXTRA_TERMS, self._largest)
        found: dict[Subset, Fit] = {}
        for lacking in chosen.subset:
            others = [index for index in pool if index != lacking]
            if not self._could_match(others, chosen):
                continue
            search = SubsetSearch(self.design.matrix, others)
            search.add([tuple(index for index in chosen.subset if index != lacking)])
            search.eliminate(largest)
            for size in range(search.explore(largest, -math.inf) + 1):
                for subset in search.best(size, 4 * SHORTLIST):
                    if not self._could_match(subset, chosen, search):
                        break
                    if self.matches(self.design.fit(subset), chosen):
                        lean = self._pruned(subset, chosen)
                        found[lean] = self.design.fit(lean)
        return sorted(found.values(), key=lambda fit: self.cost(fit.subset))[:MOST_RIVALS]

    def _could_match(
        self, subset: Sequence[int], chosen: Fit, search: SubsetSearch | None = None
    ) -> bool:
        misfit = search.misfit(tuple(subset)) if search else self.design.fit(tuple(subset)).misfit
        slack = RIVAL_MARGIN * chosen.variance + chosen.excess
        return misfit <= 10 * chosen.misfit + slack + ERROR_MARGIN * (chosen.error + self._excused)

    def _pruned(self, subset: Subset, chosen: Fit) -> Subset:
        for index in sorted(subset, key=lambda index: -self._costs[index]):
            smaller = tuple(other for other in subset if other != index)
            if self.matches(self.design.fit(smaller), chosen):
                return self._pruned(smaller, chosen)
        return subset

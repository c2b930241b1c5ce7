"""Choosing among subsets of terms."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from eqdiscover.judge.design import Design, Fit
from eqdiscover.judge.search import Subset, SubsetSearch

MOST_TERMS = 30
SHORTLIST = 4
SYSTEMATIC_RATIO = 3.0  # a term must cut a misfit that is not noise by this factor
ERROR_MARGIN = 4.0
WORTHWHILE_SHARE = 0.15  # of all that the terms can explain
NUMERICAL_FLOOR = 1e-3**2  # the error of a simulation that made the data
DECISIVE_RATIO = 10.0**2  # one term that cuts the residual by this much is no such error
MOST_AMPLIFICATION = 100.0
EXACT = 1e-6**2


class Selector:
    """Weighs misfit against cost. `costs` has one entry per term: about 1 for a plain one."""

    def __init__(self, design: Design, costs: Sequence[float], max_terms: int | None) -> None:
        self.design, self._costs = design, costs
        self.largest = min(max_terms or MOST_TERMS, max(design.regression.count // 3, 1))
        # Noise alone gives one of the terms this much chi-squared in about one run of 500.
        self.price = 2 * math.log(len(costs) + 4) + 9
        self._explainable = float(np.square(design.matrix[:, -1]).sum())
        self._noise_known = design.regression.row_errors != "unknown"

    def cost(self, subset: Subset) -> float:
        return sum(self._costs[index] for index in subset)

    def shortlist(self, starts: Iterable[Subset], pool: Sequence[int]) -> list[Subset]:
        """The leading subsets of each size, reached by adding, dropping and swapping terms."""
        search = SubsetSearch(self.design.matrix, pool)
        search.add(start for start in starts if len(start) <= self.largest)
        search.eliminate(self.largest)
        everything = self.design.fit(tuple(pool))
        negligible = self.price * everything.variance + EXACT
        reached = search.explore(self.largest, negligible)
        leaders = []
        for size in range(reached + 1):
            best = search.best(size, 10 * SHORTLIST)
            close = [s for s in best if search.misfit(s) <= 2 * search.misfit(best[0]) + negligible]
            leaders += [*close[:2], *sorted(close, key=self.cost)[:SHORTLIST]]
        return list(dict.fromkeys(leaders))

    def choose(self, subsets: Iterable[Subset]) -> Fit:
        """The cheapest subset that no dearer one beats by more than its price."""
        nothing = self.design.fit(())
        if self._noise_known and not nothing.excess:  # the target is itself only noise
            return nothing
        allowed = [subset for subset in subsets if len(subset) <= self.largest] or [()]
        fits = [self.design.fit(subset) for subset in sorted(allowed, key=self.cost)]
        return next(fit for fit in fits if not any(self.beats(other, fit) for other in fits))

    def beats(self, dearer: Fit, cheaper: Fit) -> bool:
        """Whether the dearer fit gains more than noise, numerical error and chance would give."""
        # A fit that amplifies the noise more has a larger misfit for that reason alone.
        noisier = max(cheaper.noise / dearer.noise, 1) if dearer.noise and self._noise_known else 1
        gain = cheaper.misfit - min(noisier, MOST_AMPLIFICATION) * dearer.misfit
        extra = self.cost(dearer.subset) - self.cost(cheaper.subset)
        if gain <= EXACT or extra < -1e-9:
            return False
        systematic = (SYSTEMATIC_RATIO**extra - 1) * dearer.excess
        systematic += min(extra, 1) * ERROR_MARGIN * dearer.error
        # Where little can be explained, a term need only explain a fair share of that little.
        systematic = min(systematic, extra * WORTHWHILE_SHARE * self._explainable)
        decisive = cheaper.residual > DECISIVE_RATIO * dearer.residual
        if self._noise_known:
            lone_term = decisive and len(dearer.subset) <= len(cheaper.subset) + 1
            # Terms that leave a misfit of their own only mop up the tail of a series.
            mopping = dearer.excess > 10 * (dearer.noise + dearer.error)
            floor = NUMERICAL_FLOOR * (0.01 if lone_term else 9 if mopping else 1)
            systematic += min(extra, 1) * floor
        return gain > extra * self.price * dearer.variance + systematic

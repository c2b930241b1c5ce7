"""The choice among fits: from the cheapest up, each dearer one must beat the best by its price."""

from collections.abc import Iterable
from functools import reduce
from typing import Generic

from eqdiscover import policy
from eqdiscover.fit.base import FitT
from eqdiscover.fit.space import Space
from eqdiscover.model.model import Model


class Selection(Generic[FitT]):
    """Weighs misfit against cost. `empty` is the fit with no terms, if one compares."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.empty: FitT | None = None
        self._costs: dict[Model, float] = {}

    def cost(self, model: Model) -> float:
        if model not in self._costs:
            self._costs[model] = self.space.cost(model.columns)
        return self._costs[model]

    def choose(self, fits: Iterable[FitT]) -> FitT:
        ranked = sorted(fits, key=lambda fit: self.cost(fit.model))
        self.empty = None if ranked[0].model.columns else ranked[0]
        return reduce(lambda best, fit: fit if self.beats(fit, best) else best, ranked)

    def beats(self, dearer: FitT, cheaper: FitT) -> bool:
        extra = self.cost(dearer.model) - self.cost(cheaper.model)
        if dearer is cheaper or extra < -1e-9:
            return False
        # Among fits that the data cannot tell apart, the cheaper comes first.
        price = max(extra * self.space.price, policy.TIE_MARGIN * (extra > 1e-9))
        return dearer.gain(cheaper) > price + self.allowance(dearer, extra)

    def allowance(self, fit: FitT, terms: float) -> float:
        """What so many terms could gain by fitting a discrepancy or a numerical error."""
        ratio = policy.SYSTEMATIC_RATIO**terms - 1
        return self._capped(
            fit, terms, ratio * fit.excess + min(terms, 1) * policy.ERROR_MARGIN * fit.error
        )

    def tie(self, chosen: FitT, extra_terms: float = 0, extra_cost: float = 0) -> float:
        """The most that a rival may lose. A discrepancy widens that as it does a price."""
        margin = policy.RIVAL_MARGIN * (1 - max(extra_terms, 0) / policy.RIVAL_EXTRA_TERMS)
        margin -= self.space.price * max(extra_cost, 0)
        discrepancy = self._capped(chosen, 1, (policy.SYSTEMATIC_RATIO - 1) * chosen.excess)
        return margin * (1 + discrepancy / self.space.price) + policy.ERROR_MARGIN * chosen.error

    def _capped(self, fit: FitT, terms: float, allowance: float) -> float:
        if allowance and self.empty is not None:
            return min(allowance, terms * policy.WORTHWHILE_SHARE * max(fit.gain(self.empty), 0))
        return allowance

"""Other equations that the readings fit as closely as the chosen one.

The evidence charges an equation of higher order for its extra boundary values. That is right when
choosing, but a rival only has to fit, so rivals are judged by the noise that they leave.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from eqdiscover.judge.refinement.fitting import Fit
from eqdiscover.judge.refinement.forecast import plain_forecast
from eqdiscover.judge.refinement.posedness import ill_posed
from eqdiscover.judge.refinement.search import EFFORT, Search
from eqdiscover.judge.refinement.space import Model
from eqdiscover.judge.selection import MOST_RIVALS, RIVAL_EXTRA_TERMS, RIVAL_MARGIN

NEEDED = 2.5  # standard deviations from zero
SLACK_ALLOWANCE = 2.0
STEPS = 10


def find_rivals(search: Search) -> list[Fit]:
    """Rivals of the leader, the simplest first."""
    best, space = search.best, search.space
    fits = [found for found in search.tried.values() if found and _competes(found, best)]
    plain = plain_forecast(best.state)
    # On the leader's own fields, least squares shows terms that merely restate its terms.
    restated = (
        m for lacking in best.model for m in plain.substitutes(best.model, lacking, 0.02, 1)
    )
    near = [found.model for found in search.ranked()[:6] if found.score < best.score + 60]
    for model in dict.fromkeys([*near, *restated]):
        known = any(set(found.model) <= set(model) for found in fits)
        if not known and not set(best.model) <= set(model) and search.fit.effort < 1.3 * EFFORT:
            start = replace(best.state, model=model, coefficients=plain.coefficients(model))
            found = search.fit(start, goal=best.score + 60, steps=STEPS, hold_slack=True)
            fits += [found] if found and _competes(found, best) else []
    lean = [found for found in fits if not _holds_any(found.model, (other.model for other in fits))]
    return sorted(lean, key=lambda found: space.cost(found.model))[:MOST_RIVALS]


def _holds_any(model: Model, others: Iterable[Model]) -> bool:
    return any(set(other) < set(model) for other in others)


def _competes(found: Fit, best: Fit) -> bool:
    extra = len(found.model) - len(best.model)
    if (
        set(best.model) <= set(found.model)
        or extra > RIVAL_EXTRA_TERMS
        or not found.state.space.allows(found.model)
    ):
        return False
    if (np.abs(found.state.coefficients) < NEEDED * found.stds).any():
        return False
    margin = RIVAL_MARGIN - 2 * max(extra, 0)
    if found.misfit < best.misfit + margin:
        return True
    if (found.state.slack > SLACK_ALLOWANCE * best.state.slack).any() or ill_posed(found.state):
        return False
    counts = sum(surface.frame.counts for surface in best.state.surfaces)
    return float(counts @ ((found.noise**2 - best.noise**2) / best.state.noise**2)) < margin

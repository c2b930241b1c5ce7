"""Other equations that the readings fit as closely as the chosen one.

The evidence charges an equation of higher order for its extra boundary values. That is right when
choosing, but a rival only has to fit, so rivals are judged by the noise that they leave.
"""

from dataclasses import replace

import numpy as np

from eqdiscover.judge.refinement.contest import Contest
from eqdiscover.judge.refinement.fitting import Fit
from eqdiscover.judge.refinement.forecast import Forecast, plain_forecast
from eqdiscover.judge.refinement.posedness import ill_posed
from eqdiscover.judge.refinement.space import Model
from eqdiscover.judge.rivals import MOST_RIVALS, RIVAL_EXTRA_TERMS, RIVAL_MARGIN

NEEDED = 2.5  # standard deviations from zero
NEAR = 60.0  # in deviance
RESTATED = 0.02  # of the target's energy
CANCELLED = 0.05
STEPS = 10


def simplest_and_rivals(contest: Contest) -> list[Fit]:
    """Make the simplest of the leader and its rivals the leader, and give that one's rivals.

    Fewer terms always win. Among as many, a lower order wins if it is about as probable.
    """
    best, space, rivals = contest.best, contest.space, _rivals(contest)
    contenders = [
        rival
        for rival in rivals
        if space.eligible(rival.model)
        and (len(rival.model) < len(best.model) or rival.score < best.score + RIVAL_MARGIN)
    ]
    simplest = min([best, *contenders], key=lambda fit: (len(fit.model), space.order(fit.model)))
    if simplest is best:
        return rivals
    contest.best = simplest
    contest.tried |= {found.model: found for found in rivals}
    return _rivals(contest)


def _rivals(contest: Contest) -> list[Fit]:
    """Rivals of the leader, the simplest first."""
    best, space = contest.best, contest.space
    plain = plain_forecast(best.state)
    fits = [found for found in contest.tried.values() if found and _competes(found, best, plain)]
    # On the leader's own fields, least squares shows terms that merely restate its terms.
    restated = [
        m for lacking in best.model for m in plain.substitutes(best.model, lacking, RESTATED, 1)
    ]
    near = [found.model for found in contest.ranked()[:6] if found.score < best.score + NEAR]
    for model in dict.fromkeys([*near, *restated]):
        settled = any(set(found.model) <= set(model) for found in [best, *fits])
        if not settled and contest.fit.within(1):
            start = replace(best.state, model=model, coefficients=plain.coefficients(model))
            found = contest.fit(start, goal=best.score + NEAR, steps=STEPS, hold_slack=True)
            fits += [found] if found and _competes(found, best, plain) else []
    lean = [found for found in fits if not any(set(f.model) < set(found.model) for f in fits)]
    return sorted(lean, key=lambda found: space.cost(found.model))[:MOST_RIVALS]


def _competes(found: Fit, best: Fit, plain: Forecast) -> bool:
    state, extra = found.state, len(found.model) - len(best.model)
    if set(best.model) <= set(found.model) or extra > RIVAL_EXTRA_TERMS:
        return False
    if (
        not state.space.allows(found.model)
        or (np.abs(state.coefficients) < NEEDED * found.stds).any()
    ):
        return False
    margin = RIVAL_MARGIN - 2 * max(extra, 0)
    if found.misfit < best.misfit + margin:
        return True
    if (state.slack > 2 * best.state.slack).any() or ill_posed(state):
        return False
    if extra < 0 and _cancelling(best, found.model, plain):
        margin = NEAR
    counts = sum(surface.frame.counts for surface in state.surfaces)
    return float(counts @ ((found.noise**2 - best.noise**2) / best.state.noise**2)) < margin


def _cancelling(best: Fit, smaller: Model, plain: Forecast) -> bool:
    """Whether the leader only adds large terms that cancel, like sin² + cos² - 1.

    Such an identity pins the field down and so gains evidence, but the dynamics do not need it.
    """
    sizes = np.abs(best.state.coefficients) * plain.novelty((), best.model)
    added = max(size for size, index in zip(sizes, best.model, strict=True) if index not in smaller)
    return bool(plain.energy(smaller) < (CANCELLED * added) ** 2)

"""Whether a term just outside the library does better, as it will for a truncated series."""

from dataclasses import replace
from itertools import compress
from typing import NamedTuple

from eqdiscover.judge.omissions import sentinels
from eqdiscover.judge.refinement.fitting import Fit, Fitter, price
from eqdiscover.judge.refinement.forecast import joint_forecast
from eqdiscover.judge.refinement.space import Column, merged

TRIALS = 2
SAME = 1e-4
MARGIN = 5.0  # in score: many terms are tried


class Wanted(NamedTuple):
    """A `proven` column beats the leader. Any other does as well as a term that it replaces."""

    column: Column
    proven: bool


def wanted_beyond(best: Fit, fit: Fitter) -> Wanted | None:
    """Try each such term beside the leader's terms, and in place of each of them."""
    space, model = best.state.space, best.model
    wide = space.widened(
        Column(index, term)
        for index, question in enumerate(space.questions)
        if not question.known_form
        for term in sentinels(question, [c.term for c in space.chosen(space.part(model, index))])
    )
    if not (added := wide.everything[len(space.columns) :]):
        return None
    state = replace(best.state, space=wide)
    forecast = joint_forecast(state)
    # Where u is positive, u*abs(u) is only another name for u**2.
    novel = forecast.novelty(model, added) > SAME * forecast.novelty((), added)
    bases = [model, *(merged(set(model) - {index}) for index in model if index not in space.fixed)]
    others = [merged(base, [index]) for base in bases for index in compress(added, novel)]
    scores = {other: forecast.energy(other) + price(wide, other) for other in [model, *others]}
    wanted = None
    for other in sorted(others, key=scores.__getitem__)[:TRIALS]:
        if scores[other] > scores[model] + 2 * MARGIN:
            break
        start = replace(state, model=other, coefficients=forecast.coefficients(other))
        if (found := fit(start, goal=best.score)) and not found.negligible:
            if found.score < best.score - MARGIN:
                return Wanted(wide.columns[other[-1]], proven=True)
            if len(other) == len(model) and found.misfit < best.misfit + MARGIN:
                wanted = Wanted(wide.columns[other[-1]], proven=False)
    return wanted

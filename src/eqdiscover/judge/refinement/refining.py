"""From unrefined findings to refined ones: search, check for rivals, and settle on a finer mesh."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from eqdiscover.algebra.library import Question
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.features.spline.smoothing import smooth
from eqdiscover.judge.refinement.fitting import Fit, Fitter
from eqdiscover.judge.refinement.meshing import on_finer_meshes
from eqdiscover.judge.refinement.reconstruction import reconstruct
from eqdiscover.judge.refinement.rivals import find_rivals
from eqdiscover.judge.refinement.search import FIRST_NOISE, LOOSE, Search
from eqdiscover.judge.refinement.space import Model, Space
from eqdiscover.judge.refinement.verdict import Outcome
from eqdiscover.judge.selection import RIVAL_MARGIN
from eqdiscover.methods.base import Proposal
from eqdiscover.progress import track
from eqdiscover.result import Detail, Finding

MOST_CANDIDATES = 4
MOST_FIELDS = {1: 12, 2: 4}
"""By the number of axes: a factorisation's work grows with the cube of the number of fields."""
SOFTENING = 4.0


def refinable(observations: Observations, questions: Sequence[Question]) -> bool:
    """Whether the questions are evolution equations in at most one dimension of space."""
    variables = observations.variables
    if "t" not in variables.axes or len(variables.fields) > MOST_FIELDS.get(len(variables.axes), 0):
        return False
    evolved = [
        {d.field for d in variables.derivatives([question.target]).values() if d.orders[0]}
        for question in questions
    ]
    return all(evolved) and len(set().union(*evolved)) >= len(questions)


def refine(
    observations: Observations,
    questions: Sequence[Question],
    findings: Sequence[Finding],
    proposals: Sequence[Proposal],
) -> tuple[tuple[Finding, ...], tuple[Detail, ...], dict[str, float]]:
    """The refined findings, the reconstructed fields, and each field's inferred noise.

    If no model can be fitted, the findings come back as poor fits, with no fields or noise.
    """
    space = Space(questions, proposals)
    asked = [
        *(question.target for question in questions),
        *(column.term for column in space.columns),
    ]
    with track("Fitting field and equation together") as advance:
        search = Search(space, smooth(observations, asked, FIRST_NOISE), Fitter(advance))
        if not search.run(_candidates(space, findings, proposals)):
            reason = (
                "No candidate is defined on the whole field: exclude terms such as log(u) or 1/u."
            )
            return tuple(Finding(f.equation, "poor_fit", reason) for f in findings), (), {}
        looseness = search.looseness()
        chosen, rivals = _simplest(search.best, find_rivals(search) if looseness < LOOSE else [])
        settled, stds = _settled(chosen, search.fit)
        fields = reconstruct(settled.state, settled.noise)
    outcome = Outcome(
        settled, stds, rivals, search.ranked(), looseness, search.forecast(), fields.field_error
    )
    return tuple(map(outcome.finding, range(len(questions)))), (fields,), dict(fields.noise)


def _candidates(
    space: Space, findings: Sequence[Finding], proposals: Sequence[Proposal]
) -> list[Model]:
    """The judge's unrefined choice, and the methods' first few candidates in its place."""
    chosen = [finding.equation.terms for finding in findings]
    ranks = zip_longest(*(proposal.candidates[:MOST_CANDIDATES] for proposal in proposals))
    offered = [[own or other for own, other in zip(rank, chosen, strict=True)] for rank in ranks]
    return [space.model(terms) for terms in [chosen, *offered]]


def _simplest(best: Fit, rivals: Sequence[Fit]) -> tuple[Fit, list[Fit]]:
    """Of the leader and rivals about as probable, the one of fewest terms and then lowest order."""
    space = best.state.space
    close = [r for r in rivals if r.score < best.score + RIVAL_MARGIN and space.eligible(r.model)]
    chosen = min([best, *close], key=lambda found: (len(found.model), space.order(found.model)))
    return chosen, [found for found in [best, *rivals] if found is not chosen]


def _settled(coarse: Fit, fit: Fitter) -> tuple[Fit, Array]:
    """The fit on a finer mesh, and standard deviations that include the change that this makes.

    A prior of smoothness pulls the coefficients towards those that give smooth solutions, such as
    a larger viscosity. So the last fit has a softer prior than the evidence asks for.
    """
    fine = fit.softened(fit(on_finer_meshes(coarse.state)) or coarse, SOFTENING)
    return fine, np.hypot(fine.stds, fine.state.coefficients - coarse.state.coefficients)

"""From unrefined findings to refined ones: search, check for rivals, and settle on a finer mesh."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.features.base import Features
from eqdiscover.features.spline.builder import SplineFeatures
from eqdiscover.features.spline.smoothing import Smoothed, smooth
from eqdiscover.judge.refinement.beyond import wanted_beyond
from eqdiscover.judge.refinement.constants import widened_stds
from eqdiscover.judge.refinement.contest import Contest
from eqdiscover.judge.refinement.fitting import Fit, Fitter, converged
from eqdiscover.judge.refinement.meshing import on_finer_meshes
from eqdiscover.judge.refinement.openings import FIRST_NOISE, Openings
from eqdiscover.judge.refinement.reconstruction import Reconstruction, reconstruct
from eqdiscover.judge.refinement.rivals import simplest_and_rivals
from eqdiscover.judge.refinement.search import Search
from eqdiscover.judge.refinement.space import Model, Space
from eqdiscover.judge.refinement.verdict import Outcome
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import Question
from eqdiscover.progress import track
from eqdiscover.result import Detail, Finding

MOST_CANDIDATES = 4
MOST_FIELDS = {1: 12, 2: 4}
"""By the number of axes: a factorisation's work grows with the cube of the number of fields."""
SOFTENING = 4.0
EFFORT, MOST_EFFORT = 20.0, 90.0  # for one equation and run, and in all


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
    features: Features | None = None,
) -> tuple[tuple[Finding, ...], tuple[Detail, ...], dict[str, float]]:
    """The refined findings, the reconstructed fields, and each field's inferred noise.

    If no model can be fitted, the findings come back as poor fits, with no fields or noise.
    Spline `features` save smoothing the readings again.
    """
    space = Space(questions, proposals)
    budget = min(EFFORT * len(questions) * len(observations.runs) ** 0.5, MOST_EFFORT)
    with track("Fitting field and equation together") as advance:
        runs, fit = _smoothed(observations, space, features), Fitter(budget, advance)
        openings = Openings(space, runs, fit)
        openings.survey(_candidates(space, findings, proposals))
        if not openings.ranked():
            reason = "No candidate is defined on the whole field: exclude terms such as log(u)."
            return tuple(Finding(f.equation, "poor_fit", reason) for f in findings), (), {}
        contest = Contest(openings.ranked(), fit)
        Search(contest, openings).run([run.readings for run in runs])
        outcome = _outcome(contest, openings)
    refined = tuple(map(outcome.finding, range(len(questions))))
    return refined, (outcome.fields,), dict(outcome.fields.noise)


def _smoothed(
    observations: Observations, space: Space, features: Features | None
) -> Sequence[Smoothed]:
    runs = features.runs if isinstance(features, SplineFeatures) else ()
    if runs and all((run.noise >= FIRST_NOISE).all() for run in runs):
        return runs
    targets = [question.target for question in space.questions]
    return smooth(observations, [*targets, *(term for _, term in space.columns)], FIRST_NOISE)


def _outcome(contest: Contest, openings: Openings) -> Outcome:
    rivals = simplest_and_rivals(contest) if contest.space.pool and not contest.loose else []
    chosen, thorough = contest.best, contest.fit.within(1)
    if contest.loose and not chosen.model:  # the best attempt says more than an empty equation
        chosen = next((found for found in openings.ranked() if found.model), chosen)
    return Outcome(
        *_settled(chosen),
        rivals,
        contest.ranked(),
        contest.forecast,
        wanted=None if contest.loose else wanted_beyond(contest.best, contest.fit),
        loose=contest.loose,
        thorough=thorough,
    )


def _candidates(
    space: Space, findings: Sequence[Finding], proposals: Sequence[Proposal]
) -> list[Model]:
    """The judge's unrefined choice, and the methods' first few candidates in its place."""
    chosen = [finding.equation.terms for finding in findings]
    ranks = zip_longest(*(proposal.candidates[:MOST_CANDIDATES] for proposal in proposals))
    offered = [[own or other for own, other in zip(rank, chosen, strict=True)] for rank in ranks]
    return [space.model(terms) for terms in [chosen, *offered]]


def _settled(coarse: Fit) -> tuple[Fit, Array, Reconstruction]:
    """The fit on a finer mesh, standard deviations that include the change, and the fields.

    A prior of smoothness pulls the coefficients towards those that give smooth solutions, such as
    a larger viscosity. So this last fit has a softer prior than the evidence asks for.
    """
    start = on_finer_meshes(coarse.state)
    softer = tuple(surface.stiffened(surface.stiffness / SOFTENING) for surface in start.surfaces)
    found = converged(replace(start, surfaces=softer)) or converged(coarse.state)
    assert found is not None
    linear, reduced = found
    fine = replace(coarse, state=linear.state, covariance=reduced.covariance)
    change = fine.state.coefficients - coarse.state.coefficients
    stds = np.hypot(widened_stds(fine.state, fine.stds), change)
    return fine, stds, reconstruct(linear, reduced, fine.noise)

"""What the judge does for evolved formulas, which have inner constants and many spellings."""

from dataclasses import replace

import numpy as np
import sympy

from eqdiscover.features.base import Features
from eqdiscover.judge.constants import constant_columns, refit_constants
from eqdiscover.judge.design import Design
from eqdiscover.methods.base import Candidate, Proposal
from eqdiscover.model.equation import Equation
from eqdiscover.model.evaluation import evaluate
from eqdiscover.model.library import Question
from eqdiscover.model.symbols import symbol_names

NEAR_CHI_SQUARED = 200.0
NEAR_RATIO = 10.0
UNCLOSED = 0.02  # what one linear step may leave of a candidate's distance from the best
NEAR_EXACT = 1e-3**2
SPARE_UNKNOWNS = 2  # rounding often removes as many
TRIAL_POINTS = 500
BEYOND = 0.5  # of each symbol's range, on both sides
SAME = 0.05


def has_constants(term: sympy.Expr, question: Question) -> bool:
    return term.has(sympy.Float) and term not in question.terms


def with_refitted_constants(
    features: Features, question: Question, proposal: Proposal, guess: Equation | None
) -> Proposal:
    """The proposal with each candidate's constants fitted to all rows.

    Terms with constants stay out of the pool: mixed freely, they would be a basis for anything.
    """
    if not proposal.pool:
        return proposal
    promising = _promising(features, question, proposal, guess)
    refitted = [
        refit_constants(features, question.target, terms, guess, question.terms)
        if terms in promising
        else terms
        for terms in proposal.candidates
    ]
    candidates = tuple(dict.fromkeys(t for t in refitted if not question.excluded.intersection(t)))
    plain = (term for terms in candidates for term in terms if not has_constants(term, question))
    pool = dict.fromkeys([*proposal.pool, *plain])
    return replace(proposal, candidates=candidates, pool=tuple(pool))


def _promising(
    features: Features, question: Question, proposal: Proposal, guess: Equation | None
) -> list[Candidate]:
    """The candidates worth refitting: one linear step brings them near the best fit of all.

    Where the guess is that near already, a candidate with many more unknowns cannot win.
    """
    slopes = {terms: constant_columns(terms, question.terms) for terms in proposal.candidates}
    widened = {terms: (*terms, *more) for terms, more in slopes.items() if more}
    if not widened or (guess is None and features.row_errors == "whitened"):
        return []  # a first hearing with such features only finds the weights
    leader = guess.terms if guess else ()
    groups = [proposal.pool, leader, *slopes, *widened.values()]
    columns = list(dict.fromkeys(term for group in groups for term in group))
    design = Design(features.regression(question.target, columns, guess))
    fits = {group: design.fit(tuple(sorted({*map(columns.index, group)}))) for group in groups}
    best = min(fits.values(), key=lambda fit: fit.misfit)
    gaps = {group: fit.misfit - best.misfit for group, fit in fits.items()}
    near = NEAR_CHI_SQUARED * best.variance + NEAR_RATIO * (best.excess + best.error) + NEAR_EXACT
    most = len(columns)
    if leader and gaps[leader] <= near:
        most = len(leader) + len(constant_columns(leader, question.terms)) + SPARE_UNKNOWNS
    return [
        terms
        for terms, wider in widened.items()
        if len(wider) <= most and gaps[wider] <= near + UNCLOSED * gaps[terms]
    ]


def respells(features: Features, first: Equation, second: Equation) -> bool:
    """Whether two right-hand sides agree even off the data, with their symbols set at random."""
    rng = np.random.default_rng(0)
    seen = features.sample(symbol_names([*first.terms, *second.terms]), TRIAL_POINTS, rng)
    points = {
        name: values.min() + np.ptp(values) * rng.uniform(-BEYOND, 1 + BEYOND, TRIAL_POINTS)
        for name, values in seen.items()
    }
    one, other = np.broadcast_arrays(evaluate(first.rhs, points), evaluate(second.rhs, points))
    defined = np.isfinite(one) & np.isfinite(other)
    gap, size = np.abs(one[defined] - other[defined]), np.abs(one[defined])
    return bool(defined.any() and np.quantile(gap, 0.95) <= SAME * np.quantile(size, 0.95))

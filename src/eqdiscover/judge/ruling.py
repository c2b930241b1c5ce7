"""The judge: from a method's candidates to one equation with errors, rivals and a verdict."""

import math
from dataclasses import replace

from eqdiscover.errors import UserError
from eqdiscover.features.base import Features
from eqdiscover.features.regression import Regression
from eqdiscover.judge.constants import constant_columns
from eqdiscover.judge.design import Design
from eqdiscover.judge.formulas import has_constants, respells
from eqdiscover.judge.hearing import Hearing, hear
from eqdiscover.judge.omissions import Omission, sentinels, strongest_omission, unproven_term
from eqdiscover.judge.rivals import MOST_RIVALS, Rivalry
from eqdiscover.judge.selection import ERROR_MARGIN
from eqdiscover.judge.structure import strongest_drift
from eqdiscover.judge.uncertainty import correlation, estimate, held_out_error
from eqdiscover.judge.verdict import Evidence, decide, tolerated
from eqdiscover.methods.base import Proposal
from eqdiscover.model.equation import Equation, text
from eqdiscover.model.library import Question
from eqdiscover.result import Finding

AS_SIMPLE = 0.5  # in terms


def judge(features: Features, question: Question, proposal: Proposal) -> Finding:
    hearing = hear(features, question, proposal)
    design, chosen, artefact = hearing.design, hearing.chosen, hearing.artefact
    regression = design.regression.subset(chosen.subset)
    if question.known_form:
        _require_values(regression)
    equation = _estimated(hearing, regression)
    noise_known = features.row_errors != "unknown"
    tolerance = tolerated(chosen, noise_known) + (artefact.left_over if artefact else 0)
    hidden = hearing.selector.price * chosen.variance + ERROR_MARGIN * chosen.error
    evidence = Evidence(
        equation=equation,
        fit=chosen,
        correlation=correlation(regression, equation),
        noise_known=noise_known,
        question=question,
        rivals=_rivals(hearing) if chosen.excess <= tolerance else [],
        drift=strongest_drift(regression, chosen.shares) if noise_known else None,
        omission=_omission(hearing, tolerance),
        unproven=None if question.known_form else unproven_term(design, chosen),
        tolerance=tolerance,
        blind=math.sqrt(hidden / max(design.fit(()).misfit, 1e-300)),
    )
    verdict, reason = decide(evidence)
    if artefact:
        reason += " An error like that of a simulation on this grid was set aside."
    listed = tuple(evidence.rivals) if verdict == "ambiguous" else ()
    error = held_out_error(regression)
    return Finding(equation, verdict, reason, listed, error, evidence.correlation)


def _require_values(regression: Regression) -> None:
    for term, column in zip(regression.terms, regression.factor.T, strict=False):
        if not column.any():
            raise UserError(
                f"{text(term, 6)} is undefined somewhere in the data, or zero everywhere. "
                "Remove it from library.only."
            )


def _estimated(hearing: Hearing, regression: Regression) -> Equation:
    terms, proposal = regression.terms, hearing.proposal
    patterns = hearing.artefact.patterns.terms if hearing.artefact else ()
    if fitted_too := [*constant_columns(terms, hearing.question.terms), *patterns]:
        equation = estimate(regression, hearing.regression([*terms, *fitted_too]))
    else:
        equation = estimate(regression, regression)
        equation = hearing.features.refit(equation) or equation
    coefficients = equation.coefficients
    if proposal.coefficients is not None:
        own = dict(zip(proposal.candidates[0], proposal.coefficients, strict=True))
        coefficients = tuple(own.get(term, 0.0) for term in terms)
    return replace(equation, lhs=hearing.question.target, coefficients=coefficients)


def _rivals(hearing: Hearing) -> list[Equation]:
    """Terms with inner constants can mimic anything, so they count only in whole candidates."""
    chosen, cost, question = hearing.chosen, hearing.selector.cost, hearing.question
    rivalry = Rivalry(hearing.selector, chosen, hearing.features.scattered)
    plain = {i for i, term in enumerate(hearing.terms) if not has_constants(term, question)}
    pool = sorted({*plain, *chosen.subset})
    formulas = [
        hearing.design.fit(subset)
        for subset in map(hearing.subset, hearing.proposal.candidates)
        if not (plain.issuperset(subset) or set(subset).issuperset(chosen.subset))
        and cost(subset) <= cost(chosen.subset) + AS_SIMPLE
    ]
    matching = [*rivalry.rivals(pool), *filter(rivalry.matches, formulas)]
    rivals = list(map(hearing.as_equation, matching))
    if hearing.guess is not None:
        noisier = rivalry.noisier_rivals(pool, hearing.weighted_for(None), hearing.weighted_for)
        rivals = [*(replace(rival, lhs=question.target) for rival in noisier), *rivals]
    distinct = [
        rival
        for rival in {rival.terms: rival for rival in rivals}.values()
        if {*rival.terms, *hearing.equation.terms} <= {*question.terms}
        or not respells(hearing.features, hearing.equation, rival)
    ]
    return distinct[:MOST_RIVALS]


def _omission(hearing: Hearing, tolerance: float) -> Omission | None:
    features, question, terms = hearing.features, hearing.question, hearing.equation.terms
    within = strongest_omission(hearing.design, hearing.chosen, tolerance)
    if not within and (hinted := features.omitted(hearing.equation, question.terms)) is not None:
        within = Omission(hinted)
    probes = sentinels(question, terms) if features.steps else []
    if not probes or (within and within.proven):
        return within
    design = Design(hearing.regression([*terms, *probes]))
    beyond = strongest_omission(design, design.fit(tuple(range(len(terms)))), tolerance)
    return beyond if beyond and beyond.proven else within

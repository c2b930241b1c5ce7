"""The verdict on a chosen equation, and the sentence that says why and what to try next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from eqdiscover.judge.design import Fit
from eqdiscover.judge.omissions import Omission
from eqdiscover.judge.selection import EXACT
from eqdiscover.judge.structure import Drift
from eqdiscover.model.equation import Equation, text
from eqdiscover.model.library import Question
from eqdiscover.result import Verdict

ERROR_ALLOWANCE = 9.0
SIMULATION_ERROR = 3e-3**2
LEAST_CORRELATION = 0.7  # of a table's two sides, whose noise nothing else measures
TELLING = 0.2
BLIND_SHARE = 0.07


@dataclass(frozen=True)
class Evidence:
    """What the judge has learnt about its choice.

    `tolerance` is the misfit that numerical error accounts for.
    `blind` is the largest share of the target that a further term could make and go unseen.
    """

    equation: Equation
    fit: Fit
    correlation: float
    noise_known: bool
    question: Question
    rivals: Sequence[Equation]
    drift: Drift | None
    omission: Omission | None
    unproven: sympy.Expr | None
    tolerance: float
    blind: float


def decide(evidence: Evidence) -> tuple[Verdict, str]:
    if reason := _why_poor(evidence):
        return "poor_fit", reason
    if reason := _why_ambiguous(evidence):
        return "ambiguous", reason
    reason = "The equation explains the data down to its noise and numerical error"
    if evidence.question.known_form:
        return "supported", f"{reason}, and needs each of its terms."
    unseen = float(f"{100 * math.sqrt(evidence.blind**2 + evidence.tolerance):.1g}")
    return "supported", (
        f"{reason}, needs each of its terms and has no rival; only an effect under about "
        f"{unseen:g}% of the left side could have been missed."
    )


def tolerated(fit: Fit, noise_known: bool) -> float:
    """The systematic misfit that discretisation, ours or a simulation's, can account for."""
    return ERROR_ALLOWANCE * fit.error + (SIMULATION_ERROR if noise_known else EXACT)


def _why_poor(evidence: Evidence) -> str | None:
    fit, target = evidence.fit, text(evidence.equation.lhs, 4)
    missing = evidence.omission if evidence.omission and evidence.omission.proven else None
    if not evidence.equation.terms and missing and fit.excess:
        return f"The method kept no term of {target}, yet {_term_advice(missing.term, evidence)}."
    if not evidence.equation.terms:
        return (
            f"No term explains any of {target} beyond chance: check that the data holds a signal "
            "and that its axes are right, or widen the library."
        )
    tolerance = evidence.tolerance
    unexplained = fit.excess > tolerance or (
        not evidence.noise_known and evidence.correlation < LEAST_CORRELATION
    )
    drift = evidence.drift
    if drift and drift.gain * fit.residual <= tolerance:
        drift = None
    if not (unexplained or drift or missing):
        return None
    # A hint that accounts for little of a large misfit would only mislead.
    drift = drift if drift and (drift.gain > TELLING or not unexplained) else None
    missing = missing if missing and (missing.gain > 2 * TELLING or not unexplained) else None
    if drift and not (missing and missing.gain > drift.gain):
        advice = _drift_advice(drift)
    elif missing:
        advice = _term_advice(missing.term, evidence)
    elif evidence.question.known_form:
        advice = "add terms to library.only, or leave it out"
    else:
        advice = "widen the library with library.extra or library.variables, or try another method"
    subject = "This form" if evidence.question.known_form else "The best attempt"
    return (
        f"{subject} has a correlation of {_correlation_text(evidence.correlation)} with {target} "
        f"and leaves more than noise unexplained: {advice}."
    )


def _term_advice(term: sympy.Expr, evidence: Evidence) -> str:
    question = evidence.question
    if question.known_form:
        remedy = "add that to library.only"
    elif term not in question.terms:
        remedy = "try that in library.extra"
    elif len(evidence.equation.terms) == question.max_terms:
        remedy = "raise library.max_terms"
    else:
        remedy = "try the method with its default settings, or library.only"
    return f"the data asks for a term like {text(term, 4)}, so {remedy}"


def _drift_advice(drift: Drift) -> str:
    axes = " and ".join(drift.axes)
    what = "a source" if drift.term == 1 else f"the coefficient of {text(drift.term, 4)}"
    return f"{what} seems to vary with {axes}, so try terms in {axes} through library.extra"


def _correlation_text(correlation: float) -> str:
    """With enough digits to tell it from 1."""
    digits = max(2, -math.floor(math.log10(max(1 - correlation, 1e-9))))
    return f"{correlation:.{digits}f}"


def _why_ambiguous(evidence: Evidence) -> str | None:
    noisy = evidence.fit.residual > 1e-4
    remedy = "a run from another start" + (", or less noise," if noisy else "")
    if evidence.rivals:
        rival = evidence.rivals[0]
        return (
            f"The data cannot tell this equation from {text(rival.lhs, 4)} = {rival.rhs_text(4)}: "
            f"{remedy} would decide, as would library.exclude for terms that you can rule out."
        )
    if evidence.unproven is not None:
        return (
            f"The data hints at the term {text(evidence.unproven, 4)}, without proving it: "
            "more data or less noise would decide."
        )
    if hinted := evidence.omission:
        return (
            f"The data hints at a further term, {text(hinted.term, 4)}, without proving it: "
            "more data or less noise would decide."
        )
    if evidence.blind > BLIND_SHARE and not evidence.question.known_form:
        return (
            f"A further term of up to {min(evidence.blind, 1):.0%} of the left side could hide in "
            "the noise and numerical error: more data or less noise would decide."
        )
    return None

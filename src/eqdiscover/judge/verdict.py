"""The one ladder of verdicts, and the sentence that says why and what to try next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from eqdiscover import policy
from eqdiscover.algebra.equation import Equation, text
from eqdiscover.fit.base import Diagnosis
from eqdiscover.judge.checks import Omission
from eqdiscover.model.library import Question
from eqdiscover.result import Verdict

MORE_DATA = "more data or less noise would decide"


@dataclass(frozen=True)
class Evidence:
    """What the judge has learnt about one equation of its choice.

    `blind` is the largest share of the left side that a further term could make and go unseen.
    `inseparable` names the written constants that the data leaves open. `untried` says that the
    search's work ran out before it had fitted every likely rival.
    """

    question: Question
    equation: Equation
    diagnosis: Diagnosis
    rivals: Sequence[Equation] = ()
    untried: bool = False
    omission: Omission | None = None
    unproven: sympy.Expr | None = None
    blind: float = 0.0
    inseparable: Sequence[str] = ()


def decide(evidence: Evidence) -> tuple[Verdict, str]:
    if reason := _why_poor(evidence):
        return "poor_fit", reason
    if reason := _why_ambiguous(evidence):
        return "ambiguous", reason
    if reason := _why_approximate(evidence):
        return "approximate", reason
    if reason := _why_unsure(evidence):
        return "ambiguous", reason
    reason = "The equation explains the data down to its noise and numerical error"
    if evidence.question.known_form:
        return "supported", f"{reason}, and needs each of its terms."
    return "supported", f"{reason}, needs each of its terms and has no rival."


def _why_poor(evidence: Evidence) -> str | None:
    target, diagnosis = text(evidence.equation.lhs, 4), evidence.diagnosis
    if not evidence.equation.terms:
        if advice := _term_advice(evidence):
            return f"The method kept no term of {target}, yet {advice}."
        return (
            f"No term explains any of {target} beyond chance: check that the data holds a signal "
            "and that its axes are right, or widen the library."
        )
    if diagnosis.predicts:
        return None
    known = evidence.question.known_form
    fallback = "the form lacks something" if known else "the law may need terms from library.extra"
    return (
        f"{'This form' if known else 'The best attempt'} has a correlation of "
        f"{_correlation_text(diagnosis.correlation)} with {target}, and does not predict the data: "
        f"{_term_advice(evidence) or diagnosis.pattern or fallback}."
    )


def _why_ambiguous(evidence: Evidence) -> str | None:
    if names := evidence.inseparable:
        what = (
            f"separate {', '.join(names[:-1])} and {names[-1]}" if names[1:] else f"fix {names[0]}"
        )
        return f"The data cannot {what}: give a known value, or measure another state or run."
    return rival_reason(evidence.rivals[0]) if evidence.rivals else None


def rival_reason(rival: Equation) -> str:
    return (
        f"The data cannot tell this equation from {text(rival.lhs, 4)} = {rival.rhs_text(4)}: "
        "a run from another start or less noise would decide, as would library.exclude for "
        "terms that you can rule out."
    )


def _why_approximate(evidence: Evidence) -> str | None:
    diagnosis, advice = evidence.diagnosis, _term_advice(evidence)
    if not (diagnosis.excess or advice):
        return None
    size = f"a discrepancy of {percent(diagnosis.excess)}" if diagnosis.excess else "a little"
    remarks = "; ".join(filter(None, [diagnosis.pattern, advice]))
    return (
        f"The equation predicts the data, but leaves {size} beyond the error of measurement"
        f"{': ' if remarks else ''}{remarks}."
    )


def _why_unsure(evidence: Evidence) -> str | None:
    if evidence.unproven is not None:
        term = text(evidence.unproven, 4)
        return f"The data hints at the term {term}, without proving it: {MORE_DATA}."
    if evidence.omission:
        term = text(evidence.omission.term, 4)
        return f"The data hints at a further term, {term}, without proving it: {MORE_DATA}."
    if evidence.diagnosis.doubt:
        return f"{evidence.diagnosis.doubt}: {MORE_DATA}."
    if evidence.untried:
        return (
            "The search ended before it had tried every likely rival: rule out terms with "
            "library.exclude, or give the form in model."
        )
    if _could_mimic(evidence):
        return (
            "A formula with so many fitted constants inside it can mimic many others: readings "
            "over a wider range would decide."
        )
    if evidence.blind > policy.BLIND_SHARE:
        return f"A sizeable further term could hide in the noise and numerical error: {MORE_DATA}."
    return None


def _could_mimic(evidence: Evidence) -> bool:
    """Whether a table's formula was shaped so freely that finding no rival says little.

    A power of a sum above the second is a fitted exponent that has been rounded.
    """
    question, terms = evidence.question, evidence.equation.terms
    if question.known_form or question.variables.order(question.target):
        return False
    constants = {number for term in terms for number in term.atoms(sympy.Float)}
    powers = {p for term in terms for p in term.atoms(sympy.Pow) if p.base.is_Add}
    freedom = len(constants) + sum(bool(p.exp.is_Rational and abs(p.exp) > 2) for p in powers)
    inexact = (evidence.diagnosis.test_error or 0.0) > policy.UNROUNDED
    return inexact and freedom > policy.MOST_FREEDOM


def _term_advice(evidence: Evidence) -> str | None:
    if not (evidence.omission and evidence.omission.proven):
        return None
    question, term = evidence.question, evidence.omission.term
    if question.known_form:
        remedy = "add that to the form"
    elif term not in question.terms:
        remedy = "try that in library.extra"
    elif len(evidence.equation.terms) == question.max_terms:
        remedy = "raise library.max_terms"
    else:
        remedy = "try the method with its default settings, or library.only"
    return f"the data asks for a term like {text(term, 4)}, so {remedy}"


def percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"


def _correlation_text(correlation: float) -> str:
    """With enough digits to tell it from 1."""
    digits = max(2, -math.floor(math.log10(max(1 - correlation, 1e-9))))
    return f"{correlation:.{digits}f}"

"""The judge: from an estimator to equations with errors, rivals and a verdict."""

from dataclasses import dataclass, replace

import numpy as np

from eqdiscover import policy
from eqdiscover.fit.base import Estimate, Estimator, Fit, FitT
from eqdiscover.fit.space import merged
from eqdiscover.judge.checks import blind_share, find_omission, unproven_term
from eqdiscover.judge.rivals import Sampler, find_rivals
from eqdiscover.judge.search import Search, screen_at
from eqdiscover.judge.verdict import Evidence, decide
from eqdiscover.model.model import Model
from eqdiscover.progress import track
from eqdiscover.result import Finding


@dataclass(frozen=True)
class Ruling:
    """One finding per equation of the chosen fit."""

    findings: tuple[Finding, ...]
    search: Search
    estimate: Estimate
    sample: Sampler


def judge(estimator: Estimator[FitT], sample: Sampler, hint: Model | None = None) -> Ruling | None:
    """None if the estimator can fit no model. `sample` gives values of symbols in the data."""
    with track("Comparing equations") as advance:
        search = Search(estimator, hint, advance)
    return resume(search, sample) if search.fits else None


def resume(search: Search[FitT], sample: Sampler) -> Ruling:
    """Search on, as after further terms have been offered, and rule."""
    with track("Comparing equations") as search.advance:
        search.run()
        return _ruling(search, sample)


def _ruling(search: Search[FitT], sample: Sampler) -> Ruling:
    space, estimator, chosen = search.space, search.estimator, search.leader
    screen = screen_at(estimator, chosen, merged(space.library, space.pool))
    estimate = estimator.conclude(chosen)
    equations, findings = estimate.model.equations(estimate.covariance), []
    for index, (question, diagnosis) in enumerate(
        zip(space.questions, estimate.diagnoses, strict=True)
    ):
        omission = find_omission(search, screen, index)
        evidence = Evidence(
            question,
            equations[index],
            diagnosis,
            omission=omission,
            inseparable=_inseparable(chosen, index),
        )
        if diagnosis.predicts and not (omission and omission.proven):
            rivals, untried = find_rivals(search, screen, index, sample)
            evidence = replace(evidence, rivals=rivals, untried=untried)
        if not question.known_form:
            unproven, blind = (
                unproven_term(search, screen, index),
                blind_share(search, screen, index),
            )
            evidence = replace(evidence, unproven=unproven, blind=blind)
        verdict, reason = decide(evidence)
        rivals = tuple(evidence.rivals) if verdict == "ambiguous" else ()
        errors = diagnosis.test_error, diagnosis.correlation, diagnosis.excess
        findings.append(Finding(equations[index], verdict, reason, rivals, *errors))
    return Ruling(tuple(findings), search, estimate, sample)


def _inseparable(fit: Fit, equation: int) -> list[str]:
    """The written constants that the data leaves open, if this equation has one of them."""
    model = fit.model
    if not model.written:
        return []
    stds = np.sqrt(np.abs(np.diag(fit.covariance)))
    written = [*model.parts[: len(model.written)], *(part for _, part in model.starts)]
    open_ = {
        i
        for part in written
        for i in part.slots
        if not abs(model.values[i]) > policy.DETERMINED * stds[i]
    }
    if not any(open_.intersection(part.slots) for part in written if part.equation == equation):
        return []
    return [model.parameters[index].name for index in sorted(open_)]

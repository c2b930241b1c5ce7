"""Some questions put to the data: features, a method's proposals, and the judge's rulings."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from eqdiscover import policy
from eqdiscover.algebra.equation import Equation
from eqdiscover.data.observations import Observations
from eqdiscover.estimation import needs_trajectory, rule, rule_with_faulty_sensors, solvable
from eqdiscover.features.auto import Auto
from eqdiscover.features.base import FeatureBuilder, Features
from eqdiscover.features.secants import Secants
from eqdiscover.features.table import TableFeatures
from eqdiscover.judge.ruling import Ruling, resume
from eqdiscover.methods.base import Method, Proposal
from eqdiscover.model.library import Question
from eqdiscover.problems.base import Criterion
from eqdiscover.questions import needs_derivatives
from eqdiscover.result import Constant, Finding, Result
from eqdiscover.stopwatch import timed
from eqdiscover.undefined import left_out, unusable_terms, without_singularities
from eqdiscover.variation import Variation, may_have_closed_form


@dataclass(frozen=True)
class Means:
    """What every inquiry of one run works with. `seconds` gathers the time of each stage."""

    features: FeatureBuilder
    method: Method
    seed: int
    refine: bool
    criterion: Criterion | None = None
    seconds: dict[str, float] = field(default_factory=dict)


class Inquiry:
    def __init__(
        self, observations: Observations, questions: Sequence[Question], means: Means
    ) -> None:
        observations, self._notes = without_singularities(observations, questions)
        self._observations, self._questions, self._means = observations, questions, means
        rng = np.random.default_rng([means.seed, 1])
        with timed(means.seconds, "features"):
            self.features = features = self._features(observations, rng)
        with timed(means.seconds, "method"):
            regressable = not needs_trajectory(observations, questions)
            self._proposals = [
                means.method.propose(features, question, rng)
                if regressable and question.terms
                else Proposal((), () if question.known_form else question.terms)
                for question in questions
            ]
        self._unusable = [t for q in questions if regressable for t in unusable_terms(features, q)]
        self._variation = Variation(observations, features, questions)
        with timed(means.seconds, "judge"):
            self._rulings = self._variation.written() or rule(
                observations, features, questions, self._proposals, means.refine, means.criterion
            )
        self._sensors_tried = not (means.refine and features.scattered)
        self._further: list[tuple[int, Proposal]] = []
        self._stages = list(dict.fromkeys(name for p in self._proposals for name in p.wider))
        self._last_stage = "families"

    def widen(self, *, leading: bool) -> bool:
        """Make the next wider search for each equation that wants one. False if none does."""
        if (
            leading
            and not self._sensors_tried
            and any(f.verdict == "poor_fit" for f in self.findings)
        ):
            self._sensors_tried = True
            with timed(self._means.seconds, "judge"):
                ruling = rule_with_faulty_sensors(
                    self._observations, self._questions, self._proposals
                )
            self._rulings = [ruling] if ruling else self._rulings
            return True
        if not self._stages or not any(map(self._wants_more, self.findings)):
            return False
        if self._stages[0] == "gep" and not leading:  # the costliest is kept for the best answer
            return False
        stage, first = self._stages.pop(0), 0
        for place, ruling in enumerate(self._rulings):
            search, offered = ruling.search, False
            for equation, finding in enumerate(ruling.findings):
                wider = self._proposals[first + equation].wider.get(stage)
                if wider and self._wants_more(finding) and search.estimator.takes(stage):
                    with timed(self._means.seconds, "method"):
                        proposal = wider()
                    offered |= search.space.offer(equation, proposal)
                    self._further.append((first + equation, proposal))
            if offered:
                with timed(self._means.seconds, "judge"):
                    self._rulings[place] = resume(search, ruling.sample)
                if self._rulings[place].estimate.model != ruling.estimate.model:
                    self._last_stage = stage
            first += len(ruling.findings)
        return True

    @property
    def may_vary(self) -> bool:
        """Whether coefficients may become functions, as in an open search on a grid in space."""
        searched = self._means.refine and any(proposal.wider for proposal in self._proposals)
        separate = len(self._rulings) == len(self._questions) and not self._means.criterion
        return searched and separate and self._variation.searchable

    def vary(self, leading: Sequence[Finding]) -> bool:
        """Try functions in each equation that `leading`, the best answers so far, leave open.

        True if they take over and leave nothing more than noise.
        """
        with timed(self._means.seconds, "judge"):
            pairs = zip(self._questions, self._rulings, strict=True)
            found = [self._variation.improved(*pair, leading) for pair in pairs]
        if any(ruling and may_have_closed_form(ruling) for ruling in found):
            self.widen(leading=False)
        for place, ruling in enumerate(found):
            closed = self._rulings[place].findings[0].verdict == "supported"
            if ruling and not (closed and may_have_closed_form(ruling)):
                self._rulings[place] = ruling
        return any(found) and not any(map(self._wants_more, self.findings))

    @property
    def result(self) -> Result:
        estimates, features = [ruling.estimate for ruling in self._rulings], self.features
        equations = tuple(finding.equation for finding in self.findings)
        details = [*features.details(), *(detail for e in estimates for detail in e.details)]
        for index, proposal in [*enumerate(self._proposals), *self._further]:
            details += proposal.details
            details += [proposal.conclude(equations[index])] if proposal.conclude else []
        first, method = estimates[0], self._means.method.name
        errors = max((estimate.errors for estimate in estimates), key=lambda errors: errors.blur)
        chosen = ((r.search.space, c) for r in self._rulings for c in r.estimate.model.columns)
        if any(p.wider for p in self._proposals) and not all(s.in_library(c) for s, c in chosen):
            method = "gep" if self._last_stage == "gep" else "families"
        if all(q.written != 0 and not q.terms for q in self._questions):
            method = "model"
        used = {term for equation in equations for term in equation.terms}
        notes = [left_out(term) for term in dict.fromkeys(self._unusable) if term not in used]
        notes += dict.fromkeys(note for estimate in estimates for note in estimate.notes)
        return Result(
            self.findings,
            features.name,
            method,
            errors.levels,
            (*self._notes, *features.notes, *notes),
            tuple(details),
            constants=_constants(self._rulings),
            functions={name: curve for e in estimates for name, curve in e.functions.items()},
            misfit=first.misfit,
            forecast_error=first.forecast_error,
            errors=errors.summary() if errors.fields else {},
            perturbations=_perturbations(self._rulings, equations),
        )

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for ruling in self._rulings for finding in ruling.findings)

    def _wants_more(self, finding: Finding) -> bool:
        """Nothing measures a table's noise, so only an exact fit of it is plainly right."""
        if not needs_derivatives(self._questions):
            return not (finding.test_error or 0.0) < 10 * policy.EXACT
        return bool(finding.excess) or finding.verdict in ("approximate", "poor_fit")

    def _features(self, observations: Observations, rng: np.random.Generator) -> Features:
        means, questions = self._means, self._questions
        if means.criterion:
            return means.criterion.features(observations)
        if not needs_derivatives(questions):
            return TableFeatures(observations, questions)
        written = any(question.written != 0 for question in questions)
        automatic = isinstance(means.features, Auto) and means.refine
        if needs_trajectory(observations, questions) or (
            written and automatic and solvable(observations, questions)
        ):
            rough = observations.variables.axes == ("t",)
            return (
                Secants().build(observations, questions, rng)
                if rough
                else TableFeatures(observations, questions)
            )
        return means.features.build(observations, questions, rng)


def _constants(rulings: Sequence[Ruling]) -> dict[str, Constant]:
    """Those that a search found inside its terms are numbered k1, k2 and on."""
    constants: dict[str, Constant] = {}
    for estimate in (ruling.estimate for ruling in rulings):
        stds = np.sqrt(np.abs(np.diag(estimate.covariance))).tolist()
        for parameter, std in zip(estimate.model.parameters, stds, strict=True):
            if name := parameter.name:
                while name in constants and name[1:].isdigit():
                    name = f"k{int(name[1:]) + 1}"
                constants[name] = estimate.per_run.get(name, Constant(parameter.value, std))
    return constants


def _perturbations(
    rulings: Sequence[Ruling], equations: tuple[Equation, ...]
) -> tuple[tuple[Equation, ...], ...]:
    moved, first = [], 0
    for estimate in (ruling.estimate for ruling in rulings):
        model, last = estimate.model, first + len(estimate.model.targets)
        for change in estimate.principal_axes().T:
            own = model.at(model.values + change).equations()
            moved.append((*equations[:first], *own, *equations[last:]))
        first = last
    return tuple(moved)

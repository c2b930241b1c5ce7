"""When coefficients that vary are tried on a grid, and when they replace constant ones."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from eqdiscover import policy
from eqdiscover.algebra.equation import text
from eqdiscover.algebra.symbols import calls, symbol_names
from eqdiscover.data.observations import Observations
from eqdiscover.errors import UserError
from eqdiscover.features.base import Features
from eqdiscover.judge.ruling import Ruling, judge
from eqdiscover.model.library import Question
from eqdiscover.model.model import Model
from eqdiscover.result import Finding
from eqdiscover.stopwatch import importing

if TYPE_CHECKING:
    from eqdiscover.fit.varying.design import Averages


class Variation:
    """Rulings on equations that may hold functions, one equation at a time."""

    def __init__(
        self, observations: Observations, features: Features, questions: Sequence[Question]
    ) -> None:
        self._observations, self._features, self._questions = observations, features, questions
        self._taken = {call.name for call in calls(q.written for q in questions)}

    @property
    def searchable(self) -> bool:
        """Whether the questions are about derivatives on a grid in space, with no functions yet."""
        variables = self._observations.variables
        grid = self._observations.gridded and bool(variables.space and self._features.steps)
        return grid and not self._taken and all(variables.order(q.target) for q in self._questions)

    def written(self) -> list[Ruling]:
        """For a model in which the user has written functions, and none for any other."""
        first, fields = self._questions[0], self._observations.variables.fields
        if not self._taken - set(first.variables.fields):
            return []
        if self._features.scattered or not self._observations.gridded:
            raise UserError(
                "a function in model needs readings on a grid, and these are too few or scattered. "
                "Write a formula with constants in its place."
            )
        lagged, per_run = self._taken & set(fields), any(c.per_run for c in first.constants)
        if first.variables.fields != fields or lagged or per_run:
            raise UserError(
                "a function in model cannot be fitted beside unmeasured states, lags or constants "
                "of each run. Write a formula with constants in its place."
            )
        constants = {constant.name for constant in first.constants}
        uses = Counter(
            name
            for right in (question.written for question in self._questions)
            for name in {*constants & {*symbol_names([right])}, *(c.name for c in calls([right]))}
        )
        if shared := [name for name, equations in uses.items() if equations > 1]:
            raise UserError(
                f"equations with functions are fitted one by one, and cannot share {shared[0]}. "
                "Give it another name in each."
            )
        return [self._keep(self._ruling(q, None) or _undefined(q)) for q in self._questions]

    def improved(
        self, question: Question, plain: Ruling, leading: Sequence[Finding]
    ) -> Ruling | None:
        """None unless functions win. `leading` are the best answers so far, of either order."""
        (own,), name = plain.findings, str(question.target)
        alike = (f for f in leading if str(f.equation.lhs) in (name, f"{name}t", name[:-1]))
        if not _wanted(question, own, next(alike, own)):
            return None
        ruling = self._ruling(question, plain.estimate.model)
        return self._keep(ruling) if ruling and _wins(ruling, plain, question) else None

    def _keep(self, ruling: Ruling) -> Ruling:
        self._taken |= set(ruling.estimate.functions)
        return ruling

    def _ruling(self, question: Question, hint: Model | None) -> Ruling | None:
        with importing():
            from eqdiscover.fit.varying.estimator import VaryingEstimator
            from eqdiscover.fit.varying.space import VaryingSpace

        runs, axes = self._observations.runs, question.variables.space
        radii = [axis for axis in axes if all(run.coordinates[axis][0] >= 0 for run in runs)]
        space = VaryingSpace(question, [c.term for c in hint.columns] if hint else [], radii)
        names = (name for number in count(1) if (name := f"f{number}") not in self._taken)
        return judge(VaryingEstimator(self._averages, space, names), self._features.sample, hint)

    @cached_property
    def _averages(self) -> "Averages":
        """Clean data has had pointwise rows so far."""
        from eqdiscover.features.weak.builder import Weak, WeakFeatures
        from eqdiscover.fit.varying.design import Averages

        features = self._features
        if not isinstance(features, WeakFeatures):
            features = Weak().build(self._observations, self._questions, np.random.default_rng(0))
        return Averages(features)


def may_have_closed_form(ruling: Ruling) -> bool:
    """Whether all that varies is a reaction or a speed of the field, as in a method's families."""
    variables, curves = ruling.search.space.variables, ruling.estimate.functions.values()
    terms = [column.term for column in ruling.search.leader.model.columns if calls([column.term])]
    of_fields = bool(curves) and all(curve.argument in variables.fields for curve in curves)
    return of_fields and all(variables.order(term) <= 1 for term in terms)


def _undefined(question: Question) -> Ruling:
    raise UserError(f"the equation for {text(question.target, 6)} is undefined on this data.")


def _wanted(question: Question, own: Finding, leading: Finding) -> bool:
    """Whether something is left, or a sum of many terms may only mimic a function."""
    variables = question.variables
    if leading.verdict == "supported":
        # The derivative in time of an equation with a source, such as u_tt = -u_t, lacks that.
        rates = (variables.derivatives([term]).values() for term in leading.equation.terms)
        derived = all(any(derivative.orders[0] for derivative in rate) for rate in rates)
        higher = variables.order(leading.equation.lhs) > variables.order(question.target)
        return higher and (derived or own.verdict == "approximate")
    many = len(leading.equation.terms) > 2 + policy.VARYING_COST
    return leading.verdict != "ambiguous" or bool(leading.excess) or many


def _wins(ruling: Ruling, plain: Ruling, question: Question) -> bool:
    """The judge has weighed functions against the library's terms. They must also be proven, and
    where they too leave a discrepancy, cut it as a further term would have to.

    Where constants leave none, functions were tried only in place of terms that might mimic them.
    """
    (own,), (other,) = ruling.findings, plain.findings
    beyond = set(own.equation.terms) - {*question.terms, *other.equation.terms}
    if not beyond or own.verdict == "poor_fit" or ruling.estimate.diagnoses[0].doubt:
        return False
    explained = other.verdict == "ambiguous" and not other.excess
    if explained and len(own.equation.terms) > len(other.equation.terms):
        return False
    return not own.excess or policy.SYSTEMATIC_RATIO * own.excess**2 < other.excess**2

"""The pipeline: observations, features, a method's candidates, and the judge's findings."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (its BLAS must be loaded for the thread limit to reach it)
from threadpoolctl import threadpool_limits

from eqdiscover.data.observations import Observations
from eqdiscover.data.structure import unwrapped, with_successors
from eqdiscover.errors import UserError, require_amount, require_whole
from eqdiscover.features.auto import Auto
from eqdiscover.features.base import FeatureBuilder
from eqdiscover.flow import discover_flow
from eqdiscover.inquiry import Inquiry, Means
from eqdiscover.judge.orders import (
    axis_orders,
    settle_axis_order,
    settle_space_order,
    settle_time_order,
    suggest_map,
)
from eqdiscover.judge.simulation import checked
from eqdiscover.methods.auto import Auto as AutoMethod
from eqdiscover.methods.base import Method
from eqdiscover.model.library import LibraryOptions, Question
from eqdiscover.model.written import Written, read_model
from eqdiscover.noise.saturation import without_saturated
from eqdiscover.problems.base import Case, Criterion, Problem
from eqdiscover.questions import Target, ask, second_order
from eqdiscover.result import Result
from eqdiscover.scoring import score
from eqdiscover.stopwatch import timed


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything that decides a result, besides the data."""

    features: FeatureBuilder = field(default_factory=Auto)
    method: Method = field(default_factory=AutoMethod)
    target: Target = "auto"
    model: str | Sequence[str] | None = None
    constants: Mapping[str, Any] = field(default_factory=dict)
    library: LibraryOptions = field(default_factory=LibraryOptions)
    noise: float = 0.0
    seed: int = 0
    refine: bool = True
    simulate: bool = True

    def __post_init__(self) -> None:
        require_amount("noise", self.noise)
        require_whole("seed", self.seed, 0)
        if not isinstance(self.constants, Mapping) or (self.constants and self.model is None):
            raise UserError(
                "constants names those of a model. Give model, and constants.NAME=VALUE."
            )
        if self.model is not None and self.library.only is not None:
            raise UserError("model and library.only both give the form. Leave one out.")


def solve(problem: Problem, settings: Settings) -> tuple[Case, Result]:
    """Load a problem, discover its equation, and only then look at its truth.

    The case comes back with the observations as they were used: noise added, axes settled.
    """
    case = problem.load()
    observations, result = _Pipeline(settings, case.criterion).run(case.observations)
    if case.truth:
        result = replace(result, truth=score(result.equations, case.truth))
    if case.follow_up and settings.simulate:
        further = case.follow_up(result)
        superseded = {detail.kind for detail in further}
        kept = [detail for detail in result.details if detail.kind not in superseded]
        result = replace(result, details=(*kept, *further))
    return replace(case, observations=observations), result


def run(observations: Observations, settings: Settings) -> Result:
    """Discover the equations behind the observations."""
    return _Pipeline(settings).run(observations)[1]


class _Pipeline:
    def __init__(self, settings: Settings, criterion: Criterion | None = None) -> None:
        self._settings = settings
        seconds = dict.fromkeys(("features", "method", "judge", "simulation"), 0.0)
        self._means = Means(
            settings.features, settings.method, settings.seed, settings.refine, criterion, seconds
        )

    def run(self, observations: Observations) -> tuple[Observations, Result]:
        # The matrices are small: more threads gain little, and stall badly on a busy machine.
        with threadpool_limits(1, "blas"):
            return self._run(observations)

    def _run(self, observations: Observations) -> tuple[Observations, Result]:
        settings, seconds = self._settings, self._means.seconds
        written = self._written(observations)
        observations = replace(observations, given=written.inputs) if written else observations
        observations, left_out = without_saturated(observations)
        noisy = observations.with_noise(settings.noise, np.random.default_rng([settings.seed, 0]))
        asked = re.findall(r"\w+", str(settings.model or settings.target))
        shaped = with_successors(noisy, asked)
        readings = axis_orders(unwrapped(shaped))
        observations, result = settle_axis_order(
            [self._discover(each, written) for each in readings]
        )
        result = settle_space_order(observations, result)
        if settings.simulate:
            with timed(seconds, "simulation"):
                result = checked(observations, result)
        notes = (*left_out, *observations.notes[len(noisy.notes) :], *result.notes)
        observations = replace(observations, notes=noisy.notes)
        return observations, replace(result, notes=notes, seconds=dict(seconds))

    def _discover(
        self, observations: Observations, written: Written | None
    ) -> tuple[Observations, Result]:
        """Equations in `_t`, with `target=auto` in `_tt` where those fail, then wider searches."""
        settings, notes = self._settings, tuple[str, ...]()
        free = settings.target == "auto" and settings.model is None
        if free and settings.method.name != "gep" and not self._means.criterion:
            answer = partial(self._answer, observations)
            if flow := discover_flow(observations, settings.library, settings.features, answer):
                return observations, flow
        if written:
            questions, notes = list(written.questions), written.notes
        else:
            questions = ask(observations, settings.target, settings.library)
        first = Inquiry(observations, questions, self._means)
        inquiries = [first]
        if free and (
            retries := second_order(
                observations, settings.library, first.findings, first.features.scattered
            )
        ):
            inquiries.append(Inquiry(observations, retries, self._means))
        inquiries, settled = _varied(inquiries)
        while True:
            results = [inquiry.result for inquiry in inquiries]
            result = reduce(settle_time_order, results)
            leads = (bool(set(own.findings) & set(result.findings)) for own in results)
            # A drive or a lag may yet explain a series in the order that is behind.
            hopeful = result.verdict != "supported" and not observations.variables.space
            pairs = [(i, lead) for i, lead in zip(inquiries, leads, strict=True) if lead or hopeful]
            if settled or not [inquiry for inquiry, lead in pairs if inquiry.widen(leading=lead)]:
                break
        invariants = tuple(total for total, _ in questions[0].totals)
        result = replace(result, notes=(*notes, *result.notes), invariants=invariants)
        return observations, suggest_map(observations, result) if free else result

    def _written(self, observations: Observations) -> Written | None:
        settings = self._settings
        if settings.model is None:
            return None
        variables = with_successors(observations, re.findall(r"\w+", str(settings.model))).variables
        return read_model(settings.model, settings.constants, variables, settings.library)

    def _answer(
        self, observations: Observations, questions: Sequence[Question], builder: FeatureBuilder
    ) -> Result:
        return Inquiry(observations, questions, replace(self._means, features=builder)).result


def _varied(inquiries: list[Inquiry]) -> tuple[list[Inquiry], bool]:
    """Let coefficients vary, the first order first. True if that leaves nothing to explain."""
    for count, inquiry in enumerate(inquiries, 1):
        if inquiry.may_vary:
            leading = reduce(settle_time_order, (each.result for each in inquiries))
            if inquiry.vary(leading.findings):
                return inquiries[:count], True
    return inquiries, False

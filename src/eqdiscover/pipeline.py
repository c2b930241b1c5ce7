"""The pipeline: observations, features, a method's candidates, and the judge's findings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import scipy.linalg  # noqa: F401  (its BLAS must be loaded for the thread limit to reach it)
from threadpoolctl import threadpool_limits

from eqdiscover.data.observations import Observations
from eqdiscover.errors import require_amount, require_whole
from eqdiscover.estimation import estimate, result_of
from eqdiscover.features.auto import Auto
from eqdiscover.features.base import FeatureBuilder
from eqdiscover.features.table import TableFeatures
from eqdiscover.flow import discover_flow
from eqdiscover.judge.orders import axis_orders, settle_axis_order, settle_time_order
from eqdiscover.methods.base import Method
from eqdiscover.methods.stridge import Stridge
from eqdiscover.model.library import LibraryOptions, Question
from eqdiscover.noise.saturation import without_saturated
from eqdiscover.problems.base import Case, Criterion, Problem
from eqdiscover.questions import Target, ask, needs_derivatives, second_order
from eqdiscover.result import Result
from eqdiscover.scoring import score
from eqdiscover.stopwatch import timed


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything that decides a result, besides the data."""

    features: FeatureBuilder = field(default_factory=Auto)
    method: Method = field(default_factory=Stridge)
    target: Target = "auto"
    library: LibraryOptions = field(default_factory=LibraryOptions)
    noise: float = 0.0
    seed: int = 0
    refine: bool = True
    simulate: bool = True

    def __post_init__(self) -> None:
        require_amount("noise", self.noise)
        require_whole("seed", self.seed, 0)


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
        self._settings, self._criterion = settings, criterion
        self._seconds = dict.fromkeys(("features", "method", "judge", "simulation"), 0.0)

    def run(self, observations: Observations) -> tuple[Observations, Result]:
        # The matrices are small: more threads gain little, and stall badly on a busy machine.
        with threadpool_limits(1, "blas"):
            return self._run(observations)

    def _run(self, observations: Observations) -> tuple[Observations, Result]:
        settings = self._settings
        observations, left_out = without_saturated(observations)
        noisy = observations.with_noise(settings.noise, np.random.default_rng([settings.seed, 0]))
        tried = [(reading, self._discover(reading)) for reading in axis_orders(noisy)]
        observations, result = settle_axis_order(tried)
        if settings.simulate and any(observations.variables.order(e.lhs) for e in result.equations):
            from eqdiscover.judge.simulation import after_simulation, check_by_simulation

            with timed(self._seconds, "simulation"):
                check = check_by_simulation(observations, result.equations, result.noise)
            result = after_simulation(result, check)
        return observations, replace(
            result, seconds=dict(self._seconds), notes=left_out + result.notes
        )

    def _discover(self, observations: Observations) -> Result:
        """Equations in `_t`, and with `target=auto` in `_tt` where those fail."""
        target, library = self._settings.target, self._settings.library
        if target == "auto" and self._settings.method.name != "gep" and not self._criterion:
            answer = partial(self._answer, observations)
            if flow := discover_flow(observations, library, self._settings.features, answer):
                return flow
        result = self._answer(observations, ask(observations, target, library))
        if target == "auto" and (retries := second_order(observations, library, result.findings)):
            result = settle_time_order(result, self._answer(observations, retries))
        return result

    def _answer(
        self,
        observations: Observations,
        questions: Sequence[Question],
        builder: FeatureBuilder | None = None,
    ) -> Result:
        settings, rng = self._settings, np.random.default_rng([self._settings.seed, 1])
        with timed(self._seconds, "features"):
            if self._criterion:
                features = self._criterion.features(observations)
            elif builder or needs_derivatives(questions):
                features = (builder or settings.features).build(observations, questions, rng)
            else:
                features = TableFeatures(observations, questions)
        with timed(self._seconds, "method"):
            proposals = [settings.method.propose(features, question, rng) for question in questions]
        with timed(self._seconds, "judge"):
            rulings = estimate(
                observations, features, questions, proposals, settings.refine, self._criterion
            )
        result = result_of(rulings, features, settings.method.name)
        details = result.details
        for proposal, equation in zip(proposals, result.equations, strict=True):
            details += proposal.details
            details += (proposal.conclude(equation),) if proposal.conclude else ()
        return replace(result, details=details)

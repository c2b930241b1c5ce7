"""The pipeline: observations, features, a method's candidates, and the judge's findings."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from eqdiscover.algebra.library import LibraryOptions, Question
from eqdiscover.data.observations import Observations
from eqdiscover.errors import require_amount, require_whole
from eqdiscover.features.auto import Auto
from eqdiscover.features.base import FeatureBuilder
from eqdiscover.features.table import TableFeatures
from eqdiscover.judge.hearing import judge
from eqdiscover.methods.base import Method
from eqdiscover.methods.stridge import Stridge
from eqdiscover.problems.base import Case, Problem
from eqdiscover.questions import Target, ask, needs_derivatives
from eqdiscover.result import Result
from eqdiscover.scoring import score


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


class Stopwatch:
    """Seconds spent in each stage."""

    def __init__(self) -> None:
        self.seconds = defaultdict(float, features=0.0, method=0.0, judge=0.0, simulation=0.0)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start


def solve(problem: Problem, settings: Settings) -> tuple[Case, Result]:
    """Load a problem, discover its equation, and only then look at its truth."""
    case = problem.load()
    result = run(case.observations, settings)
    if case.truth:
        result = replace(result, truth=score(result.equations, case.truth))
    if case.follow_up and settings.simulate:
        result = replace(result, details=(*result.details, *case.follow_up(result)))
    return case, result


def run(observations: Observations, settings: Settings) -> Result:
    """Discover the equations behind the observations."""
    watch = Stopwatch()
    observations = observations.with_noise(
        settings.noise, np.random.default_rng([settings.seed, 0])
    )
    result = _answer(
        observations, ask(observations, settings.target, settings.library), settings, watch
    )
    return replace(result, seconds=dict(watch.seconds))


def _answer(
    observations: Observations, questions: Sequence[Question], settings: Settings, watch: Stopwatch
) -> Result:
    rng = np.random.default_rng([settings.seed, 1])
    with watch.stage("features"):
        if needs_derivatives(questions):
            features = settings.features.build(observations, questions, rng)
        else:
            features = TableFeatures(observations, questions)
    with watch.stage("method"):
        proposals = [settings.method.propose(features, question, rng) for question in questions]
    with watch.stage("judge"):
        findings = [judge(features, *pair) for pair in zip(questions, proposals, strict=True)]
    details = [*features.details(), *(d for proposal in proposals for d in proposal.details)]
    return Result(
        tuple(findings),
        features.name,
        settings.method.name,
        features.noise,
        features.notes,
        tuple(details),
    )

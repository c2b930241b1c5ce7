"""Choosing the feature builder from the data's layout and noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eqdiscover.data.observations import Observations
from eqdiscover.features.base import Features
from eqdiscover.features.finite_difference import FiniteDifference
from eqdiscover.features.secants import Secants
from eqdiscover.features.survey import fewest_points, highest_orders, survey
from eqdiscover.model.library import Question
from eqdiscover.numerics.stencils import is_even
from eqdiscover.stopwatch import importing

FEW_READINGS = 150
FEW_IRREGULAR_READINGS = 600
FEW_POSITIONS = 24
FEWEST_READINGS, FEWEST_FRAMES = 30, 4
FEWEST_TIMES, MOST_SMOOTHED_RUNS = 12, 4
PRECISE = 1e-3  # the relative error of pointwise derivatives up to which averaging gains nothing
QUIET = 1e-6


@dataclass(frozen=True, kw_only=True)
class Auto:
    """A smoother for sparse data, differences for a clean and fine grid, and else the weak form."""

    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> Features:
        if _rough_series(observations):
            return Secants().build(observations, questions, rng)
        if _sparse(observations, questions):
            with importing():
                from eqdiscover.features.gp import GaussianProcess
                from eqdiscover.features.spline import Spline

            axes = observations.variables.axes
            smoother = GaussianProcess() if "t" in axes and len(axes) == 3 else Spline()
            return smoother.build(observations, questions, rng)
        surveyed = survey(observations, questions, "auto")
        if not any(block.noisier_than(QUIET) for block in surveyed.blocks):
            differences = FiniteDifference().from_survey(surveyed, rng)
            used = surveyed.variables.derivatives(
                e for q in questions for e in (q.target, *q.symbols)
            )
            if differences.relative_error(list(used)) < PRECISE:
                return differences
        with importing():
            from eqdiscover.features.weak import Weak

        return Weak().from_survey(surveyed, questions, rng)


def _rough_series(observations: Observations) -> bool:
    """Whether time series are too short, too many or too uneven to be worth smoothing."""
    if observations.variables.axes != ("t",):
        return False
    times = [np.unique(run.coordinates["t"]) for run in observations.runs]
    fewest = min(map(len, times))
    if fewest < FEWEST_TIMES or (fewest < FEW_READINGS and len(times) > MOST_SMOOTHED_RUNS):
        return True
    longest = max(times, key=len)
    even = observations.gridded and is_even(longest, tolerance=0.2)
    steps = np.diff(longest)
    return not even and (
        len(longest) >= FEW_IRREGULAR_READINGS or steps.mean() > 3 * np.median(steps)
    )


def _sparse(observations: Observations, questions: Sequence[Question]) -> bool:
    if not observations.gridded:
        return True
    variables, run = observations.variables, max(observations.runs, key=lambda run: run.shape)
    readings = min(np.isfinite(values).sum() for values in run.fields.values())
    if readings < 0.7 * np.prod(run.shape):
        return len(variables.axes) <= 2 and readings < 20_000
    if not variables.space:
        even = is_even(run.coordinates["t"], tolerance=0.2)
        return readings < (FEW_READINGS if even else FEW_IRREGULAR_READINGS)
    enough = run.shape[0] >= fewest_points(highest_orders(variables, questions))[0]
    few = run.shape[1] < FEW_POSITIONS if enough else run.shape[0] >= FEWEST_FRAMES
    return len(variables.axes) == 2 and few and readings >= FEWEST_READINGS

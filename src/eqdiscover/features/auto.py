"""Choosing the feature builder from the data's layout and noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eqdiscover.algebra.library import Question
from eqdiscover.data.observations import Observations
from eqdiscover.features.base import Features
from eqdiscover.features.finite_difference import FiniteDifference


@dataclass(frozen=True, kw_only=True)
class Auto:
    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> Features:
        if not observations.gridded:
            from eqdiscover.features.spline import Spline

            return Spline().build(observations, questions, rng)
        return FiniteDifference().build(observations, questions, rng)

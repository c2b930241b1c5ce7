"""Rough derivatives of time series that are too short, too many or too uneven to smooth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations, Points, Run
from eqdiscover.errors import UserError
from eqdiscover.features.table import TableFeatures
from eqdiscover.model.library import Question

MOST_GROUPS = 400


class SecantFeatures(TableFeatures):
    name = "secants"


@dataclass(frozen=True, kw_only=True)
class Secants:
    """Slopes between the means of neighbouring readings. They only start the trajectory fit."""

    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> SecantFeatures:
        runs = [table for run in observations.runs if (table := _with_slopes(run))]
        if not runs:
            raise UserError(
                "no run has readings at two times, so nothing shows a change. Give more."
            )
        return SecantFeatures(Observations(tuple(runs)), questions)


def _with_slopes(run: Run) -> Points | None:
    times, groups = np.unique(run.coordinates["t"], return_inverse=True)
    if len(times) < 2:
        return None
    groups = groups * min(len(times), MOST_GROUPS) // len(times)
    middles, fields = _means(groups, run.coordinates["t"]), dict[str, Array]()
    for name, values in run.fields.items():
        means = _means(groups, values)
        if (known := np.isfinite(means)).any():
            means = np.interp(middles, middles[known], means[known])
        slopes = np.gradient(means, middles)
        fields |= {name: means, f"{name}_t": slopes, f"{name}_tt": np.gradient(slopes, middles)}
    return Points({"t": middles}, fields)


def _means(groups: Array, values: Array) -> Array:
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(groups, np.where(known, values, 0)) / np.bincount(groups, known)

"""Readings from sensors that stay in place along a line."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations, Run

FEWEST_SENSORS, MOST_SENSORS = 3, 64  # the most, over all fields, that a filter can afford
FEW_SENSORS, FEW_TIMES = 8, 8
SMOOTH = 0.25  # the error of interpolating a sensor from its neighbours, over the spread


@dataclass(frozen=True, eq=False)
class Sensors:
    """Every run has a sensor at each of `positions`."""

    observations: Observations
    positions: Array

    @classmethod
    def of(cls, observations: Observations) -> "Sensors | None":
        variables = observations.variables
        if len(variables.axes) != 2 or variables.axes[0] != "t":
            return None
        first, *others = (
            np.unique(run.coordinates[variables.space[0]]) for run in observations.runs
        )
        same = all(np.array_equal(first, other) for other in others)
        if not (same and FEWEST_SENSORS <= len(first) <= MOST_SENSORS / len(variables.fields)):
            return None
        sensors = cls(observations, first)
        series = (
            own
            for run in observations.runs
            for name in run.fields
            for own in sensors.series(run, name)
        )
        return sensors if all(np.isfinite(values).sum() > 1 for _, values in series) else None

    def series(self, run: Run, field: str) -> Iterator[tuple[Array, Array]]:
        """Each sensor's times and readings."""
        times, places = run.coordinates.values()
        for index, position in enumerate(self.positions):
            if isinstance(run, Grid):
                yield times, run.fields[field][:, index]
            else:
                yield times[places == position], run.fields[field][places == position]

    @cached_property
    def sparse_but_smooth(self) -> bool:
        """Whether there are few times, or else few sensors with nothing much between them."""
        runs = self.observations.runs
        if max(len(np.unique(run.coordinates["t"])) for run in runs) < FEW_TIMES:
            return True
        few = len(self.positions) <= FEW_SENSORS
        return few and all(
            self._roughness(run, name) < SMOOTH for run in runs for name in run.fields
        )

    def _roughness(self, run: Run, field: str) -> float:
        times, profiles = np.unique(run.coordinates["t"]), []
        for own, values in self.series(run, field):
            known = np.flatnonzero(np.isfinite(values))
            known = known[np.argsort(own[known])]
            profiles.append(np.interp(times, own[known], values[known]))
        values, gaps = np.array(profiles), np.diff(self.positions)[:, None]
        between = (values[:-2] * gaps[1:] + values[2:] * gaps[:-1]) / (gaps[1:] + gaps[:-1])
        return float(np.sqrt(np.mean((values[1:-1] - between) ** 2)) / (values.std() or 1.0))

"""Each field's readings in each run, whatever their layout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations, Run
from eqdiscover.errors import UserError

LEAST_READINGS, LEAST_PLACES = 8, 3
MOST_READINGS = 60_000


@dataclass(frozen=True, eq=False)
class Readings:
    """One field's finite readings in one run: the user's are `offset + scale * values`."""

    places: Mapping[str, Array]
    values: Array
    offset: float = 0.0
    scale: float = 1.0

    @staticmethod
    def of(run: Run, field: str) -> "Readings":
        where = np.nonzero(np.isfinite(run.fields[field]))
        places = {
            name: np.asarray(values, float)[where[index if isinstance(run, Grid) else 0]]
            for index, (name, values) in enumerate(run.coordinates.items())
        }
        return Readings(places, np.asarray(run.fields[field][where], float))

    @property
    def original(self) -> Array:
        return self.offset + self.scale * self.values

    def __len__(self) -> int:
        return len(self.values)

    def only(self, chosen: Array) -> "Readings":
        places = {name: values[chosen] for name, values in self.places.items()}
        return replace(self, places=places, values=self.values[chosen])

    def thinned(self, most: int) -> "Readings":
        """Up to `most` readings, drawn at random but always the same."""
        if len(self) <= most:
            return self
        return self.only(np.sort(np.random.default_rng(0).permutation(len(self))[:most]))


def readings_of(observations: Observations) -> list[list[Readings]]:
    """For each run, each field's readings as they were given."""
    fields = observations.variables.fields
    return [
        [_finite(run, name).thinned(MOST_READINGS) for name in fields] for run in observations.runs
    ]


def count(run: Sequence[Readings]) -> int:
    return sum(map(len, run))


def standardised(runs: Sequence[Sequence[Readings]]) -> list[tuple[Readings, ...]]:
    """The readings with each field scaled to a mean of 0 and a deviation of 1 over all runs."""
    fields = []
    for field in zip(*runs, strict=True):
        pooled = np.concatenate([run.original for run in field])
        offset = float(pooled.mean())
        scale = float(pooled.std()) if np.ptp(pooled) else abs(offset) or 1.0
        fields.append(
            [Readings(r.places, (r.original - offset) / scale, offset, scale) for r in field]
        )
    return list(zip(*fields, strict=True))


def _finite(run: Run, field: str) -> Readings:
    readings = Readings.of(run, field)
    if len(readings) < LEAST_READINGS:
        raise UserError(
            f"{field} has {len(readings)} readings in a run, and a smooth field needs "
            f"{LEAST_READINGS}. Give more readings."
        )
    for name, values in readings.places.items():
        if (distinct := len(np.unique(values))) < LEAST_PLACES:
            raise UserError(
                f"{field} is read at only {distinct} value(s) of {name}, which shows no derivative "
                f"along it. Give at least {LEAST_PLACES}, or leave {name} out."
            )
    return readings

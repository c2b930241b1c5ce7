"""The readings of all runs in the order that a filter meets them, and the known signals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline

from eqdiscover.arrays import Array
from eqdiscover.fit.trajectory.kalman import Schedule
from eqdiscover.fit.trajectory.tape import Signals

Series = tuple[Array, Array]
"""Finite values with their times, in order of time."""

RESOLVED = 0.15  # the change between readings, over the spread, that still shows the dynamics
STRETCHES, GOLDEN = 10, 0.618034


@dataclass(frozen=True, eq=False)
class Record:
    """One entry per reading, in order of segment and time. A segment has a start of its own."""

    runs: Array
    segments: Array
    times: Array
    channels: Array
    readings: Array
    used: Array

    @classmethod
    def of(cls, runs: Sequence[Sequence[Series]]) -> "Record":
        """From each run's series, one per channel."""
        parts = [
            (np.full(len(times), run), times, np.full(len(times), channel), values)
            for run, channels in enumerate(runs)
            for channel, (times, values) in enumerate(channels)
        ]
        owners, times, channels, values = map(np.concatenate, zip(*parts, strict=True))
        order = np.lexsort([values, channels, times, owners])
        used = np.ones(len(order), dtype=bool)
        return cls(owners, owners, times, channels, values, used).only(order)

    def only(self, chosen: Array) -> "Record":
        picked = {name: getattr(self, name)[chosen] for name in self.__dataclass_fields__}
        return Record(**picked).cut(np.zeros(len(picked["times"]), dtype=bool))

    def cut(self, starts: Array) -> "Record":
        """With a new segment from each of these readings."""
        starts = starts | (np.diff(self.segments, prepend=-1) != 0)
        return replace(self, segments=np.cumsum(starts) - 1)

    @cached_property
    def schedule(self) -> Schedule:
        starts = np.diff(self.segments, prepend=-1) != 0
        new = starts | (np.diff(self.times, prepend=np.nan) != 0)
        firsts = np.append(np.flatnonzero(new), len(new))
        bounds = np.append(np.flatnonzero(starts[new]), new.sum())
        arrays = self.channels, self.readings, self.used
        return Schedule(self.times[new], bounds, self.runs[starts], firsts, *arrays)

    @cached_property
    def edges(self) -> Array:
        """The first reading of each segment, and then the number of readings."""
        return self.schedule.firsts[self.schedule.bounds]

    @cached_property
    def steps(self) -> Array:
        """For each reading, the index of its time."""
        return np.repeat(np.arange(len(self.schedule.times)), np.diff(self.schedule.firsts))

    @cached_property
    def interval(self) -> float:
        """The mean time between readings."""
        count = len(self.schedule.times) - len(self.schedule.runs)
        return float(self.durations.sum() / max(count, 1)) or 1.0

    @cached_property
    def durations(self) -> Array:
        return self.times[self.edges[1:] - 1] - self.times[self.edges[:-1]]

    def by_channel(self, values: Array) -> list[Array]:
        """The used readings' entries, for each channel."""
        return [values[self.used & (self.channels == c)] for c in range(self.channels.max() + 1)]

    def changes(self, order: int = 1, stride: int = 1) -> list[Array]:
        """Each channel's differences of its readings within segments."""
        found = []
        for values, segments in zip(
            *map(self.by_channel, (self.readings, self.segments)), strict=True
        ):
            values, segments = values[::stride], segments[::stride]
            found.append(np.diff(values, order)[segments[order:] == segments[:-order]])
        return found

    @cached_property
    def levels(self) -> Array:
        """The size of the signal at each reading, from it and its neighbours."""
        levels = np.empty(len(self.times))
        for channel in range(self.channels.max() + 1):
            own = np.flatnonzero(self.channels == channel)
            sizes, joined = np.abs(self.readings[own]), np.diff(self.segments[own]) == 0
            before = np.append(sizes[:1], np.where(joined, sizes[:-1], sizes[1:]))
            after = np.append(np.where(joined, sizes[1:], sizes[:-1]), sizes[-1:])
            levels[own] = (before + sizes + after) / 3
        return levels

    def spreads(self, fields: Array) -> Array:
        """Each field's standard deviation. `fields` gives the field of each channel."""
        values = _pooled(self.by_channel(self.readings), fields)
        return np.array([own.std() or abs(own[0]) or 1.0 for own in values])

    def noise(self, fields: Array) -> Array:
        """A first guess at each field's white noise, from third differences."""
        return np.minimum(np.sqrt(self._mean_squares(fields, 3, 1) / 20), self.spreads(fields) / 3)

    def stride(self, fields: Array, share: float) -> int:
        """The most readings over which no field changes by this share of its spread."""
        limits = 2.2 * self.noise(fields) ** 2 + (share * self.spreads(fields)) ** 2
        stride = 1
        while (self._mean_squares(fields, 1, 2 * stride) < limits).all():
            stride *= 2
        return stride

    def shortened(self, most: int, fields: Array, *, thin: bool) -> "Record":
        """About `most` readings: fewer times while they show the dynamics, then some stretches."""
        if len(self.times) <= most:
            return self
        stride = min(self.stride(fields, RESOLVED), -(-len(self.times) // most)) if thin else 1
        record = self.only((self.steps - self.schedule.bounds[self.segments]) % stride == 0)
        if (share := most / len(record.times)) >= 1:
            return record
        if len(record.durations) > STRETCHES / share:
            return record.only(record.segments * share % 1 < share)
        # Steps of the golden ratio cannot fall in with a period of the data.
        stretch, phase = np.divmod(record.steps * STRETCHES / len(record.schedule.times), 1)
        phase -= (stretch * GOLDEN % 1) * (1 - share)
        return record.cut(np.diff(stretch, prepend=0) > 0).only((phase >= 0) & (phase < share))

    def _mean_squares(self, fields: Array, order: int, stride: int) -> Array:
        changes = _pooled(self.changes(order, stride), fields)
        return np.array([np.mean(own**2) if len(own) else np.inf for own in changes])


def _pooled(by_channel: Sequence[Array], fields: Array) -> list[Array]:
    owners = [np.flatnonzero(fields == field).tolist() for field in range(fields.max() + 1)]
    return [np.concatenate([by_channel[channel] for channel in own]) for own in owners]


def series_of(times: Array, values: Array) -> Series:
    known = np.flatnonzero(np.isfinite(values))
    order = known[np.argsort(times[known], kind="stable")]
    return np.asarray(times[order], float), np.asarray(values[order], float)


def signals_of(runs: Sequence[Sequence[Series]], held: Sequence[bool]) -> Signals:
    """From each run's series, one per signal. Readings at one time are averaged."""
    parts, lengths = [(np.zeros(0),) * 3], []
    for times, values in (series for run in runs for series in run):
        times, groups = np.unique(times, return_inverse=True)
        values = np.bincount(groups, values) / np.bincount(groups)
        slopes = CubicSpline(times, values)(times, 1) if np.ptp(values) else 0 * values
        parts.append((times, values, slopes))
        lengths.append(len(times))
    ends = np.cumsum(lengths, dtype=np.int64)
    bounds = np.column_stack([ends - lengths, ends]).reshape(len(runs), len(held), 2)
    times, values, slopes = map(np.concatenate, zip(*parts, strict=True))
    return Signals(times, values, slopes, bounds.astype(np.int64), np.array(held, dtype=bool))

"""Observations: named fields on a grid or at scattered points, from one or several runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from eqdiscover.algebra.symbols import Variables
from eqdiscover.arrays import Array


@dataclass(frozen=True)
class Grid:
    """Fields on a tensor grid.

    `coordinates` holds one strictly increasing vector per axis, evenly spaced or not, in the
    order t, x, y, z. Each field has one real value per node in that order, and NaN where missing.
    An ODE is a grid with the one axis t.
    """

    coordinates: Mapping[str, Array]
    fields: Mapping[str, Array]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(values) for values in self.coordinates.values())


@dataclass(frozen=True)
class Points:
    """Readings at sensors or scattered points, or the rows of a plain table.

    Every coordinate and field is a vector with one entry per reading; a field may hold NaN.
    A plain table may have no coordinates at all.
    """

    coordinates: Mapping[str, Array]
    fields: Mapping[str, Array]

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(next(iter(self.fields.values()))),)


Run = Grid | Points


@dataclass(frozen=True)
class Observations:
    """Runs of one system. All are grids or all are points, with the same fields and axes.

    `given` fields may stand on the right, and get no equation of their own. `names` maps our
    names to the user's, and `notes` are sentences about how the data was read. `open_order` marks
    arrays whose shape does not tell time from an equally long axis of space, and `open_space`
    those whose shape does not tell equally long axes of space apart.
    """

    runs: tuple[Run, ...]
    given: tuple[str, ...] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    open_order: bool = False
    open_space: bool = False

    @property
    def variables(self) -> Variables:
        return Variables(tuple(self.runs[0].fields), tuple(self.runs[0].coordinates))

    @property
    def evolving(self) -> tuple[str, ...]:
        return tuple(name for name in self.runs[0].fields if name not in self.given)

    @property
    def gridded(self) -> bool:
        return isinstance(self.runs[0], Grid)

    def with_noise(self, level: float, rng: np.random.Generator) -> "Observations":
        """Add Gaussian noise of `level` times each field's standard deviation."""
        if not level:
            return self

        def noisy(values: Array) -> Array:
            size = level * np.nanstd(values)
            draw = rng.normal(0, size, values.shape)
            return np.add(draw, values, out=draw)

        runs = (
            replace(run, fields={name: noisy(values) for name, values in run.fields.items()})
            for run in self.runs
        )
        return replace(self, runs=tuple(runs))

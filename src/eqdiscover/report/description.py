"""What was read, in a form that outlives the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eqdiscover.algebra.symbols import Variables
from eqdiscover.data.observations import Observations


@dataclass(frozen=True)
class Description:
    """`coordinates` holds each axis's lowest and highest value, and `shapes` one shape per run.

    `grid` holds the first run's positions along each axis of space, if it is a grid.
    """

    layout: str
    fields: Sequence[str]
    given: Sequence[str]
    coordinates: Mapping[str, Sequence[float]]
    shapes: Sequence[Sequence[int]]
    grid: Mapping[str, Sequence[float]]
    missing: int
    names: Mapping[str, str]
    notes: Sequence[str]

    @classmethod
    def of(cls, observations: Observations) -> "Description":
        runs, variables = observations.runs, observations.variables
        return cls(
            layout=_layout(observations),
            fields=list(variables.fields),
            given=list(observations.given),
            coordinates={
                axis: [
                    float(min(run.coordinates[axis].min() for run in runs)),
                    float(max(run.coordinates[axis].max() for run in runs)),
                ]
                for axis in variables.axes
            },
            shapes=[list(run.shape) for run in runs],
            grid={
                axis: runs[0].coordinates[axis].tolist()
                for axis in variables.space * observations.gridded
            },
            missing=sum(int(np.isnan(v).sum()) for run in runs for v in run.fields.values()),
            names=dict(observations.names),
            notes=list(observations.notes),
        )

    @property
    def variables(self) -> Variables:
        return Variables(tuple(self.fields), tuple(self.coordinates))

    def lines(self) -> dict[str, str]:
        """The description as labelled lines of text."""
        fields = (self._named(name) + " (given)" * (name in self.given) for name in self.fields)
        spans = (
            f"{self._named(axis)} from {low:.6g} to {high:.6g}"
            for axis, (low, high) in self.coordinates.items()
        )
        sizes = dict.fromkeys(" x ".join(map(str, shape)) for shape in self.shapes)
        unit = f"({', '.join(self.coordinates)})" if "grid" in self.layout else "rows"
        runs = f"{len(self.shapes)} runs of " if len(self.shapes) > 1 else ""
        lines = {
            "Fields": ", ".join(fields),
            "Coordinates": ", ".join(spans),
            "Layout": f"{self.layout}, {runs}{' or '.join(sizes)} {unit}",
            "Missing": f"{self.missing} values, left out" if self.missing else "",
        }
        return {label: line for label, line in lines.items() if line}

    def _named(self, name: str) -> str:
        original = self.names.get(name, name)
        return name if original == name else f"{name} ('{original}')"


def _layout(observations: Observations) -> str:
    run, space = observations.runs[0], observations.variables.space
    if observations.gridded:
        steps = [np.diff(values) for values in run.coordinates.values() if len(values) > 1]
        even = all(np.allclose(step, step[0], rtol=1e-6, atol=0) for step in steps)
        return ("even grid" if even else "uneven grid") + " in time" * (not space)
    if not space:
        return "table"
    places = np.unique(sum((k + np.pi) * run.coordinates[axis] for k, axis in enumerate(space)))
    return f"{len(places)} sensors" if 4 * len(places) <= run.shape[0] else "scattered points"

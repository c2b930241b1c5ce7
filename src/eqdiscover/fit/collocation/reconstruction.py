"""The fitted fields on a regular grid, with their uncertainty."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid
from eqdiscover.features.readings import Readings
from eqdiscover.fit.collocation.linear import Linearised, Reduced

DRAWS = 48
POINTS_PER_CELL = 2
LEAST_POINTS = {1: 500, 2: 120}


@dataclass(frozen=True)
class FittedRun:
    """Each field's mean and standard deviation on one grid, its readings, and the mesh's edges."""

    mean: Grid
    std: Mapping[str, Array]
    readings: Mapping[str, Readings]
    edges: Mapping[str, Array]


@dataclass(frozen=True)
class Reconstruction:
    """The fitted runs. For a benchmark, `truth` is its one field on the first run's grid."""

    kind: ClassVar[str] = "reconstruction"

    runs: tuple[FittedRun, ...]
    noise: Mapping[str, float]
    truth: Array | None = None

    def beside(
        self, truth: Callable[[Mapping[str, Array]], Array], domain: object
    ) -> "Reconstruction":
        """With the true field. The fit covers the box of the readings, whatever the domain."""
        points = self.runs[0].mean.coordinates
        places = np.meshgrid(*points.values(), indexing="ij")
        values = truth({name: grid.ravel() for name, grid in zip(points, places, strict=True)})
        return replace(self, truth=values.reshape(places[0].shape))

    @property
    def field_error(self) -> float:
        """The worst field's mean standard deviation, over its spread."""
        errors = [
            [run.std[name].mean() / run.readings[name].scale for name in run.std]
            for run in self.runs
        ]
        return float(np.mean(errors, axis=0).max())

    def summary(self) -> dict[str, Any]:
        cells = [{name: len(edges) - 1 for name, edges in run.edges.items()} for run in self.runs]
        noise = ", ".join(f"{level:.3g} in {name}" for name, level in self.noise.items())
        summary = {
            "cells": cells,
            "noise": dict(self.noise),
            "field_error": self.field_error,
            "message": f"Field and equation were fitted together, and leave a noise of {noise}.",
        }
        if self.truth is not None:
            (mean,) = self.runs[0].mean.fields.values()
            summary["true_rms_error"] = float(np.sqrt(np.mean((mean - self.truth) ** 2)))
        return summary


def reconstruct(linear: Linearised, reduced: Reduced, noise: Array) -> Reconstruction:
    """Draws vary the coefficients of the equations, and the fields for given coefficients."""
    rng = np.random.default_rng(0)
    variables = linear.state.variables
    changes = reduced.draws(DRAWS, rng)
    runs = []
    for run, shifts in zip(linear.runs, reduced.shifts, strict=True):
        mesh, readings = run.surface.mesh, run.surface.frame.readings
        edges = {name: mesh.axes[mesh.names.index(name)].edges for name in variables.axes}
        points = {name: _even(values, len(edges)) for name, values in edges.items()}
        means = mesh.on_grid(run.surface.coefficients, points)
        draws = mesh.on_grid(run.posterior.draws(DRAWS, rng) + shifts[..., :-1] @ changes, points)
        stds = np.sqrt(np.mean(draws**2, axis=-1))
        fields = dict(zip(variables.fields, readings, strict=True))
        mean = {n: f.offset + f.scale * means[..., i] for i, (n, f) in enumerate(fields.items())}
        std = {n: f.scale * stds[..., i] for i, (n, f) in enumerate(fields.items())}
        runs.append(FittedRun(Grid(points, mean), std, fields, edges))
    levels = {
        name: float(level * runs[0].readings[name].scale)
        for name, level in zip(variables.fields, noise, strict=True)
    }
    return Reconstruction(tuple(runs), levels)


def _even(edges: Array, axes: int) -> Array:
    return np.linspace(edges[0], edges[-1], max(POINTS_PER_CELL * len(edges), LEAST_POINTS[axes]))

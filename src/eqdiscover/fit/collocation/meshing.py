"""Moving a state to meshes that suit its fields."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqdiscover.features.readings import Readings
from eqdiscover.features.spline.grading import finer_mesh, graded_mesh, tolerance_for
from eqdiscover.features.spline.mesh import Mesh
from eqdiscover.features.spline.surface import Frame
from eqdiscover.fit.collocation.cells import Cells
from eqdiscover.fit.collocation.linear import State

WORK = 1.5e9  # operations in the factorisations of all runs, for one field
LEAST_CELLS = 12
FINER = 1.3


def wanted_meshes(state: State, fineness: float) -> list[Mesh]:
    """Meshes graded to the state's fields, with `fineness` times the usual cells on each axis."""
    work = WORK / len(state.surfaces) ** 0.5 / len(state.noise) ** 2
    tolerance = tolerance_for(state.noise, len(state.variables.axes))
    meshes = [graded_mesh(surface, tolerance, work, LEAST_CELLS) for surface in state.surfaces]
    return meshes if fineness == 1 else [finer_mesh(mesh, fineness) for mesh in meshes]


def suits(state: State, meshes: list[Mesh]) -> bool:
    """Whether the state's meshes are nowhere much coarser than these, and cost little more."""
    return all(_alike(s.mesh, mesh) for s, mesh in zip(state.surfaces, meshes, strict=True))


def on_meshes(
    state: State, meshes: list[Mesh], readings: Sequence[Sequence[Readings]] = ()
) -> State:
    """The state on new meshes, perhaps with more readings, and a prior that follows its fields."""
    readings = readings or [surface.frame.readings for surface in state.surfaces]
    parts = zip(state.surfaces, meshes, readings, strict=True)
    surfaces = tuple(s.on(Frame(mesh, fields, s.projected(mesh))) for s, mesh, fields in parts)
    cells = tuple(Cells(mesh, state.variables) for mesh in meshes)
    return replace(state, surfaces=surfaces, cells=cells)


def on_finer_meshes(state: State) -> State:
    return on_meshes(state, [finer_mesh(surface.mesh, FINER) for surface in state.surfaces])


def beside(state: State, other: State) -> State:
    """The state on the meshes and prior of another, so that their evidence can be compared."""
    surfaces = tuple(a.on(b.frame) for a, b in zip(state.surfaces, other.surfaces, strict=True))
    return replace(state, surfaces=surfaces, cells=other.cells, least_noise=other.least_noise)


def _alike(old: Mesh, new: Mesh) -> bool:
    before = {axis.name: axis for axis in old.axes}
    for axis in new.axes:
        other = before[axis.name]
        widths = np.diff(other.edges)[other.cell_of(axis.within_cells(np.array([0.5])))]
        if (widths > 1.35 * np.diff(axis.edges)).any():
            return False
    return old.size < 1.4 * new.size

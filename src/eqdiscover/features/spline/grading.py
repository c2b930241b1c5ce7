"""Meshes: a first one from the layout of the readings, and better ones from a fitted surface."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.interpolate import BSpline
from scipy.ndimage import gaussian_filter1d

from eqdiscover.arrays import Array
from eqdiscover.features.readings import Readings
from eqdiscover.features.spline.mesh import Axis, Mesh
from eqdiscover.features.spline.surface import Surface

LEAST_CELLS = 4
MOST_CELLS = 4000
MOST_GRADING = 12.0


def first_mesh(readings: Sequence[Readings], degrees: Mapping[str, int], work: float) -> Mesh:
    """Even cells over the box of the readings, about as many as the readings can resolve."""
    count = max(map(len, readings))
    side = count ** (1 / len(degrees))
    places = {n: np.unique(np.concatenate([f.places[n] for f in readings])) for n in degrees}

    def build(factor: float) -> Mesh:
        axes = []
        for name, values in places.items():
            wanted = 1.5 * side if len(degrees) == 1 else min(2 * len(values), side, 40)
            edges = np.linspace(values[0], values[-1], _cells(factor * wanted) + 1)
            axes.append(Axis(name, edges, degrees[name]))
        return Mesh(axes)

    return _affordable(build, work)


def tolerance_for(noise: Array, axes: int) -> Array:
    """The detail that a cell may hold. Cells are cheap along a single axis, and errors add up."""
    return (0.1 if axes > 1 else 0.01) * np.sqrt(noise)


def graded_mesh(surface: Surface, tolerance: Array, work: float, least: int) -> Mesh:
    """A mesh with about `tolerance` of detail per cell and field, and `least` cells an axis."""
    wanted = [_cells_wanted(surface, d, tolerance, least) for d in range(len(surface.mesh.axes))]
    return _divided(surface.mesh, wanted, work)


def finer_mesh(mesh: Mesh, factor: float) -> Mesh:
    """The same grading with `factor` times the cells along each axis."""
    return _divided(mesh, [np.full(cells, factor) for cells in mesh.cells], math.inf)


def _cells_wanted(surface: Surface, index: int, tolerance: Array, least: int) -> Array:
    """Into how many cells each cell of one axis should be cut.

    A spline of degree p errs in proportion to the jumps of its p-th derivative times the p-th
    power of the cell's width, and that product falls as the (p + 1)-th power of the width.
    """
    axis = surface.mesh.axes[index]
    values = (surface.coefficients / tolerance).reshape(*surface.mesh.shape, -1)
    inside = [slice(other.degree // 2, -(other.degree // 2)) for other in surface.mesh.axes]
    inside[index] = slice(None)
    lines = np.moveaxis(values[tuple(inside)], index, 0).reshape(axis.size, -1)
    span, centres = np.ptp(axis.edges), axis.within_cells(np.array([0.5]))
    widths = np.diff(axis.edges) / span
    top = BSpline(axis.knots / span, lines, axis.degree)(centres / span, nu=axis.degree)
    jumps = np.diff(top, axis=0) * np.sqrt(widths[1:] * widths[:-1])[:, None] ** axis.degree
    detail = np.pad(np.mean(jumps**4, axis=1) ** 0.25, 1, mode="edge")
    density = np.maximum(detail[1:], detail[:-1]) ** (1 / (axis.degree + 1)) / widths
    density = np.maximum(density, max(least, density.max() / MOST_GRADING))
    return density * widths


def _divided(mesh: Mesh, wanted: Sequence[Array], work: float) -> Mesh:
    def build(factor: float) -> Mesh:
        pairs = zip(mesh.axes, wanted, strict=True)
        return Mesh([_divided_axis(axis, factor * parts) for axis, parts in pairs])

    return _affordable(build, work)


def _divided_axis(axis: Axis, parts: Array) -> Axis:
    """Cut each cell into its share of parts, and smooth the widths as the prior assumes."""
    counted = np.concatenate([[0], np.cumsum(parts)])
    edges = np.interp(np.linspace(0, counted[-1], _cells(counted[-1]) + 1), counted, axis.edges)
    widths = np.exp(gaussian_filter1d(np.log(np.diff(edges)), 2.5, mode="nearest", truncate=6))
    fractions = np.concatenate([[0], np.cumsum(widths)]) / widths.sum()
    return Axis(axis.name, axis.edges[0] + np.ptp(axis.edges) * fractions, axis.degree)


def _cells(wanted: float) -> int:
    return min(max(round(wanted), LEAST_CELLS), MOST_CELLS)


def _affordable(build: Callable[[float], Mesh], work: float) -> Mesh:
    factor = 1.0
    while (mesh := build(factor)).work() > work and max(mesh.cells) > LEAST_CELLS:
        factor *= 0.95
    return mesh

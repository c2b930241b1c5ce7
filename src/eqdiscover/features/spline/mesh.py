"""Tensor-product B-splines on a graded mesh."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from eqdiscover.arrays import Array, along_axis
from eqdiscover.numerics.bsplines import local_splines, splines
from eqdiscover.numerics.stencils import equal_rows


@dataclass(frozen=True, eq=False)
class Axis:
    """The B-splines of one degree on the cells between `edges`."""

    name: str
    edges: Array
    degree: int

    @property
    def cells(self) -> int:
        return len(self.edges) - 1

    @property
    def size(self) -> int:
        return self.cells + self.degree

    @cached_property
    def knots(self) -> Array:
        """Knots go on past the ends, so that coefficients vary as smoothly there as inside."""
        steps, widths = np.arange(1, self.degree + 1), np.diff(self.edges)
        before, after = self.edges[0] - widths[0] * steps[::-1], self.edges[-1] + widths[-1] * steps
        return np.concatenate([before, self.edges, after])

    def cell_of(self, points: Array) -> Array:
        return np.clip(np.searchsorted(self.edges, points, side="right") - 1, 0, self.cells - 1)

    def local(self, points: Array, order: int = 0) -> Array:
        """Derivatives of the degree + 1 splines that are not zero at each point, in order."""
        return local_splines(self.knots, self.degree, points, order)[0]

    def matrix(self, points: Array, order: int = 0) -> Array:
        """Derivatives of all splines, of shape (points, size)."""
        return splines(self.knots, self.degree, points, order).toarray()

    def within_cells(self, fractions: Array) -> Array:
        """The points at these fractions of every cell, cell by cell."""
        return (self.edges[:-1, None] + np.diff(self.edges)[:, None] * fractions).ravel()


class Mesh:
    """Axes in the order that gives its matrices the narrowest band."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = tuple(sorted(axes, key=lambda axis: axis.degree / axis.size))
        self.names = tuple(axis.name for axis in self.axes)
        self.shape = tuple(axis.size for axis in self.axes)
        self.cells = tuple(axis.cells for axis in self.axes)
        self.support = tuple(axis.degree + 1 for axis in self.axes)
        self.size = math.prod(self.shape)
        self.strides = np.array([math.prod(self.shape[d + 1 :]) for d in range(len(self.axes))])

    def work(self, fields: int = 1) -> float:
        """Operations in one banded Cholesky factorisation."""
        band = int(self.strides @ [axis.degree for axis in self.axes]) + 1
        return float(self.size * band**2 * fields**3)

    def columns(self, corners: Array) -> Array:
        """Flat indices of the splines on each cell, given its index along each axis."""
        offsets = self.strides @ np.indices(self.support).reshape(len(self.axes), -1)
        return (self.strides @ corners)[:, None] + offsets

    def design(
        self, places: Mapping[str, Array], orders: Mapping[str, int] | None = None
    ) -> sparse.csr_array:
        """The matrix from flat coefficients to a derivative at scattered places."""
        count = len(places[self.names[0]])
        values = np.ones((count, 1))
        for axis in self.axes:
            local = axis.local(places[axis.name], (orders or {}).get(axis.name, 0))
            values = (values[:, :, None] * local[:, None, :]).reshape(count, -1)
        corners = np.array([axis.cell_of(places[axis.name]) for axis in self.axes])
        return equal_rows(values, self.columns(corners), self.size)

    def on_grid(self, coefficients: Array, points: Mapping[str, Array]) -> Array:
        """Values on a tensor grid, with axes as in `points`, from coefficients (size, ...)."""
        values = coefficients.reshape(*self.shape, *coefficients.shape[1:])
        for index, axis in enumerate(self.axes):
            values = along_axis(axis.matrix(points[axis.name]), values, index)
        return np.moveaxis(values, [self.names.index(name) for name in points], range(len(points)))

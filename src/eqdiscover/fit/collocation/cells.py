"""Equations averaged over the cells of a mesh.

Asking for one average per cell leaves the spline just enough freedom to obey the equation exactly,
with its initial and boundary values still open. Asking for more, such as a small residual
everywhere, charges the mesh's own error to the equation, and false terms then pay for themselves.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, reduce
from typing import Any

import numpy as np
import sympy
from scipy import sparse

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import Derivative, Variables, symbol, symbol_names
from eqdiscover.arrays import Array, outer
from eqdiscover.features.spline.mesh import Mesh, equal_rows
from eqdiscover.features.spline.surface import Surface

GAUSS = 0.5 + np.array([-0.5, 0.5]) / np.sqrt(3)

Sum = Sequence[tuple[float, sympy.Expr]]
"""Coefficients and terms whose sum an equation sets to zero."""


class Cells:
    """Two Gauss points along each axis of each cell, and the splines there."""

    def __init__(self, mesh: Mesh, variables: Variables) -> None:
        self.mesh, self.variables = mesh, variables
        self.points = [axis.within_cells(GAUSS) for axis in mesh.axes]
        self.shape = tuple(len(points) for points in self.points)
        self.areas = outer([np.diff(axis.edges) for axis in mesh.axes]).ravel()
        self._bases: dict[tuple[int, int], sparse.csr_array] = {}

    def bases(self, derivative: Derivative) -> list[sparse.csr_array]:
        """For each axis, the matrix from coefficients to the derivative at its points."""
        keys = [
            (d, derivative.orders[self.variables.axes.index(n)])
            for d, n in enumerate(self.mesh.names)
        ]
        for index, order in set(keys) - set(self._bases):
            axis = self.mesh.axes[index]
            places = {axis.name: self.points[index]}
            self._bases[index, order] = Mesh([axis]).design(places, {axis.name: order})
        return [self._bases[key] for key in keys]

    def average(self, values: Array) -> Array:
        values = np.broadcast_to(values, self.shape)
        for axis in range(values.ndim):
            lead = (slice(None),) * axis
            values = values[(*lead, slice(0, None, 2))] + values[(*lead, slice(1, None, 2))]
        return values.ravel() / 2**values.ndim

    def linear_rows(self, factor: Array, derivative: Derivative) -> Array:
        """How the averages of `factor * derivative` depend on each cell's splines."""
        rows, count = np.broadcast_to(factor, self.shape), len(self.shape)
        for index, basis in reversed(list(enumerate(self.bases(derivative)))):
            local = basis.data.reshape(-1, 2, self.mesh.support[index]).T / 2
            after = (slice(None),) * (count - 1 - index)
            shape = (len(local), *[1] * (count - 1), -1, *[1] * len(after))
            halves: list[Any] = [(..., slice(point, None, 2), *after) for point in range(2)]
            first, second = (local[:, i].reshape(shape) * rows[halves[i]] for i in range(2))
            rows = np.add(first, second, out=first)
        return rows

    def matrix(self, rows: Array) -> sparse.csr_array:
        """Rows of shape (fields, equations, *support, *cells) as a matrix on all coefficients."""
        fields, equations = rows.shape[:2]
        values = rows.reshape(fields, equations, -1, len(self.areas)).transpose(1, 3, 2, 0)
        columns = np.tile(self._columns, (equations, 1))
        return equal_rows(values.reshape(len(columns), -1), columns, self.mesh.size * fields)

    @cached_property
    def _columns(self) -> Array:
        fields = len(self.variables.fields)
        splines = self.mesh.columns(np.indices(self.mesh.cells).reshape(len(self.shape), -1))
        return (
            (splines[..., None] * fields + np.arange(fields))
            .reshape(len(splines), -1)
            .astype(np.int32)
        )


class Sampled:
    """A surface's fields and derivatives at the Gauss points, in the user's units."""

    def __init__(self, cells: Cells, surface: Surface) -> None:
        self.cells, self.surface = cells, surface
        grids = np.meshgrid(*cells.points, indexing="ij", sparse=True)
        self._values: dict[str, Array] = dict(zip(cells.mesh.names, grids, strict=True))

    def values(self, expression: sympy.Expr) -> Array:
        for name in _names(expression):
            if name not in self._values:
                self._values[name] = self._derivative(name)
        return evaluate(expression, self._values)

    def average(self, parts: Sum) -> Array:
        with np.errstate(all="ignore"):
            return self.cells.average(reduce(np.add, (c * self.values(t) for c, t in parts)))

    def sensitivities(self, parts: Sum) -> Mapping[str, Array]:
        return sensitivities(parts, self.cells.variables, self.values)

    def jacobian(self, equations: Sequence[Sum]) -> Array:
        """The averages' derivatives, of shape (fields, equations, *support, *cells)."""
        mesh, variables = self.cells.mesh, self.cells.variables
        rows = np.zeros((len(variables.fields), len(equations), *mesh.support, *mesh.cells))
        for index, parts in enumerate(equations):
            for name, factor in self.sensitivities(parts).items():
                derivative, field = self._meaning(name)
                scale = self.surface.frame.readings[field].scale
                rows[field, index] += self.cells.linear_rows(scale * factor, derivative)
        return rows

    def _meaning(self, name: str) -> tuple[Derivative, int]:
        derivative = self.cells.variables.derivative(name)
        assert derivative is not None
        return derivative, self.cells.variables.fields.index(derivative.field)

    def _derivative(self, name: str) -> Array:
        derivative, field = self._meaning(name)
        readings = self.surface.frame.readings[field]
        values = readings.scale * self.surface.coefficients[:, field]
        for basis in self.cells.bases(derivative):
            values = (basis @ values.reshape(basis.shape[1], -1)).T
        return values.reshape(self.cells.shape) + (0 if any(derivative.orders) else readings.offset)


def sensitivities(
    parts: Sum, variables: Variables, values: Callable[[sympy.Expr], Array]
) -> dict[str, Array]:
    """The sum's derivative with respect to each field and derivative in it."""
    found: dict[str, Array] = {}
    for coefficient, term in parts:
        for name, partial in partials(term, variables).items():
            found[name] = found.get(name, 0.0) + coefficient * values(partial)
    return found


@lru_cache(maxsize=4096)
def partials(expression: sympy.Expr, variables: Variables) -> dict[str, sympy.Expr]:
    """The derivative with respect to each field and derivative in the expression."""
    return {name: expression.diff(symbol(name)) for name in variables.derivatives([expression])}


@lru_cache(maxsize=4096)
def _names(expression: sympy.Expr) -> list[str]:
    return symbol_names([expression])

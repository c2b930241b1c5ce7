"""One axis of the weak form: how fields are represented along it, and its test functions."""

from functools import cache
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.interpolate import BSpline

from eqdiscover.arrays import Array, along_axis
from eqdiscover.features.grid.stencils import difference_matrix, half_width

FIELD_DEGREE = 7
ACCURACY = 10
JITTER_REACH = 12
MERGED_CELLS = 2


def is_jittered(points: Array) -> bool:
    """Whether the spacing changes abruptly, as it does not on an even or a stretched axis."""
    return bool(np.abs(np.diff(np.log(np.diff(points)))).mean() > 0.05)


def spread(points: Array, count: int) -> Array:
    """`count` places that are about as dense as the points are, from the first to the last."""
    if is_jittered(points):
        reach = min(JITTER_REACH, len(points) // 2)
        window = np.hanning(2 * reach + 1)
        mirrored = np.pad(points, reach, "reflect", reflect_type="odd")
        points = np.convolve(mirrored, window / window.sum(), "valid")
    return np.interp(np.linspace(0, len(points) - 1, count), np.arange(len(points)), points)


def field_knots(points: Array, cells: int, degree: int) -> Array:
    """Clamped knots with wider end cells, where a fit would otherwise swing between the points."""
    edges = spread(points, cells + 1)
    merged = min(MERGED_CELLS, cells // 6)
    return np.concatenate(
        [[edges[0]] * (degree + 1), edges[1 + merged : -1 - merged], [edges[-1]] * (degree + 1)]
    )


class SplineFit:
    """Least-squares fits by B-splines with `cells` pieces, along one axis."""

    def __init__(self, points: Array, knots: Array, degree: int) -> None:
        self.design = BSpline.design_matrix(points, knots, degree, extrapolate=True)
        gram = (self.design.T @ self.design).todia()
        bands = np.array([np.pad(gram.diagonal(-k), (0, k)) for k in range(degree + 1)])
        bands[0] *= 1 + 1e-14
        self._factor = linalg.cholesky_banded(bands, lower=True, check_finite=False)

    def coefficients(self, lines: Array) -> Array:
        return self._solve(self.design.T @ lines)

    def matrix(self) -> Array:
        return self._solve(np.eye(self.design.shape[1])) @ self.design.T

    def _solve(self, right: Array) -> Array:
        return linalg.cho_solve_banded((self._factor, True), right, check_finite=False)


class Basis:
    """Fields as they are at the data's own points, differentiated by high-order stencils.

    Terms are evaluated at `nodes`, each of which stands for `cells_per_node` data points.
    """

    smoothed = False

    def __init__(self, points: Array, highest: int) -> None:
        self.nodes, self.cells_per_node = points, 1.0
        self._accuracy = int(np.clip(2 * (len(points) // 6), 2, ACCURACY))
        self.margin = min(half_width(highest, self._accuracy), len(points) // 8)
        self.derivative = cache(self._derivative)

    def reduce(self, values: Array, axis: int) -> Array:
        """From values at the data's points to the coefficients that `derivative` acts on."""
        return values

    @property
    def refit(self) -> Array | None:
        """From values at the nodes to coefficients; None if they are the same."""
        return None

    def _derivative(self, order: int, check: bool = False) -> Any:
        """From coefficients to a derivative at the nodes. `check` asks for another discretisation."""
        if not order:
            return None
        return difference_matrix(self.nodes, order, self._accuracy + 4 * check).toarray()


class SmoothBasis(Basis):
    """Fields as splines that keep the signal and drop the finer noise."""

    smoothed = True

    def __init__(self, points: Array, highest: int, cells: int) -> None:
        self._points, self._degree = points, max(FIELD_DEGREE, highest + 2)
        self._knots = field_knots(points, cells, self._degree)
        self.nodes = spread(points, min(len(points), 2 * (cells + self._degree)))
        self.cells_per_node, self.margin = len(points) / len(self.nodes), 0
        self.derivative = cache(self._derivative)
        self._refit = SplineFit(self.nodes, self._knots, self._degree).matrix()
        self._fit = SplineFit(points, self._knots, self._degree)

    def reduce(self, values: Array, axis: int) -> Array:
        if values.ndim == 1:
            return self._fit.coefficients(values)
        return along_axis(self._fit.matrix(), values, axis)

    @property
    def refit(self) -> Array:
        return self._refit

    def _derivative(self, order: int, check: bool = False) -> Array:
        return splines(self._knots, self._degree, self.nodes, order)


def splines(knots: Array, degree: int, points: Array, order: int) -> Array:
    """A derivative of every B-spline at the points, one column each."""
    lower = degree - order
    if lower < 0:
        return np.zeros((len(points), len(knots) - degree - 1))
    inner = knots[order : len(knots) - order]
    values = BSpline.design_matrix(points, inner, lower, extrapolate=True).toarray()
    for raised in range(lower + 1, degree + 1):
        own = knots[degree - raised + 1 : len(knots) - degree + raised - 1]
        values *= raised / (own[raised:] - own[:-raised])
        values = -np.diff(values, axis=1, prepend=0, append=0)
    return values


class TestFunctions:
    """About `count` B-splines that vanish at both ends with their first `highest` derivatives."""

    def __init__(self, basis: Basis, count: int, highest: int) -> None:
        self._basis, self._degree, self._dropped = basis, highest + 2, highest + 1
        nodes = basis.nodes
        span = nodes[basis.margin : len(nodes) - basis.margin]
        self.cells = max(min(count + highest, (len(span) - 1) // 2), highest + 1)
        self._knots = np.pad(spread(span, self.cells + 1), self._degree, mode="edge")
        self.width = float(span[-1] - span[0]) / self.cells
        self._inside = (nodes >= span[0]) & (nodes <= span[-1])
        self._scale = 1.0
        self._scale = 1 / self._integrated(0).sum(axis=1).max()
        self.weights = cache(self._weights)
        self.moved = cache(self._moved)
        self.centres = self.weights(0) @ nodes / self.weights(0).sum(axis=1)

    def _weights(self, order: int, check: bool = False) -> Array:
        """The average of a derivative of whatever has the given values at the nodes."""
        if not order:
            return self._integrated(0)
        matrix = self.weights(0) @ self._basis.derivative(order, check)
        return matrix if self._basis.refit is None else matrix @ self._basis.refit

    def _moved(self, order: int) -> Array:
        """The same average with the derivative moved onto the test function, which keeps it local."""
        return self._integrated(order) if self._basis.smoothed else self.weights(order)

    def _integrated(self, order: int) -> Array:
        nodes = self._basis.nodes
        values = splines(self._knots, self._degree, nodes, order)[:, self._dropped : -self._dropped]
        return (-1) ** order * self._scale * values.T * np.gradient(nodes) * self._inside


def colouring(basis: Basis, spectrum: Array) -> sparse.dia_array | float:
    """What turns unit white values at the nodes into noise that acts as the data's does.

    `spectrum` is the data's, from wavenumber zero to the highest that the nodes can hold.
    """
    if not np.ptp(spectrum):
        return float(np.sqrt(spectrum[0] / basis.cells_per_node))
    kernel = np.fft.irfft(np.sqrt(spectrum / basis.cells_per_node))[: len(spectrum) // 2]
    reach = min(np.flatnonzero(np.abs(kernel) > 3e-3 * kernel[0])[-1], len(basis.nodes) - 1)
    lags = np.arange(-reach, reach + 1)
    return sparse.diags_array(kernel[np.abs(lags)], offsets=lags, shape=(len(basis.nodes),) * 2)

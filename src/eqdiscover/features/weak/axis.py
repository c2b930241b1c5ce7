"""One axis of the weak form: how fields are represented along it, and its test functions."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import linalg, sparse

from eqdiscover.arrays import Array, along_axis
from eqdiscover.noise.parts import covariance_root
from eqdiscover.numerics.bsplines import SplineFit, splines
from eqdiscover.numerics.stencils import difference_matrix, half_width, is_jittered

Spectrum = Callable[[Array], Array]

FIELD_DEGREE = 7
SPECTRUM_POINTS = 65
NODES_PER_SPLINE = 1.5
QUADRATURE_PER_SPLINE = 7
ACCURACY = 10
JITTER_REACH = 12
MERGED_CELLS = 2


def node_count(cells: float) -> int:
    """Enough nodes to integrate products of splines with that many cells."""
    return int(NODES_PER_SPLINE * (cells + FIELD_DEGREE))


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


class Basis:
    """Fields as they are at the data's own points, differentiated by high-order stencils.

    Terms are evaluated at `nodes`, each of which stands for `cells_per_node` data points, and
    integrated over `quadrature`. `refit` turns values at the nodes into coefficients; it is None
    where they are the same.
    """

    smoothed = False
    refit: Array | None = None

    def __init__(self, points: Array, highest: int) -> None:
        self.nodes = self.quadrature = points
        self.cells_per_node, self.anchors = 1.0, np.arange(len(points))
        self._accuracy = int(np.clip(2 * (len(points) // 6), 2, ACCURACY))
        self.margin = min(half_width(highest, self._accuracy), len(points) // 8)
        self.derivative = cache(self._derivative)

    def reduce(self, values: Array, axis: int) -> Array:
        """From values at the data's points to the coefficients that `derivative` acts on."""
        return values

    def coarsening(self, cells: int) -> Array | None:
        """What smooths coefficients down to that many spline cells, if the nodes can hold them."""
        if node_count(cells) > len(self.nodes):
            return None
        fit = SplineFit(self.nodes, field_knots(self.nodes, cells, FIELD_DEGREE), FIELD_DEGREE)
        if self.refit is None:
            return fit.design @ fit.matrix()
        return self.refit @ fit.design @ fit.coefficients(self.derivative(0, False))

    def noise_root(self, spectrum: Spectrum) -> Any:
        """From unit white values, one per node in `anchors`, to noise in the coefficients."""
        return colouring(spectrum, len(self.nodes))

    def shared_root(self, lags: Callable[[int], Array]) -> Array:
        """From a few unit white values to the coefficients of noise with a long correlation."""
        return covariance_root(linalg.toeplitz(lags(len(self.nodes))))

    def integrate(self, weights: Array, order: int, check: bool) -> Array:
        """From values at the nodes to weighted sums of their derivative over `quadrature`."""
        return weights @ self.derivative(order, check) if order else weights

    def _derivative(self, order: int, check: bool) -> Any:
        """From coefficients to a derivative at the nodes. `check` is another scheme."""
        if not order:
            return None
        return difference_matrix(self.nodes, order, self._accuracy + 4 * check).toarray()


class SmoothBasis(Basis):
    """Fields as splines that keep the signal and drop the finer noise."""

    smoothed = True
    refit: Array

    def __init__(self, points: Array, highest: int, cells: int) -> None:
        degree = max(FIELD_DEGREE, highest + 2)
        knots = field_knots(points, cells, degree)
        self.nodes = spread(points, min(len(points), node_count(cells)))
        self.quadrature = spread(points, QUADRATURE_PER_SPLINE * (cells + degree) + 1)
        self.cells_per_node, self.margin = len(points) / len(self.nodes), 0
        self._on_data, self._on_nodes, self._on_quadrature = (
            SplineFit(places, knots, degree) for places in (points, self.nodes, self.quadrature)
        )
        self.refit = self._on_nodes.matrix()
        self.anchors = self._on_nodes.design.argmax(axis=0).ravel()
        self._exact = cache(partial(splines, knots, degree, self.quadrature))
        self.derivative = cache(self._derivative)

    def reduce(self, values: Array, axis: int) -> Array:
        if values.ndim == 1:
            return self._on_data.coefficients(values)
        return along_axis(self._on_data.matrix(), values, axis)

    def noise_root(self, spectrum: Spectrum) -> Array:
        design = self._on_data.design
        seen = coloured(design.T, colouring(spectrum, design.shape[0]))
        gram = (seen @ seen.T).toarray()
        return self._on_data.solve(np.linalg.cholesky(gram + 1e-12 * np.diag(gram.diagonal())))

    def shared_root(self, lags: Callable[[int], Array]) -> Array:
        fit = self._on_data.matrix()
        return covariance_root(fit @ linalg.matmul_toeplitz(lags(fit.shape[1]), fit.T))

    def integrate(self, weights: Array, order: int, check: bool) -> Array:
        return weights @ self._exact(order) @ self.refit

    def _derivative(self, order: int, check: bool) -> Array:
        """Projected back onto the splines: a high derivative's kinks would alias at the nodes."""
        if not order:
            return self._on_nodes.design.toarray()
        return self._on_nodes.design @ self._on_quadrature.coefficients(self._exact(order))


class TestFunctions:
    """About `count` B-splines that vanish at both ends with their first `highest` derivatives."""

    def __init__(self, basis: Basis, count: int, highest: int) -> None:
        self._basis, self._degree, self._dropped = basis, highest + 2, highest + 1
        nodes = basis.nodes
        span = nodes[basis.margin : len(nodes) - basis.margin]
        self.cells = max(min(count + highest, (len(span) - 1) // 2), highest + 1)
        self._knots = np.pad(spread(span, self.cells + 1), self._degree, mode="edge")
        self.width = float(span[-1] - span[0]) / self.cells
        weights = self._sampled(basis.quadrature, 0)
        self._scale = 1 / weights.sum(axis=1).max()
        self._quadrature_weights = self._scale * weights
        self.centres = weights @ basis.quadrature / weights.sum(axis=1)
        self.weights = cache(self._weights)
        self.moved = cache(self._moved)

    def on_quadrature(self, order: int) -> Array:
        """The average of a derivative of whatever has the given values at the quadrature points."""
        if not self._basis.smoothed:
            return self.weights(order, False)
        return (-1) ** order * self._scale * self._sampled(self._basis.quadrature, order)

    def _weights(self, order: int, check: bool) -> Array:
        """The average of a derivative of whatever has the given values at the nodes."""
        return self._basis.integrate(self._quadrature_weights, order, check)

    def _moved(self, order: int) -> Array:
        """The same average, kept local by moving the derivative onto the test function."""
        if not self._basis.smoothed:
            return self.weights(order, False)
        return (-1) ** order * self._scale * self._sampled(self._basis.nodes, order)

    def _sampled(self, points: Array, order: int) -> Array:
        inside = (points >= self._knots[0]) & (points <= self._knots[-1])
        values = splines(self._knots, self._degree, points, order).toarray()
        return values.T[self._dropped : -self._dropped] * (np.gradient(points) * inside)


def colouring(spectrum: Spectrum, size: int, cells: float = 1.0) -> sparse.dia_array | float:
    """What turns unit white values, `cells` data points apart, into noise with the spectrum."""
    power = spectrum(np.linspace(0, np.pi / cells, SPECTRUM_POINTS)) / cells
    if not np.ptp(power):
        return float(np.sqrt(power[0]))
    kernel = np.fft.irfft(np.sqrt(power))[: SPECTRUM_POINTS // 2]
    reach = min(np.flatnonzero(np.abs(kernel) > 3e-3 * kernel[0])[-1], size - 1)
    lags = np.arange(-reach, reach + 1)
    return sparse.diags_array(kernel[np.abs(lags)], offsets=lags, shape=(size, size))


def coloured(matrix: Any, colour: Any) -> Any:
    return matrix * colour if isinstance(colour, float) else matrix @ colour

"""B-splines along one axis: their derivatives at points, and least-squares fits by them."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.interpolate import BSpline

from eqdiscover.arrays import Array
from eqdiscover.numerics.stencils import equal_rows


def local_splines(knots: Array, degree: int, points: Array, order: int) -> tuple[Array, Array]:
    """A derivative of the degree + 1 splines that are not zero at each point, and their indices."""
    width, size = degree + 1, len(knots) - degree - 1
    first = np.clip(np.searchsorted(knots, points, side="right") - width, 0, size - width)
    indices = first[:, None] + np.arange(width)
    # Splines whose indices agree modulo degree + 1 never overlap, so they share a column.
    combs = np.eye(width)[np.arange(size) % width]
    values = BSpline(knots, combs, degree)(points, nu=order)
    return np.take_along_axis(values, indices % width, axis=1), indices


def splines(knots: Array, degree: int, points: Array, order: int) -> sparse.csr_array:
    """A derivative of every B-spline at the points, one column each."""
    return equal_rows(*local_splines(knots, degree, points, order), len(knots) - degree - 1)


class SplineFit:
    """Least-squares fits at fixed points, by a banded Cholesky factor of the normal equations."""

    def __init__(self, points: Array, knots: Array, degree: int) -> None:
        self.design = splines(knots, degree, points, 0)
        gram = self.design.T @ self.design
        bands = np.zeros((degree + 1, gram.shape[0]))
        for offset, band in enumerate(bands):
            band[: len(band) - offset] = gram.diagonal(offset)
        bands[0] *= 1 + 1e-14
        self._factor = linalg.cholesky_banded(bands, lower=True, check_finite=False)

    def coefficients(self, lines: Any) -> Array:
        right = self.design.T @ lines
        return self.solve(right.toarray() if sparse.issparse(right) else right)

    def matrix(self) -> Array:
        return self.solve(np.eye(self.design.shape[1])) @ self.design.T

    def solve(self, right: Array) -> Array:
        return linalg.cho_solve_banded((self._factor, True), right, check_finite=False)

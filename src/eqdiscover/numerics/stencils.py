"""Finite-difference matrices of any order of accuracy, on even or uneven points."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from eqdiscover.arrays import Array


def half_width(derivative: int, accuracy: int) -> int:
    """How many points a central stencil takes on each side."""
    return (derivative - 1) // 2 + accuracy // 2 if derivative else 0


def is_even(points: Array, tolerance: float = 1e-8) -> bool:
    """Whether the points are within `tolerance` steps of being evenly spaced."""
    ideal, step = np.linspace(points[0], points[-1], len(points), retstep=True)
    return bool(np.abs(points - ideal).max() <= tolerance * step + 1e-15 * np.abs(points).max())


def is_jittered(points: Array) -> bool:
    """Whether the spacing changes abruptly, as it does not on an even or a stretched axis."""
    return bool(np.abs(np.diff(np.log(np.diff(points)))).mean() > 0.05)


def difference_matrix(
    points: Array, derivative: int, accuracy: int, at: Array | None = None
) -> sparse.csr_array:
    """The derivative at the points with indices `at`. Stencils shift inwards at the ends."""
    size = len(points)
    at = np.arange(size) if at is None else at
    width = min(2 * half_width(derivative, accuracy) + 1, size)
    window = np.clip(at - width // 2, 0, size - width)[:, None] + np.arange(width)
    step = (points[-1] - points[0]) / (size - 1)
    if is_even(points):
        weights = _even_weights(width, derivative)[at - window[:, 0]]
    else:
        weights = stencil_weights((points[window] - points[at, None]) / step, derivative)[-1]
    return equal_rows(weights / step**derivative, window, size)


def equal_rows(values: Array, columns: Array, width: int) -> sparse.csr_array:
    """The sparse matrix with these values and columns, both of shape (rows, entries)."""
    starts = np.arange(len(values) + 1, dtype=columns.dtype) * values.shape[1]
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(values), width))


@lru_cache
def _even_weights(width: int, derivative: int) -> Array:
    """One stencil for each place in a window of unit spacing."""
    nodes = np.arange(width, dtype=float)
    return stencil_weights(nodes - nodes[:, None], derivative)[-1]


def stencil_weights(offsets: Array, derivative: int) -> Array:
    """Shape (order, row, node): each derivative up to the given one, at zero, of the Lagrange
    polynomials L_j(x) = prod_k (x - x_k) / (x_j - x_k) on each row of offsets x.

    Multiplying out their factors keeps the precision that a Vandermonde solve would lose.
    """
    count, width = offsets.shape
    taylor = np.zeros((derivative + 1, count, width))
    taylor[0] = 1
    for node in range(width):
        others = np.arange(width) != node
        root = offsets[:, node, None]
        product = -root * taylor[:, :, others]
        product[1:] += taylor[:-1][:, :, others]
        taylor[:, :, others] = product / (offsets[:, others] - root)
    return taylor * np.cumprod([1, *range(1, derivative + 1)])[:, None, None]

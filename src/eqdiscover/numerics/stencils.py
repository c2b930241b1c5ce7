"""Finite-difference matrices of any order of accuracy, on even or uneven points."""

import math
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
        weights = _weights((points[window] - points[at, None]) / step, derivative)
    entries = (weights.ravel() / step**derivative, window.ravel(), width * np.arange(len(at) + 1))
    return sparse.csr_array(entries, shape=(len(at), size))


@lru_cache
def _even_weights(width: int, derivative: int) -> Array:
    """One stencil for each place in a window of unit spacing."""
    nodes = np.arange(width, dtype=float)
    return _weights(nodes - nodes[:, None], derivative)


def _weights(offsets: Array, derivative: int) -> Array:
    """Derivatives at zero of the Lagrange polynomials on each row of offsets.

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
    return math.factorial(derivative) * taylor[derivative]

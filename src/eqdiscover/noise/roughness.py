"""High-order differences: what is left of a field when its smooth part is taken away."""

import math

import numpy as np
from scipy import sparse

from eqdiscover.arrays import Array, along_axis
from eqdiscover.numerics.stencils import difference_matrix

ORDER = 8
SAMPLED_VALUES = 40_000


def fitting_order(size: int, order: int = ORDER) -> int:
    """The highest even order up to `order` that leaves half of an axis to look at."""
    return min(order, 2 * (size // 4))


def high_pass(points: Array, order: int) -> sparse.csr_array:
    """Differences of an even order at the inner points, scaled to leave white noise as it is."""
    inner = np.arange(order // 2, len(points) - order // 2)
    matrix = difference_matrix(
        np.interp(points, points[[0, -1]], [0, len(points)]), order, 2, inner
    )
    weights = matrix.data.reshape(len(inner), -1)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    return matrix


def rough_part(values: Array, points: Array, axis: int, order: int = ORDER) -> Array:
    return along_axis(high_pass(points, fitting_order(len(points), order)), values, axis)


def some_lines(values: Array, axis: int, budget: int = SAMPLED_VALUES) -> Array:
    """Evenly spread lines along one axis, as columns, with about `budget` values in all."""
    lines = np.moveaxis(values, axis, 0)
    total = math.prod(lines.shape[1:])
    if lines.ndim == 1:
        return lines[:, None]
    # Steps of the golden ratio cannot fall in with a period of the other axes.
    count = min(total, max(budget // len(lines), 8))
    picks = np.arange(total) if count == total else (np.arange(count) * 0.618034 % 1 * total)
    return np.moveaxis(lines, 0, -1)[np.unravel_index(picks.astype(int), lines.shape[1:])].T


def mean_square(values: Array, at_least: int = 1) -> float:
    """Over the finite values; infinite if there are too few of them."""
    finite = values[np.isfinite(values)]
    return float(finite @ finite) / len(finite) if len(finite) >= at_least else math.inf


def smoothest_axis(values: Array, coordinates: tuple[Array, ...]) -> int:
    """The axis along which the least of the signal survives differencing."""
    return min(
        range(values.ndim),
        key=lambda axis: mean_square(rough_part(some_lines(values, axis), coordinates[axis], 0)),
    )

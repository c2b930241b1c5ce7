"""Compiled stencils of the vorticity equation on a periodic square. The first axis is x.

The kernels work on a band of rows and release the interpreter's lock, so that threads can share
a grid.
"""

from typing import Any

import numpy as np
from numba import njit

from eqdiscover.arrays import Array
from eqdiscover.compiling import kernel

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"contract", "reassoc"}}


@njit(inline="always")
def _node(w: Any, p: Any, south: int, j: int, north: int, advect: float, diffuse: float) -> float:
    """`w` and `p` are the rows of ω and ψ to the west, here and to the east."""
    (w_west, w_here, w_east), (p_west, p_here, p_east) = w, p
    # Arakawa's three forms of the Jacobian, summed and gathered by the neighbour's ω.
    across, along = p_here[north] - p_here[south], p_east[j] - p_west[j]
    jacobian = (
        w_east[j] * (across + p_east[north] - p_east[south])
        - w_west[j] * (across + p_west[north] - p_west[south])
        - w_here[north] * (along + p_east[north] - p_west[north])
        + w_here[south] * (along + p_east[south] - p_west[south])
        + w_east[north] * (p_here[north] - p_east[j])
        + w_west[south] * (p_here[south] - p_west[j])
        + w_west[north] * (p_west[j] - p_here[north])
        + w_east[south] * (p_east[j] - p_here[south])
    )
    laplacian = w_east[j] + w_west[j] + w_here[north] + w_here[south] - 4 * w_here[j]
    return advect * jacobian + diffuse * laplacian


@kernel(**_OPTIONS)
def transport(
    first: int, last: int, w: Array, psi: Array, advect: float, diffuse: float, out: Array
) -> None:
    """out = advect · 12 h² J(ω, ψ) + diffuse · h² ∇²ω."""
    size = len(w)
    for i in range(first, last):
        west, east = (i - 1) % size, (i + 1) % size
        rows, psi_rows, row = (w[west], w[i], w[east]), (psi[west], psi[i], psi[east]), out[i]
        row[0] = _node(rows, psi_rows, size - 1, 0, 1, advect, diffuse)
        for j in range(size - 2):  # indices that are plainly not negative let this vectorise
            row[j + 1] = _node(rows, psi_rows, j, j + 1, j + 2, advect, diffuse)
        row[size - 1] = _node(rows, psi_rows, size - 2, size - 1, 0, advect, diffuse)


@njit(inline="always")
def _weighted(rows: Any, south: int, j: int, north: int, weights: Array) -> float:
    """`rows` are those to the west, here and to the east."""
    west, here, east = rows
    return (
        (weights[0, 0] * west[south] + weights[0, 1] * west[j] + weights[0, 2] * west[north])
        + (weights[1, 0] * here[south] + weights[1, 1] * here[j] + weights[1, 2] * here[north])
        + (weights[2, 0] * east[south] + weights[2, 1] * east[j] + weights[2, 2] * east[north])
    )


@kernel(**_OPTIONS)
def stencil(values: Array, weights: Array) -> Array:
    """Each node's 3 x 3 neighbourhood, summed with `weights`, on the whole grid."""
    size, out = len(values), np.empty_like(values)
    for i in range(size):
        rows, row = (values[(i - 1) % size], values[i], values[(i + 1) % size]), out[i]
        row[0] = _weighted(rows, size - 1, 0, 1, weights)
        for j in range(size - 2):
            row[j + 1] = _weighted(rows, j, j + 1, j + 2, weights)
        row[size - 1] = _weighted(rows, size - 2, size - 1, 0, weights)
    return out


@kernel(**_OPTIONS)
def blend(
    first: int, last: int, start: Array, stage: Array, rate: Array, share: float, step: float
) -> None:
    """rate = (1 - share) · start + share · (stage + step · rate), a Runge-Kutta stage in place."""
    for i in range(first, last):
        old, now, row = start[i], stage[i], rate[i]
        for j in range(len(row)):
            row[j] = (1 - share) * old[j] + share * (now[j] + step * row[j])

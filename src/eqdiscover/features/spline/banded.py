"""Symmetric banded matrices, held as the few diagonals that are not zero."""

from collections.abc import Iterable
from itertools import product

import numpy as np
from scipy import sparse
from scipy.linalg import cholesky_banded, lapack

from eqdiscover.arrays import Array
from eqdiscover.features.spline.mesh import Mesh

Diagonals = dict[int, Array]
"""Entry i of the vector at offset k is the matrix's entry (i + k, i)."""


def diagonals_of(matrix: sparse.sparray) -> Diagonals:
    lower = sparse.tril(matrix, format="coo")
    offsets, rows = np.unique(lower.row - lower.col, return_inverse=True)
    values = np.zeros((len(offsets), matrix.shape[0]))
    values[rows, lower.col] = lower.data
    return dict(zip(offsets.tolist(), values, strict=True))


def add_field(total: Diagonals, part: Diagonals, weight: float, field: int, fields: int) -> None:
    """Add one field's matrix to that of all fields, whose coefficients are interleaved."""
    for offset, values in part.items():
        _diagonal(total, offset * fields, len(values) * fields)[field::fields] += weight * values


def cell_gram(mesh: Mesh, rows: Array) -> Diagonals:
    """JᵀJ for a J with one row per equation and cell: (fields, equations, *support, *cells).

    Once each entry is moved to the spline that it multiplies, a diagonal is one sum of products
    of contiguous arrays. That is ten times faster than a general sparse product.
    """
    fields, equations = rows.shape[:2]
    moved = np.zeros((fields, equations, *mesh.support, *mesh.shape))
    for local in np.ndindex(mesh.support):
        window = (slice(i, i + cells) for i, cells in zip(local, mesh.cells, strict=True))
        moved[(..., *local, *window)] = rows[(slice(None), slice(None), *local)]
    moved = moved.reshape(fields, equations, *mesh.support, mesh.size)
    summed = list(range(len(mesh.axes) + 2))
    total: Diagonals = {}
    for shift in product(*(range(1 - width, width) for width in mesh.support)):
        step = int(mesh.strides @ shift)
        if step < 0:
            continue
        pairs = list(zip(shift, mesh.support, strict=True))
        left = (..., *(slice(max(-s, 0), w - max(s, 0)) for s, w in pairs), slice(mesh.size - step))
        right = (..., *(slice(max(s, 0), w + min(s, 0)) for s, w in pairs), slice(step, None))
        for first, second in product(range(fields), repeat=2):
            if (offset := step * fields + second - first) >= 0:
                part = np.einsum(
                    moved[first][left], summed, moved[second][right], summed, summed[-1:]
                )
                _diagonal(total, offset, mesh.size * fields)[first::fields][: len(part)] += part
    return total


def _diagonal(matrix: Diagonals, offset: int, size: int) -> Array:
    if offset not in matrix:
        matrix[offset] = np.zeros(size)
    return matrix[offset]


class Cholesky:
    """The factor of a sum of banded matrices. Raises `LinAlgError` unless it is positive."""

    def __init__(self, parts: Iterable[Diagonals]) -> None:
        total: Diagonals = {}
        for part in parts:
            add_field(total, part, 1.0, 0, 1)
        band = np.zeros((len(total[0]), max(total) + 1))
        band[:, list(total)] = np.array(list(total.values())).T
        self.band = cholesky_banded(band.T, overwrite_ab=True, lower=True, check_finite=False)
        self.log_determinant = 2 * float(np.log(self.band[0]).sum())

    def solve(self, right: Array) -> Array:
        return lapack.dpbtrs(self.band, right, lower=1)[0]

    def draw(self, normal: Array) -> Array:
        """Turn standard normal columns into ones whose covariance is the matrix's inverse."""
        return lapack.dtbtrs(self.band, normal, uplo="L", trans="T")[0]

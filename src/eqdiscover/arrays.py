"""The array type, and the operations that per-axis matrices are applied with."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def along_axis(matrix: Any, values: Array, axis: int) -> Array:
    """Apply a dense or sparse matrix to every line of `values` along one axis."""
    if not isinstance(matrix, np.ndarray):
        lines = np.moveaxis(values, axis, 0)
        product = matrix @ lines.reshape(len(lines), -1)
        return np.moveaxis(product.reshape(-1, *lines.shape[1:]), 0, axis)
    before, size, after = values.shape[:axis], values.shape[axis], values.shape[axis + 1 :]
    if after:
        product = matrix @ values.reshape(math.prod(before), size, -1)
    else:
        product = values.reshape(-1, size) @ matrix.T
    return product.reshape(*before, len(matrix), *after)


def outer(vectors: Sequence[Array], combine: np.ufunc = np.multiply) -> Array:
    """The tensor product, or sum, of one vector per axis."""
    return reduce(combine.outer, vectors)


def along_axes(matrices: Sequence[Any], values: Array) -> Array:
    """Apply one matrix per axis; None leaves an axis as it is."""
    for axis, matrix in enumerate(matrices):
        if matrix is not None:
            values = along_axis(matrix, values, axis)
    return values

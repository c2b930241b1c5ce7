"""The array type, and the two operations that per-axis matrices are applied with."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def along_axis(matrix: Array, values: Array, axis: int) -> Array:
    """Apply a matrix to every line of `values` along one axis, without transposing them."""
    before, size, after = values.shape[:axis], values.shape[axis], values.shape[axis + 1 :]
    if after:
        product = matrix @ values.reshape(math.prod(before), size, -1)
    else:
        product = values.reshape(-1, size) @ matrix.T
    return product.reshape(*before, len(matrix), *after)


def outer(vectors: Sequence[Array]) -> Array:
    """The tensor product of one vector per axis."""
    return reduce(np.multiply.outer, vectors)

"""Derivatives of a network in its inputs, by pushing truncated Taylor series through the layers.

A series holds one coefficient for each monomial of the inputs. With y = tanh(z) and s = 1 - y²,
matching the coefficients in y' = s·z' along one axis gives each coefficient of y from lower ones.
So the cost grows with the square of the order, and not exponentially.

The loops are compiled because whole-array operations spend most of their time moving memory.
They take a fraction of a second for a whole posterior, so they stay on the CPU.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise, product

import numpy as np
from numba import njit
from numba.np.unsafe.ndarray import to_fixed_tuple

from eqdiscover.arrays import Array
from eqdiscover.compiling import kernel

Orders = tuple[int, ...]

BLOCK = 256  # points at a time, so that one unit's series stays in the fastest cache
GROUP = 8  # a unit's inputs that are summed in one pass over a block

_compiled = kernel(fastmath=True, error_model="numpy")


def derivatives(
    sizes: Sequence[int], weights: Array, points: Array, wanted: Sequence[Orders]
) -> Array:
    """Partial derivatives at `points` (inputs, points), of shape (wanted, networks, points).

    `sizes` counts the units of each layer, from the inputs to the one output.
    """
    monomials = sorted({lower for orders in wanted for lower in _below(orders)})
    # The series of each input is its value, plus itself.
    seeds = [[sum(m) == m[axis] == 1 for m in monomials] for axis in range(len(points))]
    result = np.empty((len(wanted), len(weights), points.shape[1]), np.float32)
    _propagate(
        np.array(sizes),
        *_padded(sizes, weights),
        np.ascontiguousarray(points, np.float32),
        np.array(seeds, np.float32),
        _recurrences(monomials),
        np.array([monomials.index(orders) for orders in wanted]),
        result,
    )
    for row, orders in zip(result, wanted, strict=True):
        row *= math.prod(map(math.factorial, orders))
    return result


def _padded(sizes: Sequence[int], weights: Array) -> tuple[Array, Array]:
    """Matrices and biases by network and layer, filled up with zeros to whole groups."""
    units = GROUP * math.ceil(max(sizes) / GROUP)
    matrices = np.zeros((len(weights), len(sizes) - 1, units, units), np.float32)
    biases = np.zeros(matrices.shape[:3], np.float32)
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        matrix, bias, weights = np.split(weights, np.cumsum([outputs * inputs, outputs]), axis=1)
        matrices[:, layer, :outputs, :inputs] = matrix.reshape(-1, outputs, inputs)
        biases[:, layer, :outputs] = bias
    return matrices, biases


def _recurrences(monomials: Sequence[Orders]) -> tuple[Array, Array, Array]:
    """Tables for the sums over a, with b = rest[k, a] the monomial that completes a to k:

    y[k] = Σ chain[k, a]·z[a]·s[b]  and  s[k] = Σ square[k, a]·y[a]·y[b].
    """
    rest = np.zeros((len(monomials),) * 2, int)
    chain, square = np.zeros((2, *rest.shape), np.float32)
    for k, orders in enumerate(monomials[1:], start=1):
        axis = np.flatnonzero(orders)[0]
        for part in _below(orders):
            a, b = monomials.index(part), monomials.index(tuple(np.subtract(orders, part)))
            rest[k, a], chain[k, a] = b, part[axis] / orders[axis]
            square[k, a] = -2 * (a < b) - (a == b)  # each pair of equal products is taken once
    square[np.setdiff1d(range(len(monomials)), rest[chain != 0])] = 0  # no y needs these
    return rest, chain, square


def _below(orders: Orders) -> Iterable[Orders]:
    return product(*(range(order + 1) for order in orders))


@_compiled
def _propagate(
    sizes: Array,
    matrices: Array,
    biases: Array,
    points: Array,
    seeds: Array,
    tables: tuple[Array, Array, Array],
    wanted: Array,
    result: Array,
) -> None:
    """Series have the shape (units, monomials, points of a block)."""
    inner = np.zeros((matrices.shape[3], seeds.shape[1], BLOCK), np.float32)
    inputs, outer, slope = inner.copy(), inner.copy(), inner[0].copy()
    for start in range(0, points.shape[1], BLOCK):
        count = min(BLOCK, points.shape[1] - start)
        for axis, k, point in np.ndindex(sizes[0], seeds.shape[1], count):
            inputs[axis, k, point] = seeds[axis, k] if k else points[axis, start + point]
        for network in range(len(matrices)):
            for layer in range(len(sizes) - 1):
                for unit in range(sizes[layer] if layer else 0):
                    _tanh_series(inner[unit], outer[unit], slope, tables)
                below = outer if layer else inputs
                _affine(
                    matrices[network, layer], biases[network, layer], sizes[layer:], below, inner
                )
            for row in range(len(wanted)):
                for point in range(count):
                    result[row, network, start + point] = inner[0, wanted[row], point]


@_compiled
def _affine(matrix: Array, bias: Array, sizes: Array, below: Array, above: Array) -> None:
    """Two units at a time. BLAS spends longer than this on packing so small a matrix."""
    for k in range(below.shape[1]):
        for unit in range(0, sizes[1], 2):
            for each in (unit, unit + 1):
                constant = np.float32(0) if k else bias[each]
                for point in range(BLOCK):
                    above[each, k, point] = constant
            for first in range(0, sizes[0], GROUP):
                one, two = _group(matrix[unit], first), _group(matrix[unit + 1], first)
                for point in range(BLOCK):
                    upper, lower = above[unit, k, point], above[unit + 1, k, point]
                    for offset in range(GROUP):
                        value = below[first + offset, k, point]
                        upper += one[offset] * value
                        lower += two[offset] * value
                    above[unit, k, point], above[unit + 1, k, point] = upper, lower


@njit(inline="always")
def _group(row: Array, first: int) -> tuple[float, ...]:
    """As a tuple, the weights stay in registers."""
    return to_fixed_tuple(row[first:], GROUP)  # type: ignore[call-arg]


@_compiled
def _tanh_series(z: Array, y: Array, s: Array, tables: tuple[Array, Array, Array]) -> None:
    rest, chain, square = tables
    for point in range(BLOCK):
        y[0, point] = value = _tanh(z[0, point])
        s[0, point] = np.float32(1) - value * value
    for k in range(1, len(z)):
        _convolve(y, k, z, s, chain, rest)
        _convolve(s, k, y, y, square, rest)


@njit(inline="always")
def _convolve(total: Array, k: int, left: Array, right: Array, factors: Array, rest: Array) -> None:
    first = True
    for a in range(k + 1):
        factor, b = factors[k, a], rest[k, a]
        if factor and first:
            for point in range(BLOCK):
                total[k, point] = factor * left[a, point] * right[b, point]
            first = False
        elif factor:
            for point in range(BLOCK):
                total[k, point] += factor * left[a, point] * right[b, point]


@njit(inline="always")
def _tanh(argument: np.float32) -> np.float32:
    """A Padé fraction at a quarter of the argument, doubled twice. Unlike libm's, it vectorises."""
    one, limit = np.float32(1), np.float32(9)  # beyond 9, tanh rounds to 1
    x = max(-limit, min(limit, argument)) * np.float32(0.25)
    square = x * x
    top = x * (one + square * (np.float32(1 / 9) + square * np.float32(1 / 945)))
    bottom = one + square * (np.float32(4 / 9) + square * np.float32(1 / 63))
    for _ in range(2):
        top, bottom = (top + top) * bottom, top * top + bottom * bottom
    return top / bottom

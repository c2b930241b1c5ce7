"""The covariance that the data's noise gives an equation's rows.

To first order, a row's residual is the integral of the noise against `sum(D^b(test) * g_b)`, where
the fields g_b come from the equation's slopes by Leibniz's rule. Test functions are products over
axes, so the covariance of all rows takes a few small matrix products per pair of orders.

Along an axis where the noise's correlation is short, the g_b count as constant over its reach.
Along one where it is long, as a sensor's offset is in time, the integral is taken first.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.arrays import Array, along_axes, along_axis, outer
from eqdiscover.features.weak.axis import TestFunctions, coloured, colouring
from eqdiscover.features.weak.integrands import integrands, slope
from eqdiscover.features.weak.tile import Jets, Tile
from eqdiscover.noise.parts import Part

Orders = tuple[int, ...]

NODES_PER_CELL = 4
# Of a row's variance. A covariance of low rank whose g_b come from noisy data is too inexact to
# invert without it.
SHARED_FLOOR = 0.01


def residual_covariance(tile: Tile, jets: Jets, equation: Equation) -> Array:
    covariance = np.zeros((tile.count, tile.count))
    for field, loads in _loads(tile, jets, equation).items():
        for part in tile.noise[field].parts:
            covariance += _part_covariance(tile, part, tile.amplitude(field, part), loads)
    return covariance


def _loads(tile: Tile, jets: Jets, equation: Equation) -> dict[str, dict[Orders, Array]]:
    """For each field, the g_b by their orders b."""
    variables = tile.variables
    loads: dict[str, dict[Orders, Any]] = defaultdict(lambda: defaultdict(float))
    for term, coefficient in [(equation.lhs, -1.0), *equation.by_term().items()]:
        for factor, outside, inner in integrands(term, variables):
            for name, (field, inside) in variables.derivatives([inner]).items():
                values = np.nan_to_num(evaluate(slope(inner, name), jets), posinf=0, neginf=0)
                for kept in product(*(range(order + 1) for order in inside)):
                    moved = [total - part for total, part in zip(inside, kept, strict=True)]
                    ways = math.prod(map(math.comb, inside, kept)) * (-1) ** sum(moved)
                    load = _differentiated(tile, values, moved) * (coefficient * factor * ways)
                    orders = tuple(np.add(outside, kept).tolist())
                    loads[field][orders] = loads[field][orders] + load
    return loads


def _differentiated(tile: Tile, values: Array, orders: Sequence[int]) -> Array:
    for axis, (basis, order) in enumerate(zip(tile.bases, orders, strict=True)):
        if order:
            values = along_axes([None] * axis + [basis.refit], np.broadcast_to(values, tile.shape))
            values = along_axis(basis.derivative(order, False), values, axis)
    return values


def _part_covariance(tile: Tile, part: Part, amplitude: Array, loads: dict[Orders, Array]) -> Array:
    shared = part.shared_axes
    local = [axis for axis in range(len(tile.shape)) if axis not in shared]
    overlaps = []
    for axis in local:
        basis = tile.bases[axis]
        colour = colouring(partial(part.spectrum, axis), len(basis.nodes), basis.cells_per_node)
        overlaps.append(_Overlaps(tile.tests[axis], colour, {orders[axis] for orders in loads}))
    thinned = [slice(None)] * len(tile.shape)
    for axis, along in zip(local, overlaps, strict=True):
        thinned[axis] = along.nodes
    size = np.broadcast_to(amplitude, tile.shape)[tuple(thinned)]
    weighted: dict[Orders, Any] = defaultdict(float)
    for orders, load in loads.items():
        values = size * np.broadcast_to(load, tile.shape)[tuple(thinned)]
        weighted[tuple(orders[axis] for axis in local)] += _integrated(tile, part, values, orders)
    # The first axis goes last, so that all pairs with the same orders along it share its product.
    stages: dict[tuple[int, int], Any] = defaultdict(float)
    for a, b in combinations_with_replacement(sorted(weighted), 2):
        values = np.einsum("ir...,jr...->ij...", weighted[a], weighted[b] / (1 + (a == b)))
        for axis in range(len(local) - 1, 0, -1):
            values = along_axis(overlaps[axis].products(a[axis], b[axis]), values, 2 + axis)
        stages[a[0], b[0]] += values
    products = np.hstack([overlaps[0].products(*pair) for pair in stages])
    entries = along_axis(products, np.concatenate([*stages.values()], axis=2), 2)
    rows = np.arange(tile.count).reshape([len(test.centres) for test in tile.tests])
    starts = rows[tuple(slice(None) if axis in shared else 0 for axis in range(rows.ndim))].ravel()
    places = [starts * tile.count, starts]
    for axis, along in zip(local, overlaps, strict=True):
        places.append((along.first * tile.count + along.second) * math.prod(rows.shape[axis + 1 :]))
    half = np.zeros((tile.count, tile.count))
    half.ravel()[outer(places, np.add)] = entries
    if shared and any(np.ndim(values) for values in (amplitude, *loads.values())):
        np.einsum("ii->i", half)[:] *= 1 + SHARED_FLOOR
    return half + half.T


def _integrated(tile: Tile, part: Part, values: Array, orders: Orders) -> Array:
    """Over the part's shared axes. Shape (their test functions, the part's rank, *other nodes)."""
    rank = 1
    for axis in part.shared_axes:
        weights, root = (
            tile.tests[axis].weights(orders[axis], False),
            tile.root_at_nodes(part, axis),
        )
        values = along_axis((weights[:, None] * root.T).reshape(-1, len(root)), values, axis)
        rank *= root.shape[1]  # above 1 only for a drift, which has one shared axis
    count = len(part.shared_axes)
    values = np.moveaxis(values, part.shared_axes, range(count))
    return values.reshape(-1, rank, *values.shape[count:])


class _Overlaps:
    """The pairs of one axis's test functions that overlap, on nodes thinned to a few per cell."""

    def __init__(self, test: TestFunctions, colour: Any, orders: set[int]) -> None:
        nodes = test.moved(0).shape[1]
        stride = max(1, nodes // (NODES_PER_CELL * test.cells))
        self.nodes = slice(stride // 2, None, stride)
        self._values = {
            order: math.sqrt(stride) * coloured(test.moved(order), colour)[:, self.nodes]
            for order in orders
        }
        support = np.any([*self._values.values()], axis=0).astype(float)
        self.first, self.second = np.nonzero(support @ support.T)

    def products(self, first: int, second: int) -> Array:
        return self._values[first][self.first] * self._values[second][self.second]

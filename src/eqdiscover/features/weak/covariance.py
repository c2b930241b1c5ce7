"""The covariance that the data's noise gives an equation's rows.

To first order, a row's residual is the integral of the noise against `sum(D^b(test) * g_b)`, where
the fields g_b come from the equation's slopes by Leibniz's rule. Test functions are products over
axes, so the covariance of all rows takes a few small matrix products per pair of orders.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np

from eqdiscover.arrays import Array, along_axes, along_axis, outer
from eqdiscover.features.weak.axis import TestFunctions, coloured, colouring
from eqdiscover.features.weak.integrands import integrands, slope
from eqdiscover.features.weak.tile import Jets, Tile
from eqdiscover.model.equation import Equation
from eqdiscover.model.evaluation import evaluate

Orders = tuple[int, ...]

NODES_PER_CELL = 4


def residual_covariance(tile: Tile, jets: Jets, equation: Equation) -> Array:
    covariance = np.zeros((tile.count, tile.count))
    for field, loads in _loads(tile, jets, equation).items():
        covariance += _field_covariance(tile, field, loads)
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


def _field_covariance(tile: Tile, field: str, loads: dict[Orders, Array]) -> Array:
    axes = []
    for axis, (basis, test) in enumerate(zip(tile.bases, tile.tests, strict=True)):
        spectrum = partial(tile.noise[field].spectrum, axis)
        colour = colouring(spectrum, len(basis.nodes), basis.cells_per_node)
        axes.append(_Overlaps(test, colour, {orders[axis] for orders in loads}))
    thinned = tuple(axis.nodes for axis in axes)
    size = np.broadcast_to(np.sqrt(tile.variance(field)), tile.shape)[thinned]
    weighted = {b: size * np.broadcast_to(load, tile.shape)[thinned] for b, load in loads.items()}
    # The first axis goes last, so that all pairs with the same orders along it share its product.
    stages: dict[tuple[int, int], Any] = defaultdict(float)
    for a, b in combinations_with_replacement(sorted(loads), 2):
        values = weighted[a] * weighted[b] * (0.5 if a == b else 1.0)
        for axis in range(len(axes) - 1, 0, -1):
            values = along_axis(axes[axis].products(a[axis], b[axis]), values, axis)
        stages[a[0], b[0]] += values
    entries = along_axis(
        np.hstack([axes[0].products(*pair) for pair in stages]),
        np.concatenate([*stages.values()]),
        0,
    )
    strides = np.cumprod([1, *(along.count for along in axes[:0:-1])])[::-1]
    places = [(a.first * tile.count + a.second) * s for a, s in zip(axes, strides, strict=True)]
    half = np.zeros((tile.count, tile.count))
    half.ravel()[outer(places, np.add)] = entries
    return half + half.T


class _Overlaps:
    """The pairs of one axis's test functions that overlap, on nodes thinned to a few per cell."""

    def __init__(self, test: TestFunctions, colour: Any, orders: set[int]) -> None:
        self.count, nodes = test.moved(0).shape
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

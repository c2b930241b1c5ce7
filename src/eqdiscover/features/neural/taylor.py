"""Derivatives of a network in its inputs, by pushing truncated Taylor series through the layers.

A series holds the coefficient of each monomial of the inputs, keyed by its orders. With y = tanh(z)
and s = 1 - y², matching the coefficients in y' = s·z' along one axis gives each coefficient of y
from lower ones. So the cost grows with the square of the order, and not exponentially.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import product

import torch
from torch import Tensor

from eqdiscover.features.neural.network import Architecture, tanh_of_half_

Orders = tuple[int, ...]
Series = dict[Orders, Tensor]

BLOCK_VALUES = 2**15  # per coefficient, so that a whole series stays in a CPU's cache


def derivatives(
    architecture: Architecture, weights: Tensor, points: Tensor, wanted: Sequence[Orders]
) -> Tensor:
    """Partial derivatives at `points` (inputs, points), of shape (wanted, networks, points)."""
    result = weights.new_empty(len(wanted), len(weights), points.shape[1])
    block = BLOCK_VALUES * (1 if points.is_cpu else 256) // architecture.width
    span = min(block, points.shape[1])
    batch = block // span
    needed = sorted({lower for orders in wanted for lower in _below(orders)})
    for first, start in product(range(0, len(weights), batch), range(0, points.shape[1], span)):
        networks, places = slice(first, first + batch), slice(start, start + span)
        series = _output_series(architecture, weights[networks], points[:, places], needed)
        for row, orders in zip(result, wanted, strict=True):
            row[networks, places] = series[orders][:, 0] * math.prod(map(math.factorial, orders))
    return result


def _output_series(
    architecture: Architecture, weights: Tensor, points: Tensor, needed: Sequence[Orders]
) -> Series:
    (matrix, bias), *layers = architecture.layers(weights)
    series = {needed[0]: torch.baddbmm(bias, matrix, points.expand(len(weights), -1, -1))}
    for orders in needed:  # the first layer is linear in the inputs, so its series stops here
        if sum(orders) == 1:
            series[orders] = matrix[:, :, orders.index(1), None]
    for matrix, bias in layers:
        series = {key: torch.bmm(matrix, value) for key, value in _tanh(series, needed).items()}
        series[needed[0]] += bias
    return series


def _tanh(inner: Series, needed: Sequence[Orders]) -> Series:
    """The series of tanh(inner). `needed` is sorted, so lower coefficients come first."""
    zero = needed[0]
    value = tanh_of_half_(inner[zero].mul_(2))
    outer = {zero: value}
    slope = {zero: torch.addcmul(value.new_ones(()), value, value, value=-1)}
    for orders in needed[1:]:
        axis = next(axis for axis, order in enumerate(orders) if order)
        products = []
        for part, rest in _splits(orders):
            if part[axis] and part in inner:
                if rest not in slope:
                    slope[rest] = _minus_square(outer, rest)
                products.append((part[axis] / orders[axis], inner[part], slope[rest]))
        outer[orders] = _sum_of_products(products)
    return outer


def _minus_square(series: Series, orders: Orders) -> Tensor:
    """One coefficient of -series², with each pair of equal products taken once."""
    return _sum_of_products(
        (-1 if part == rest else -2, series[part], series[rest])
        for part, rest in _splits(orders)
        if part <= rest
    )


def _sum_of_products(products: Iterable[tuple[float, Tensor, Tensor]]) -> Tensor:
    (factor, left, right), *others = products
    total = left * right if factor == 1 else (left * right).mul_(factor)
    for factor, left, right in others:
        total.addcmul_(left, right, value=factor)
    return total


def _below(orders: Orders) -> Iterable[Orders]:
    return product(*(range(order + 1) for order in orders))


def _splits(orders: Orders) -> list[tuple[Orders, Orders]]:
    """Every way to write `orders` as a sum of two."""
    return [
        (part, tuple(order - taken for order, taken in zip(orders, part, strict=True)))
        for part in _below(orders)
    ]

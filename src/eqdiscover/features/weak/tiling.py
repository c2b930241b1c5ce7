"""Cutting blocks of data into tiles whose matrices are small."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.features.grid.survey import Block, Survey, fewest_points
from eqdiscover.features.weak.axis import Basis, SmoothBasis, is_jittered, node_count
from eqdiscover.features.weak.resolution import FEWEST_ROWS, resolution, row_counts

TILE_ROWS = 900
TILE_NODES = 800_000
AXIS_NODES = 700
SERIES_NODES = 300
MOST_TILES = 48
JITTER_NOISE = 1e-3


@dataclass(frozen=True)
class Plan:
    """A tile's part of a block, with the spline cells and the test functions along each axis."""

    block: Block
    fine: Array
    ample: Array
    rows: Array

    def bases(self, orders: Sequence[int], cells: Array) -> list[Basis]:
        noisy = self.block.noisier_than(JITTER_NOISE)
        axes = zip(self.block.coordinates, orders, cells, strict=True)
        return [_basis(points, order, math.ceil(count), noisy) for points, order, count in axes]


def plan_tiles(surveyed: Survey, budget: int) -> tuple[list[Plan], float]:
    """The tiles, and the share of the data in them. Of very many, an even spread is enough."""
    plans = [plan for block in surveyed.blocks for plan in _plans(block, surveyed.orders, budget)]
    most = max(MOST_TILES, len(surveyed.blocks))
    chosen = np.linspace(0, len(plans) - 1, min(len(plans), most)).round().astype(int)
    return [plans[index] for index in chosen], len(chosen) / len(plans)


def _basis(points: Array, highest: int, cells: int, noisy: bool) -> Basis:
    if noisy and is_jittered(points):  # stencils on such points would blow the noise up
        cells = min(cells, int(len(points) / 2.5))
    if node_count(cells) <= len(points):
        return SmoothBasis(points, highest, cells)
    return Basis(points, highest)


def _plans(block: Block, orders: Sequence[int], budget: int) -> Iterator[Plan]:
    """`budget` is the number of rows to aim at in the whole block."""
    resolutions = [resolution(block, axis) for axis in range(len(orders))]
    sizes = np.array([len(points) for points in block.coordinates])
    budget = budget if len(sizes) > 1 else max(budget, sizes[0])  # rows are cheap in a series
    rows = np.minimum(row_counts(resolutions, budget), sizes // 2)
    nodes = np.minimum([node_count(r.ample) for r in resolutions], sizes)
    pieces = np.ceil(nodes / (AXIS_NODES if len(sizes) > 1 else SERIES_NODES)).astype(int)
    most = np.maximum(sizes // (2 * np.array(fewest_points(orders))), 1)
    while (rows / pieces).prod() > TILE_ROWS or (nodes / pieces).prod() > TILE_NODES:
        if (pieces >= most).all():
            rows = rows * (TILE_ROWS / (rows / pieces).prod()) ** (1 / len(rows))
            break
        pieces[np.argmax(np.where(pieces < most, rows / pieces, 0))] += 1
    _, fine, ample = np.transpose(resolutions) / pieces
    edges = [
        np.linspace(0, size, count + 1, dtype=int)
        for size, count in zip(sizes, pieces, strict=True)
    ]
    for box in product(*(map(slice, ends[:-1], ends[1:]) for ends in edges)):
        yield Plan(
            block.cropped(box),
            fine,
            ample,
            np.maximum(rows / pieces, np.minimum(rows, FEWEST_ROWS)),
        )

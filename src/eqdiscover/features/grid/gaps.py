"""Missing values: short gaps are bridged, and the grid is cut into boxes around large holes."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from eqdiscover.arrays import Array, along_axis
from eqdiscover.features.grid.roughness import (
    ORDER,
    fitting_order,
    high_pass,
    mean_square,
    rough_part,
    some_lines,
)

Box = tuple[slice, ...]

LONGEST_GAP = 3
LARGEST_WEIGHT_RATIO = 1e3


def holes(missing: Array) -> Array:
    """The missing nodes that no axis can bridge: their gap is too long, or runs to an end."""
    from scipy import ndimage

    unbridged = missing.copy()
    for axis in range(missing.ndim):
        line = np.ones([LONGEST_GAP + 1 if a == axis else 1 for a in range(missing.ndim)], bool)
        long_gaps = ndimage.binary_opening(missing, line)
        # Stray gaps at an edge can be extrapolated, but whole missing slices are better cut off.
        empty = missing.all(axis=tuple(set(range(missing.ndim)) - {axis}), keepdims=True)
        leading = np.logical_and.accumulate(empty, axis)
        trailing = np.flip(np.logical_and.accumulate(np.flip(empty, axis), axis), axis)
        unbridged &= long_gaps | leading | trailing
    return unbridged


def boxes(blocked: Array, smallest: tuple[int, ...], box: Box | None = None) -> Iterator[Box]:
    """Disjoint boxes with no blocked node and sides of at least `smallest`, large ones first."""
    box = box or tuple(slice(0, size) for size in blocked.shape)
    part = blocked[box]
    if any(size < least for size, least in zip(part.shape, smallest, strict=True)) or part.all():
        return
    if not part.any():
        yield box
        return
    slabs = [(axis, *_longest_clear_slab(part, axis)) for axis in range(part.ndim)]
    slabs = [slab for slab in slabs if slab[2] - slab[1] >= smallest[slab[0]]]
    if slabs:
        axis, start, stop = max(slabs, key=lambda slab: (slab[2] - slab[1]) / part.shape[slab[0]])
        pieces = [(start, stop), (0, start), (stop, part.shape[axis])]
    else:
        axis = int(np.argmax(np.divide(part.shape, smallest)))
        pieces = [(0, part.shape[axis] // 2), (part.shape[axis] // 2, part.shape[axis])]
    for start, stop in pieces:
        side = slice(box[axis].start + start, box[axis].start + stop)
        yield from boxes(blocked, smallest, (*box[:axis], side, *box[axis + 1 :]))


def _longest_clear_slab(blocked: Array, axis: int) -> tuple[int, int]:
    hit = blocked.any(axis=tuple(set(range(blocked.ndim)) - {axis}))
    walls = np.array([-1, *np.flatnonzero(hit), len(hit)])
    widest = int(np.argmax(np.diff(walls)))
    return int(walls[widest]) + 1, int(walls[widest + 1])


def bridged(values: Array, coordinates: tuple[Array, ...]) -> Array:
    """The field with its NaN values replaced by those that make it smoothest."""
    from scipy.sparse.linalg import cg

    at = np.nonzero(np.isnan(values))
    flat = np.ravel_multi_index(at, values.shape)
    mean = np.nanmean(values)
    filled = np.nan_to_num(values - mean, copy=False)
    choices = [_order_and_variance(values, *pair) for pair in enumerate(coordinates)]
    least = min(variance for _, variance in choices) or 1.0
    system, pull = sparse.csr_array((len(flat), len(flat))), np.zeros(len(flat))
    for axis, (order, variance) in enumerate(choices):
        differences = high_pass(coordinates[axis], order)
        penalty = (differences.T @ differences).tocsr()
        penalty /= np.clip(variance / least, 1, LARGEST_WEIGHT_RATIO) if variance < math.inf else 1
        pull -= along_axis(penalty, filled, axis)[at]
        system += _among_missing(penalty, at[axis], flat, math.prod(values.shape[axis + 1 :]))
    jacobi = sparse.diags_array(1 / system.diagonal())
    filled[at] = cg(system, pull, rtol=1e-12, maxiter=1000, M=jacobi)[0]
    return np.add(filled, mean, out=filled)


def _order_and_variance(values: Array, axis: int, points: Array) -> tuple[int, float]:
    """The lowest order of differences that sees only noise, since higher ones amplify it."""
    lines = some_lines(values, axis)
    orders = sorted({fitting_order(len(points), order) for order in (2, 4, ORDER)})
    variances = {order: mean_square(rough_part(lines, points, 0, order)) for order in orders}
    return next(pair for pair in variances.items() if pair[1] <= 1.5 * min(variances.values()))


def _among_missing(
    penalty: sparse.csr_array, positions: Array, flat: Array, stride: int
) -> sparse.csr_array:
    """The entries of a penalty along one axis that couple two missing nodes."""
    entries = penalty[positions].tocoo()
    neighbours = flat[entries.row] + (entries.col - positions[entries.row]) * stride
    partners = np.minimum(np.searchsorted(flat, neighbours), len(flat) - 1)
    found = flat[partners] == neighbours
    pairs = entries.row[found], partners[found]
    return sparse.csr_array((entries.data[found], pairs), shape=(len(flat), len(flat)))

"""Missing values: short gaps are bridged, and the grid is cut into boxes around large holes."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from eqdiscover.arrays import Array
from eqdiscover.noise.roughness import (
    ORDER,
    fitting_order,
    high_pass,
    mean_square,
    rough_part,
    some_lines,
)
from eqdiscover.stopwatch import importing

Box = tuple[slice, ...]

LONGEST_GAP = 3
LARGEST_WEIGHT_RATIO = 1e3


def holes(missing: Array) -> Array:
    """The missing nodes that no axis can bridge: their gap is too long, or runs to an end."""
    with importing():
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
    walls = np.array([-1, *np.flatnonzero(hit), blocked.shape[axis]])
    widest = int(np.argmax(np.diff(walls)))
    return int(walls[widest]) + 1, int(walls[widest + 1])


def bridged(values: Array, coordinates: tuple[Array, ...]) -> Array:
    """The field with its NaN values replaced by those that make it smoothest."""
    with importing():
        from scipy.sparse.linalg import cg

    at = np.nonzero(np.isnan(values))
    flat = np.ravel_multi_index(at, values.shape)
    filled = np.array(values, order="C")
    mean = np.nanmean(some_lines(values, 0))
    choices = [_order_and_variance(values, *pair) for pair in enumerate(coordinates)]
    least = min(variance for _, variance in choices) or 1.0
    system, pull = sparse.csr_array((len(flat), len(flat))), np.zeros(len(flat))
    for axis, (order, variance) in enumerate(choices):
        differences = high_pass(coordinates[axis], order)
        weight = np.clip(variance / least, 1, LARGEST_WEIGHT_RATIO) if variance < math.inf else 1
        entries = (differences.T @ differences / weight).tocsr()[at[axis]].tocoo()
        steps = entries.col - at[axis][entries.row]
        neighbours = flat[entries.row] + steps * math.prod(values.shape[axis + 1 :])
        known = filled.ravel()[neighbours] - mean
        unknown = np.isnan(known)
        pull -= np.bincount(entries.row, entries.data * np.nan_to_num(known), len(flat))
        pairs = entries.row[unknown], np.searchsorted(flat, neighbours[unknown])
        system += sparse.csr_array((entries.data[unknown], pairs), shape=system.shape)
    jacobi = sparse.diags_array(1 / system.diagonal())
    filled[at] = mean + cg(system, pull, rtol=1e-12, maxiter=1000, M=jacobi)[0]
    return filled


def _order_and_variance(values: Array, axis: int, points: Array) -> tuple[int, float]:
    """The lowest order of differences that sees only noise, since higher ones amplify it."""
    lines = some_lines(values, axis)
    orders = sorted({fitting_order(len(points), order) for order in (2, 4, ORDER)})
    variances = {order: mean_square(rough_part(lines, points, 0, order)) for order in orders}
    return next(pair for pair in variances.items() if pair[1] <= 1.5 * min(variances.values()))

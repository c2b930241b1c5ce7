"""Coordinates as files hold them: in any order, rounded, and with gaps."""

from collections.abc import Mapping

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Points, Run
from eqdiscover.data.readers.base import Columns
from eqdiscover.errors import UserError

FEWEST_UNEVEN_POSITIONS = 32
LEAST_LATTICE_FILL = 0.8


def as_numbers(values: Array) -> Array:
    """Floats, or complex numbers. Timestamps become seconds since the first, durations seconds."""
    if values.dtype.kind == "M":
        values = values - np.nanmin(values)
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    return values.astype(complex if values.dtype.kind == "c" else float, copy=False)


def sorted_distinct(values: Array) -> Array:
    """`np.unique`, without its sort where the values are in order already, as times mostly are."""
    if len(values) and (values[1:] >= values[:-1]).all():
        return values[np.append(True, values[1:] != values[:-1])]
    return np.unique(values)


def distinct(values: Array) -> tuple[Array, Array]:
    """The sorted distinct values, of which round-off makes no two, and each entry's index."""
    unique = sorted_distinct(values)
    sizes, span = np.abs(unique), unique[-1] - unique[0]
    tolerance = np.maximum(1e-10 * np.minimum(sizes, span), 2 * np.spacing(sizes))
    is_tiny = sizes < 1e-14 * span
    if not np.any(~is_tiny & (sizes < 1e-9 * span)):  # else the axis is logarithmic
        tolerance[is_tiny] = 2e-14 * span
    unique = unique[np.diff(unique, prepend=-np.inf) > tolerance]
    if np.array_equal(unique, values):
        return unique, np.arange(len(values))
    return unique, np.searchsorted(unique, values, side="right") - 1


def varies(values: Array) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def check_varies(positions: Array, name: str) -> None:
    if not varies(positions):
        raise UserError(f"the coordinate '{name}' is constant. Check problem.time and .space.")


def is_even(positions: Array) -> bool:
    steps = np.diff(lattice(positions)[0])
    return np.allclose(steps, steps[0], rtol=1e-6, atol=0)


def lattice(positions: Array) -> tuple[Array, Array]:
    """The even axis that sorted positions were rounded from, and their indices on it.

    A few of its nodes may be absent, as with a dead sensor. Uneven positions come back unchanged.
    """
    unchanged = positions, np.arange(len(positions))
    if len(positions) < 4:
        return unchanged
    steps = np.diff(positions)
    counts = np.round(steps / np.median(steps))
    if counts.min() < 1 or len(steps) < LEAST_LATTICE_FILL * counts.sum():
        return unchanged
    indices = np.concatenate([[0], np.cumsum(counts)]).astype(int)
    offsets, step = positions - positions[0], (positions[-1] - positions[0]) / indices[-1]
    deviation = np.abs(step * indices - offsets).max()
    if deviation <= 1e-9 * step and len(positions) == indices[-1] + 1:
        return unchanged
    single_precision = min(5e-7 * np.abs(positions).max(), 1e-3 * step)
    rounding = min(max(_rounding(positions), single_precision), step / 3)
    first = 0.0
    if deviation > rounding / 2:  # the ends are rounded too, so fit a line through all
        step, first = np.polyfit(indices, offsets, 1)
        if np.abs(first + step * indices - offsets).max() > 0.75 * rounding:
            return unchanged
    return positions[0] + first + step * np.arange(indices[-1] + 1), indices


def elapsed(times: Array, notes: list[str]) -> Array:
    """Times such as seconds since 1970, whose digits go to the offset, counted from the first."""
    first, last = np.fmin.reduce(times, axis=None), np.fmax.reduce(times, axis=None)
    if not first > max(1e8, 100 * (last - first)):
        return times
    notes.append("Time is counted from the first reading.")
    return times - first


def sorted_grid(vectors: Columns, fields: Columns, names: Mapping, notes: list[str]) -> Grid:
    """A grid with increasing axes, from coordinate vectors in any order."""
    coordinates, fields = {}, dict(fields)
    for position, (axis, vector) in enumerate(vectors.items()):
        if not np.isfinite(vector).all():
            raise UserError(f"the coordinate '{names[axis]}' has missing values. Fill them in.")
        unique, _ = distinct(elapsed(vector, notes) if axis == "t" else vector)
        check_varies(unique, names[axis])
        if len(unique) < len(vector):
            raise UserError(f"the coordinate '{names[axis]}' has repeated values. Remove them.")
        if (np.diff(vector) < 0).any():
            order = np.argsort(vector)
            fields = {name: values.take(order, position) for name, values in fields.items()}
        even, _ = lattice(unique)
        coordinates[axis] = even if len(even) == len(unique) else unique
    return Grid(coordinates, fields)


def filled_grid(positions: Columns, indices: Columns, values: Columns) -> Grid:
    """A grid from readings with their index on each axis, and NaN at the other nodes."""
    lattices = {axis: lattice(along) for axis, along in positions.items()}
    coordinates = {axis: nodes for axis, (nodes, _) in lattices.items()}
    cells = tuple(slots[indices[axis]] for axis, (_, slots) in lattices.items())
    fields = {}
    for name, column in values.items():
        fields[name] = np.full([len(nodes) for nodes in coordinates.values()], np.nan, column.dtype)
        fields[name][cells] = column
    return Grid(coordinates, fields)


def sparse_as_points(grid: Grid) -> Run:
    """A few sensors at irregular places make no grid, even if all are read at the same times."""
    space = [positions for axis, positions in grid.coordinates.items() if axis != "t"]
    is_line = len(space) == 1 and "t" in grid.coordinates
    is_few = is_line and 1 < len(space[0]) < FEWEST_UNEVEN_POSITIONS
    return as_points(grid) if is_few and not is_even(space[0]) else grid


def as_points(run: Run) -> Points:
    if isinstance(run, Points):
        return run
    mesh = np.meshgrid(*run.coordinates.values(), indexing="ij")
    read = np.any([np.isfinite(values) for values in run.fields.values()], axis=0)
    return Points(
        {axis: values[read] for axis, values in zip(run.coordinates, mesh, strict=True)},
        {name: values[read] for name, values in run.fields.items()},
    )


def _rounding(positions: Array) -> float:
    """The last digit that the largest values were saved with, in decimal or in single precision."""
    largest = np.abs(positions).max()
    single = largest < 1e38 and np.array_equal(positions, positions.astype(np.float32))
    leading = positions[np.abs(positions) >= 10 ** np.floor(np.log10(largest * 0.9))]
    units = 10.0 ** (np.floor(np.log10(largest)) - np.arange(12))
    slack = 1.2e-7 * largest if single else 4 * np.spacing(largest)
    for unit in units:
        if len(leading) > 2 and np.abs(leading - unit * np.round(leading / unit)).max() <= slack:
            return float(max(unit, 2 * slack))
    return float(4 * slack)

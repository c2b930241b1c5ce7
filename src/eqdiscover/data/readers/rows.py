"""The rows of one run as a grid or as points, and the grouping of rows that this needs."""

import math
from collections.abc import Mapping

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Points, Run
from eqdiscover.data.readers import coordinates
from eqdiscover.data.readers.base import Columns, Table
from eqdiscover.errors import UserError

LEAST_GRID_FILL = 0.55


def combined(*columns: Array) -> Array:
    """One number for each row, which sorts and repeats as the rows do."""
    key = columns[0]
    for column in columns[1:]:
        ranks = [np.unique(values, return_inverse=True)[1] for values in (key, column)]
        key = ranks[0] * len(key) + ranks[1]
    return key


def count(*columns: Array) -> int:
    """The number of distinct rows."""
    return int(np.isfinite(coordinates.sorted_distinct(combined(*columns))).sum())


def by_place(*places: Array) -> tuple[Array, Array]:
    """The rows grouped by place in their own order, and where each one's group begins."""
    place = combined(*places)
    order = np.argsort(place, kind="stable")
    return order, np.searchsorted(place[order], place[order])


def run_of(table: Table, axes: Mapping[str, str], fields: list[str], notes: list[str]) -> Run:
    columns = table.columns
    where = {axis: columns[name].real for axis, name in axes.items()}
    if table.period:
        where["t"] = _past_midnight(list(where.values()), table.period, notes)
    elif "t" in where:
        where["t"] = coordinates.elapsed(where["t"], notes)
    positions, indices = {}, {}
    for axis, along in where.items():
        positions[axis], indices[axis] = coordinates.distinct(along)
    slots = list(indices.values())
    shape = [len(nodes) for nodes in positions.values()]
    is_sparse = len(slots[0]) < LEAST_GRID_FILL * math.prod(shape)
    node = combined(*slots) if is_sparse else np.ravel_multi_index(slots, shape)
    order = np.argsort(node, kind="stable")
    repeats = np.flatnonzero(np.diff(node[order]) == 0) + 1
    pairs = [(columns[name][order[repeats]], columns[name][order[repeats - 1]]) for name in fields]
    if not all(np.array_equal(*pair, equal_nan=True) for pair in pairs):
        _check_replicates(columns, list(axes.values()), node, list(where.values()))
        notes.append("Readings that share their coordinates count as replicates.")
        is_sparse = True
    elif len(repeats):
        notes.append(f"{len(repeats)} rows repeat another exactly, and are left out.")
        order = np.delete(order, repeats)
    indices = {axis: index[order] for axis, index in indices.items()}
    values = {name: columns[name][order] for name in fields}
    if is_sparse:
        return Points({axis: positions[axis][indices[axis]] for axis in axes}, values)
    return coordinates.sparse_as_points(coordinates.filled_grid(positions, indices, values))


def _check_replicates(columns: Columns, names: list[str], node: Array, where: list[Array]) -> None:
    """Refuse repeated coordinates that belong to runs or places, and so are no replicates."""
    repeated = f"its coordinates ({', '.join(names)}) are repeated"
    most = np.unique(node, return_counts=True)[1].max()
    for name, values in columns.items():
        if count(values) <= 2 * most < len(node) / 2 and count(node, values) == len(node):
            raise UserError(
                f"{repeated}, and '{name}' tells the rows apart. "
                "Name it in problem.run or problem.space, or remove it."
            )
    order, first = by_place(np.zeros(len(node)), *where[1:])
    steps = np.diff(where[0][order])[first[1:] == first[:-1]]
    if (steps > 0).any() and (steps < 0).any():
        raise UserError(
            f"{repeated}, as '{names[0]}' starts again. Name a column of runs with problem.run; "
            "if the rows are replicates, sort them by time."
        )


def _past_midnight(where: list[Array], period: float, notes: list[str]) -> Array:
    """Seconds from the first, with a period added wherever the clock at a place starts again."""
    times, *places = where
    # A clock that has started again spans nearly its period, or half of it if it shows 12 hours.
    if np.ptp(times) < 0.49 * period or times.max() >= period:
        return times - times.min()
    are_sensors = bool(places) and 2 * count(*places) <= len(times)
    order, first = by_place(*places) if are_sensors else by_place(np.zeros(len(times)))
    steps = np.diff(times[order], prepend=0) * (first < np.arange(len(times)))
    if ((steps < 0) & (steps > -0.7 * period)).any():
        raise UserError("its times have no dates, and are out of order. Add dates or problem.run.")
    turns = np.cumsum(steps < 0)
    if turns[-1]:
        notes.append("The clock starts again, and time is counted on.")
    times = times + period * (turns - turns[first])[np.argsort(order)]
    return times - times.min()

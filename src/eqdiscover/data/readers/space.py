"""Which columns of a table are positions. A name is only a hint: in an ODE, x is a field."""

import math
from collections.abc import Sequence

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.readers.base import Columns
from eqdiscover.data.readers.names import Roles, axis_rank
from eqdiscover.data.readers.rows import LEAST_GRID_FILL, count

FEWEST_UNNAMED_POSITIONS = 8


def true_space(columns: Columns, roles: Roles, run: Array, notes: list[str]) -> list[str]:
    """The positions, judged on the longest run. At least one column is left to be a field."""
    named = roles.space if roles.others else roles.space[:-1]
    is_longest = run == np.bincount(run + 1).argmax() - 1 if run.any() else slice(None)
    longest = {name: values[is_longest] for name, values in columns.items()}
    if roles.time is None:
        if len(named) == 1 and not _follow(columns, run, named[0], list(columns)):
            return []
        return named if _is_grid(longest, named) else []
    rows_per_time = _fill(longest, [roles.time])
    if rows_per_time > 1.1:
        is_few = rows_per_time < FEWEST_UNNAMED_POSITIONS
        is_sparse = _fill(longest, [roles.time, *named]) < LEAST_GRID_FILL
        if is_few and is_sparse and (not roles.others or _follow(columns, run, roles.time, named)):
            return []  # replicates or runs of an ODE
        return _beside_repeated_times(longest, roles.time, named, roles.others, notes)
    if roles.others and roles.space:
        if not _follow(columns, run, roles.time, roles.space):
            return named
        notes.append(
            f"With one row per time, {', '.join(roles.space)} counts as a field. "
            "If it is a position, set problem.space."
        )
    return []


def _beside_repeated_times(
    columns: Columns, time: str, named: list[str], others: list[str], notes: list[str]
) -> list[str]:
    """The columns that make a grid with time. Any that then change in time are fields."""
    for rank in range(1, len(named)):
        nodes = math.prod(count(columns[name]) for name in named[:rank])
        places = count(*(columns[name] for name in named))
        if _is_grid(columns, [time, *named[:rank]]) and places > 2 * nodes:
            return named[:rank]
    if len(others) < 2 or _fill(columns, [time, *named]) < 2:
        return named
    for name in others:
        enough = count(columns[name]) >= FEWEST_UNNAMED_POSITIONS
        if enough and axis_rank("t", name) < 2 and _is_grid(columns, [time, *named, name]):
            notes.append(f"'{name}' is taken as a position. If it is not, set problem.space.")
            return [*named, name]
    return named


def _fill(columns: Columns, names: Sequence[str]) -> float:
    """The rows per node of the tensor grid that these columns span."""
    nodes = math.prod(count(columns[name]) for name in names)
    return len(next(iter(columns.values()))) / max(nodes, 1)


def _is_grid(columns: Columns, names: Sequence[str]) -> bool:
    return LEAST_GRID_FILL <= _fill(columns, names) <= 1.1


def _follow(columns: Columns, run: Array, along: str, names: Sequence[str]) -> bool:
    """Whether the columns trace curves along another, and do not jump about at random."""
    order = np.lexsort([columns[along].real, run])
    for name in names:
        values = columns[name][order]
        known = np.isfinite(values)
        steps = np.diff(values[known])[np.diff(run[order][known]) == 0]
        if len(steps) < 2 or np.mean(np.abs(steps) ** 2) > 1.2 * np.var(values[known]):
            return False
    return True

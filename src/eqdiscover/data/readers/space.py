"""Which columns of a table are positions. A name is only a hint: in an ODE, x is a field."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.readers.names import Roles

LEAST_GRID_FILL = 0.55
FEWEST_UNNAMED_POSITIONS = 8

Columns = Mapping[str, Array]


def true_space(columns: Columns, roles: Roles, notes: list[str]) -> list[str]:
    """The positions in one run. At least one column is left to be a field."""
    named = roles.space if roles.others else roles.space[:-1]
    if roles.time is None:
        fields = [name for name in (*roles.space, *roles.others) if name not in named]
        if len(named) == 1:
            return named if _follow(columns, named[0], fields) else []
        return named if _fill(columns, named) >= LEAST_GRID_FILL else []
    rows_per_time = _fill(columns, [roles.time])
    if rows_per_time > 1.1:
        is_few = rows_per_time < FEWEST_UNNAMED_POSITIONS and not roles.others
        if is_few and not _is_grid(columns, [roles.time, *named]):
            return []  # several runs of an ODE, with no column to tell them apart
        return _beside_repeated_times(columns, roles.time, named, roles.others, notes)
    if roles.others and not _follow(columns, roles.time, roles.space):
        return named
    if roles.others and roles.space:
        notes.append(
            f"With one row per time, {', '.join(roles.space)} counts as a field. "
            "If it is a position, set problem.space."
        )
    return []


def _beside_repeated_times(
    columns: Columns, time: str, named: list[str], others: list[str], notes: list[str]
) -> list[str]:
    """The columns that make a grid with time. Any that then change in time are fields."""
    for count in range(1, len(named)):
        if _is_grid(columns, [time, *named[:count]]):
            places = np.unique(np.stack([columns[name] for name in named], axis=1), axis=0)
            if len(places) > 2 * math.prod(_count(columns[name]) for name in named[:count]):
                return named[:count]
    if len(others) < 2 or _fill(columns, [time, *named]) < 2:
        return named
    for name in others:
        enough = _count(columns[name]) >= FEWEST_UNNAMED_POSITIONS
        if enough and _is_grid(columns, [time, *named, name]):
            notes.append(f"'{name}' is taken as a position. If it is not, set problem.space.")
            return [*named, name]
    return named


def _count(values: Array) -> int:
    return len(np.unique(values))


def _fill(columns: Columns, names: Sequence[str]) -> float:
    """The rows per node of the tensor grid that these columns span."""
    return len(next(iter(columns.values()))) / math.prod(_count(columns[name]) for name in names)


def _is_grid(columns: Columns, names: Sequence[str]) -> bool:
    return LEAST_GRID_FILL <= _fill(columns, names) <= 1.1


def _follow(columns: Columns, along: str, names: Sequence[str]) -> bool:
    """Whether the columns trace curves along another, and do not jump about at random."""
    order = np.argsort(columns[along])
    for name in names:
        values = columns[name][order]
        values = values[np.isfinite(values)]
        if len(values) < 3 or np.mean(np.abs(np.diff(values)) ** 2) > 1.2 * np.var(values):
            return False
    return True

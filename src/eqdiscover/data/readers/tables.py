"""Columns of numbers laid out as grids, points or a plain table."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Points, Run
from eqdiscover.data.readers.base import Layout, ReadOptions
from eqdiscover.data.readers.coordinates import (
    check_varies,
    distinct,
    elapsed,
    lattice,
    sparse_as_points,
)
from eqdiscover.data.readers.names import Roles, assign_roles, identifier, is_label, letters
from eqdiscover.data.readers.space import LEAST_GRID_FILL, true_space
from eqdiscover.data.readers.wide import lengthen
from eqdiscover.errors import UserError

_SYMBOL = re.compile(r"(?<![\w.])[^\W\d]\w*+(?!\s*\()")

Columns = Mapping[str, Array]


def lay_out_table(columns: Columns, options: ReadOptions, notes: list[str]) -> Layout:
    if not columns:
        raise UserError("it has no column of numbers. Give a header, such as t,x,u, and the data.")
    asked = set(_SYMBOL.findall(str(options.target))) - {"pi"}
    is_formula = asked <= set(map(identifier, columns))  # then it needs no coordinates
    if not is_formula:
        columns = lengthen(columns, options, notes)
    if options.step is not None:
        options = replace(options, time="none")
    roles = assign_roles(columns, options)
    if roles.run and options.run is None and not _marks_runs(columns, roles):
        notes.append(f"The column '{roles.run}' is taken as a label, and left out.")
        roles = replace(roles, run=None)
    if options.step is not None:
        rows = _split_runs(
            {"row": np.arange(len(next(iter(columns.values()))))} | dict(columns), roles.run
        )
        times = np.full(sum(len(run["row"]) for run in rows), np.nan)
        for run in rows:
            times[run["row"]] = options.step * np.arange(len(run["row"]))
        columns, roles = {**columns, "row number": times}, replace(roles, time="row number")
    if options.fields is None:
        roles = _without_labels(columns, roles, asked, notes)
    coordinates = {identifier(name) for name in (roles.time, *roles.space) if name}
    if is_formula and (asked & coordinates or coordinates == {"T"}):
        return _plain(columns, roles)
    try:
        return _with_coordinates(columns, roles, options, notes)
    except UserError:
        if not is_formula:
            raise
    return _plain(columns, roles)


def _marks_runs(columns: Columns, roles: Roles) -> bool:
    """A column such as `id` may instead number the rows, or the sensors."""
    runs = _split_runs(columns, roles.run)
    if len(runs) == len(columns[str(roles.run)]):
        return False
    return not roles.space or any(np.ptp(run[name]) for run in runs for name in roles.space)


def _without_labels(columns: Columns, roles: Roles, asked: set[str], notes: list[str]) -> Roles:
    labels = [
        name
        for name in roles.others
        if is_label(name)
        and identifier(name) not in asked
        and not np.nansum(columns[name].real % 1)
    ]
    if len(labels) == len(columns):
        return roles
    notes += [f"The column '{name}' is taken as a label, and left out." for name in labels if name]
    return replace(roles, others=[name for name in roles.others if name not in labels])


def _plain(columns: Columns, roles: Roles) -> Layout:
    kept = {roles.time, *roles.space, *roles.others}
    runs = _split_runs(columns, roles.run)
    return Layout([Points({}, {n: v for n, v in run.items() if n in kept}) for run in runs], {})


def _with_coordinates(
    columns: Columns, roles: Roles, options: ReadOptions, notes: list[str]
) -> Layout:
    if roles.time is None and not roles.space:
        return _plain(columns, roles)
    if roles.time is not None:
        columns = {**columns, roles.time: elapsed(columns[roles.time].real, notes)}
    runs = _split_runs(columns, roles.run)
    space = roles.space if options.space is not None else true_space(runs[0], roles, notes)
    if roles.time is None and not space:
        return _plain(columns, roles)
    fields = roles.others
    if options.fields is None:
        fields = [n for n in columns if n in (*fields, *roles.space) and n not in space]
    if not fields:
        raise UserError("it has coordinates but no field. Name the field with problem.fields.")
    varying = [name for name in space if np.nanmin(columns[name]) < np.nanmax(columns[name])]
    if varying and varying != space:
        notes += [
            f"The coordinate '{n}' is constant, and left out." for n in space if n not in varying
        ]
    axes = letters(roles.time, varying or space)
    for name in axes.values():
        check_varies(np.unique(columns[name][np.isfinite(columns[name])]), name)
    return Layout([_run(run, axes, fields, notes) for run in runs], axes)


def _split_runs(columns: Columns, run: str | None) -> list[Columns]:
    if run is None:
        return [columns]
    labels = columns[run]
    order = np.argsort(labels, kind="stable")[: np.isfinite(labels).sum()]
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    return [{name: values[rows] for name, values in columns.items()} for rows in groups]


def _run(columns: Columns, axes: Mapping[str, str], fields: list[str], notes: list[str]) -> Run:
    placed = np.all([np.isfinite(columns[name]) for name in axes.values()], axis=0)
    if not placed.any():
        raise UserError("no row has all its coordinates. Check problem.time and problem.space.")
    if not placed.all():
        notes.append(f"{np.sum(~placed)} rows have no coordinates, and are left out.")
    positions, indices = {}, {}
    for axis, name in axes.items():
        positions[axis], indices[axis] = distinct(columns[name][placed].real)
    order = np.lexsort(list(indices.values())[::-1])
    indices = {axis: index[order] for axis, index in indices.items()}
    values = {name: columns[name][placed][order] for name in fields}
    repeats = np.flatnonzero(np.all([np.diff(index) == 0 for index in indices.values()], axis=0))
    if len(repeats):
        if clash := _first_clash(values, repeats):
            if not _restarts(columns, axes):
                notes.append(
                    f"{len(repeats)} rows repeat another's coordinates, and count as replicates."
                )
                return Points({axis: positions[axis][indices[axis]] for axis in axes}, values)
            place = ", ".join(f"{axes[a]} = {positions[a][i[clash]]:g}" for a, i in indices.items())
            raise UserError(
                f"its time starts again, and {place} is repeated with different values. Name the "
                "column of runs with problem.run; if the rows are replicates, sort them by time."
            )
        notes.append(f"{len(repeats)} rows repeat another exactly, and are left out.")
        indices = {axis: np.delete(index, repeats) for axis, index in indices.items()}
        values = {name: np.delete(column, repeats) for name, column in values.items()}
    if len(order) - len(repeats) < LEAST_GRID_FILL * math.prod(map(len, positions.values())):
        return Points({axis: positions[axis][indices[axis]] for axis in axes}, values)
    return sparse_as_points(_grid(positions, indices, values))


def _restarts(columns: Columns, axes: Mapping[str, str]) -> bool:
    """Whether, in the order of the rows, time turns back at any one place."""
    along, *places = (columns[name].real for name in axes.values())
    order = np.lexsort([np.arange(len(along)), *places])
    steps = np.diff(along[order])
    for place in places:
        steps[np.diff(place[order]) != 0] = 0
    return bool((steps > 0).any() and (steps < 0).any())


def _first_clash(values: Columns, repeats: Array) -> int:
    """The first row that has the place of the row before it but other values, or else 0."""
    same = [np.isclose(v[repeats], v[repeats + 1], 0, 0, equal_nan=True) for v in values.values()]
    clashes = repeats[~np.all(same, axis=0)]
    return int(clashes[0]) + 1 if len(clashes) else 0


def _grid(positions: Columns, indices: Columns, values: Columns) -> Grid:
    lattices = {axis: lattice(along) for axis, along in positions.items()}
    coordinates = {axis: nodes for axis, (nodes, _) in lattices.items()}
    cells = tuple(slots[indices[axis]] for axis, (_, slots) in lattices.items())
    fields = {}
    for name, column in values.items():
        fields[name] = np.full([len(nodes) for nodes in coordinates.values()], np.nan, column.dtype)
        fields[name][cells] = column
    return Grid(coordinates, fields)

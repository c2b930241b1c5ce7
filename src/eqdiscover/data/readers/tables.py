"""Columns of numbers laid out as runs, with coordinates or as a plain table."""

from dataclasses import replace

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Points
from eqdiscover.data.readers import names
from eqdiscover.data.readers.base import Columns, Layout, ReadOptions, Table
from eqdiscover.data.readers.coordinates import check_varies, varies
from eqdiscover.data.readers.names import Roles, identifier, is_label, is_run_name
from eqdiscover.data.readers.rows import by_place, combined, count, run_of
from eqdiscover.data.readers.space import true_space
from eqdiscover.data.readers.wide import lengthen
from eqdiscover.errors import UserError


def lay_out_table(table: Table, options: ReadOptions, notes: list[str]) -> Layout:
    if not table.columns:
        raise UserError("it has no column of numbers. Give a header, such as t,x,u, and the data.")
    options = replace(options, time=table.time or options.time)
    is_formula = options.asked <= set(map(identifier, table.columns))  # needs no coordinates
    if not is_formula:
        table, options = lengthen(table, options, notes)
    columns, run = _runs(table, options, notes)
    roles = _without_labels(columns, names.assign_roles(columns, options), options, notes)
    if options.step or (roles.time is None and any(n.endswith("_next") for n in options.asked)):
        columns, roles = _with_step(columns, roles, run, options, notes)
    kept = {n: v for n, v in columns.items() if n in (roles.time, *roles.space, *roles.others)}
    space = roles.space if options.space is not None else true_space(kept, roles, run, notes)
    moment = None
    if space and roles.time and not is_formula and not varies(kept[roles.time]):
        moment, roles = float(np.fmin.reduce(kept.pop(roles.time).real)), replace(roles, time=None)
    varying = [name for name in space if varies(kept[name])] or space
    axes = names.letters(roles.time, varying)
    if not axes or (is_formula and _is_plain(kept, run, list(axes.values()), options)):
        return Layout([Points({}, part) for part in _split(kept, run)], {})
    fields = [name for name in kept if name not in (roles.time, *space)]
    if options.fields is not None:
        fields = roles.others
    if not fields:
        raise UserError(f"it has only the coordinates {', '.join(kept)}. Set problem.fields.")
    notes += [f"The position '{n}' is constant, and left out." for n in space if n not in varying]
    for name in axes.values():
        check_varies(kept[name], name)
    placed = np.all([np.isfinite(kept[name]) for name in axes.values()], axis=0)
    if not placed.all():
        notes.append(f"{np.sum(~placed)} rows have no coordinates, and are left out.")
        run = np.where(placed, run, -1)
    if run.max() < 0:
        raise UserError("no row has all its coordinates. Check problem.time and problem.space.")
    parts = [replace(table, columns=part) for part in _split({**table.texts, **columns}, run)]
    units = {table.time: "s"} if table.time else {}
    return Layout([run_of(part, axes, fields, notes) for part in parts], axes, units, moment=moment)


def _is_plain(columns: Columns, run: Array, axes: list[str], options: ReadOptions) -> bool:
    """A formula has no use for coordinates that it explains, or that do not place the rows."""
    if len(axes) == len(columns) or options.asked & set(map(identifier, axes)):
        return True
    places = [columns[name] for name in axes]
    return count(run, *places) < len(run) or not all(map(varies, places))


def _runs(table: Table, options: ReadOptions, notes: list[str]) -> tuple[Columns, Array]:
    """The columns of numbers without those that tell runs apart, and each row's run, or -1."""
    every = {**table.columns, **table.texts}
    if options.run is None:
        keys = [n for n in every if is_run_name(n) and _marks_runs(n, every[n], table, options)]
    else:
        keys = [] if options.run == "none" else [names.find(options.run, every, "run")]
    notes += [f"The column '{n}' is text, and is left out." for n in table.texts if n not in keys]
    columns = {name: values for name, values in table.columns.items() if name not in keys}
    if not keys:
        return columns, np.zeros(len(next(iter(every.values()))), int)
    labels = [every[name] for name in keys]
    is_labelled = np.isfinite(labels).all(axis=0)
    if not is_labelled.all():
        notes.append(f"{np.sum(~is_labelled)} rows have no '{keys[0]}', and are left out.")
    _, first, run = np.unique(combined(*labels), return_index=True, return_inverse=True)
    return columns, np.where(is_labelled, first[run], -1)


def _marks_runs(name: str, labels: Array, table: Table, options: ReadOptions) -> bool:
    """A column such as `id` may instead number the rows, or the sensors at their positions."""
    taken = (options.time, *(options.space or ()), *options.chosen, *options.asked)
    if name in taken or not _is_whole(labels) or count(labels) == len(labels):
        return False
    places = [table.columns[n] for n in names.assign_roles(table.columns, options).space]
    return not (is_label(name) and places and count(labels, places[0]) == count(labels))


def _without_labels(
    columns: Columns, roles: Roles, options: ReadOptions, notes: list[str]
) -> Roles:
    wanted = {identifier(str(name)) for name in (*options.asked, *options.chosen)}
    free = [name for name in roles.others if identifier(name) not in wanted]
    labels = [n for n in free if (is_label(n) or is_run_name(n)) and _is_whole(columns[n])]
    if len(labels) == len(columns):
        return roles
    notes += [f"The column '{name}' is taken as a label, and left out." for name in labels]
    return replace(roles, others=[name for name in roles.others if name not in labels])


def _with_step(
    columns: Columns, roles: Roles, run: Array, options: ReadOptions, notes: list[str]
) -> tuple[Columns, Roles]:
    """Time from the order of the rows, at each place where the positions repeat as a grid's do."""
    if roles.time:
        notes.append(f"problem.step gives the time, so '{roles.time}' is left out.")
    places = [columns[name] for name in roles.space]
    counts = np.unique(combined(run, *places), return_counts=True)[1]
    is_grid = options.space or (roles.others and counts.min() == counts.max() > 1)
    order, first = by_place(run, *places) if is_grid else by_place(run)
    times = np.empty(len(run))
    times[order] = (options.step or 1) * (np.arange(len(run)) - first)
    return {**columns, "problem.step": times}, replace(roles, time="problem.step")


def _split(columns: Columns, run: Array) -> list[Columns]:
    if not run.any():
        return [columns]
    order = np.argsort(run, kind="stable")[np.sum(run < 0) :]
    groups = np.split(order, np.flatnonzero(np.diff(run[order])) + 1)
    return [{name: values[rows] for name, values in columns.items()} for rows in groups]


def _is_whole(values: Array) -> bool:
    return not np.any(np.nan_to_num(values.real) % 1)

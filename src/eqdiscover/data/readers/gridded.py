"""Named arrays laid out as runs: as grids, or as a table where they lie on no tensor grid."""

from dataclasses import replace

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.readers.axes import (
    BY_PRODUCTS,
    direction,
    largest_of,
    matched_axes,
    tied_axes,
    with_axes,
)
from eqdiscover.data.readers.base import Layout, ReadOptions, Table, Variable, Variables
from eqdiscover.data.readers.conventions import with_declared_axes, without_metadata
from eqdiscover.data.readers.coordinates import as_numbers, sorted_grid, sparse_as_points
from eqdiscover.data.readers.names import Roles, assign_roles, axis_rank, is_label, is_run_name
from eqdiscover.data.readers.tables import lay_out_table
from eqdiscover.errors import UserError

MOST_COMPONENTS = 16


def lay_out_arrays(variables: Variables, options: ReadOptions, notes: list[str]) -> list[Layout]:
    variables = without_metadata(variables, options, notes)
    arrays = {name: variable for name, variable in variables.items() if variable.values.size > 1}
    single = [name for name in variables if name not in arrays]
    clocks = [name for name in single if name == options.time or axis_rank("t", name) >= 2]
    moment = _moment(variables[clocks[0]]) if clocks else None
    if single := [name for name in single if name not in clocks[:1]]:
        notes.append(f"Single values are left out: {', '.join(single[:12])}.")
    if not arrays:
        raise UserError("it holds no arrays of numbers. Save the coordinates and the fields.")
    options = with_declared_axes(arrays, options)
    units = {}
    for name, variable in arrays.items():
        values, attributes = variable.values, variable.attributes
        units[name] = str(attributes.get("units", "")).partition(" since ")[0]
        if values.dtype.kind in "mM" or "dated" in attributes:
            notes.append(f"The times in '{name}' count in seconds from the first.")
            units[name] = "s"
        kept = tuple(label for k, label in enumerate(variable.dimensions) if values.shape[k] > 1)
        arrays[name] = Variable(as_numbers(values.squeeze()), kept, attributes)
    layouts = _runs(
        arrays, replace(options, time=None) if options.time in clocks else options, notes
    )
    return [replace(layout, units=units, moment=moment) for layout in layouts]


def _moment(time: Variable) -> float:
    """A date counts in seconds since 1970, so that those of several files compare."""
    value = time.values - np.datetime64(0, "s") if time.values.dtype.kind == "M" else time.values
    return float(time.attributes.get("dated", as_numbers(value).real.sum()))


def _runs(arrays: Variables, options: ReadOptions, notes: list[str]) -> list[Layout]:
    largest = largest_of(arrays)
    for axis, run in enumerate(largest.dimensions if largest.values.ndim > 1 else ()):
        if run and (run == options.run if options.run else is_run_name(run) and not is_label(run)):
            parts = (_one_run(arrays, run, index) for index in range(largest.values.shape[axis]))
            rest = replace(options, run="none")
            return [layout for part in parts for layout in _runs(part, rest, notes)]
    roles = assign_roles({name: variable.values for name, variable in arrays.items()}, options)
    if _is_table(arrays, roles):
        return [lay_out_table(_as_table(arrays, roles.time, options, notes), options, notes)]
    if options.run not in (None, "none"):
        raise UserError(f"problem.run is {options.run}, but no dimension has that name.")
    arrays, axes = with_axes(arrays, roles, options, notes)
    vectors = {axis: arrays[name] for axis, name in axes.items()}
    wanted = roles.others + roles.space * (options.fields is None)
    candidates = {n: v for n, v in arrays.items() if n in wanted and n not in axes.values()}
    if not axes or not candidates:
        raise _mismatch(arrays, axes)
    main = largest_of(candidates)
    matched = matched_axes(main, vectors)
    if len(matched) < len(axes):
        raise _mismatch(arrays, axes)
    tied = tied_axes(main, matched)
    if options.run is None and (labelled := _with_run_axis(candidates, vectors)):
        notes.append("The first axis counts runs. If it counts fields, set problem.run=none.")
        return _runs({**arrays, **labelled}, replace(options, step=None), notes)
    if not (fields := _fields(candidates, vectors, options, notes)):
        raise _mismatch(arrays, axes)
    positions = {axis: vector.values.real for axis, vector in vectors.items()}
    grid = sorted_grid(positions, fields, axes, notes)
    if len(space := [axis for axis in tied if axis != "t"]) > 1:
        notes.append(f"Nothing tells {' from '.join(space)}: the axes are taken in that order.")
    return [Layout([grid if tied else sparse_as_points(grid)], axes, tied=tied)]


def _one_run(arrays: Variables, run: str, index: int) -> Variables:
    part = {name: variable for name, variable in arrays.items() if name != run}
    for name, variable in part.items():
        if run in variable.dimensions:
            values = np.asarray(variable.values.take(index, variable.dimensions.index(run)))
            others = tuple(dimension for dimension in variable.dimensions if dimension != run)
            part[name] = Variable(values, others, variable.attributes)
    return part


def _with_run_axis(candidates: Variables, vectors: Variables) -> Variables:
    """The arrays that begin with an axis of runs. A few rows over time are an ODE's states."""
    main = largest_of(candidates)
    count = len(main.values)
    if main.values.ndim == 2 and count <= MOST_COMPONENTS:
        return {}

    def leads(variable: Variable) -> bool:
        is_free = variable.dimensions[:1] == (None,) and len(variable.values) == count
        return is_free and 0 not in matched_axes(variable, vectors).values()

    leading = {name: v for name, v in candidates.items() if leads(v) and leads(main)}
    return {name: replace(v, dimensions=("run", *v.dimensions[1:])) for name, v in leading.items()}


def _is_table(arrays: Variables, roles: Roles) -> bool:
    """Whether the arrays are columns, or the readings of sensors that lie on no tensor grid."""
    shape = largest_of(arrays).values.shape
    if len(shape) == 1:
        return True
    if roles.time is None or all(arrays[name].values.shape != shape for name in roles.others):
        return False
    positions = [arrays[name].values for name in roles.space]
    if len(shape) == 2 and len(positions) > 1 and len({p.shape for p in positions}) == 1:
        return positions[0].ndim == 1 or direction(positions[0]) is None
    return any(p.shape == shape and direction(p) is None for p in positions[:1])


def _as_table(arrays: Variables, time: str | None, options: ReadOptions, notes: list[str]) -> Table:
    """Every array spread over the shape of the largest, and flattened."""
    largest, columns = largest_of(arrays), {}
    shape = (arrays[time] if time and largest.values.ndim == 1 else largest).values.shape
    for name, variable in arrays.items():
        values, along = variable.values, None
        if time and values.ndim == 1 and len(shape) > 1:  # time takes the first axis that fits
            along = matched_axes(largest, {time: arrays[time], name: variable}).get(name)
        if along is not None:
            values = np.expand_dims(values, [k for k in range(len(shape)) if k != along])
        has_role = name in (time, options.run, *(options.space or ()), *options.chosen)
        is_named = is_run_name(name) or any(axis_rank(axis, name) for axis in "xyz")
        is_index = largest.dimensions == (name,)
        if variable.attributes.get("auxiliary") and not (has_role or is_named or is_index):
            notes.append(f"'{name}' is an auxiliary coordinate, and is left out.")
        elif along is not None or values.shape in (shape, ()):
            columns[name] = np.broadcast_to(values, shape).ravel()
        else:
            notes.append(f"'{name}' does not have the shape {shape}, and is left out.")
    return Table(columns)


def _fields(
    candidates: Variables, vectors: Variables, options: ReadOptions, notes: list[str]
) -> dict[str, Array]:
    """The arrays on the grid. One with fewer axes is repeated, and one with another is split."""
    shape = {axis: len(vector.values) for axis, vector in vectors.items()}
    groups = {v.attributes.get("group") for v in (largest_of(candidates), *vectors.values())}
    fields = {}
    for name, variable in candidates.items():
        matched = matched_axes(variable, vectors)
        extra = [k for k in range(variable.values.ndim) if k not in matched.values()]
        values = variable.values.transpose(extra + [matched[a] for a in shape if a in matched])
        is_chosen = options.fields is not None or name in options.given
        if not is_chosen and _is_incidental(name, variable, len(shape), groups):
            notes.append(f"'{name}' is not in problem.given, and is left out.")
        elif not extra:
            sizes = [size if axis in matched else 1 for axis, size in shape.items()]
            fields[name] = np.broadcast_to(values.reshape(sizes), tuple(shape.values()))
        elif len(extra) == 1 and len(matched) == len(shape) and len(values) <= MOST_COMPONENTS:
            fields |= {f"{name}{k + 1}": component for k, component in enumerate(values)}
        elif is_chosen or variable is largest_of(candidates):
            return {}
        else:
            notes.append(f"'{name}' does not have the shape of the grid, and is left out.")
    return fields


def _is_incidental(name: str, variable: Variable, rank: int, groups: set) -> bool:
    """An auxiliary coordinate, or a smaller array that is a by-product or is filed elsewhere."""
    is_apart = variable.attributes.get("group") not in groups
    is_minor = is_apart or is_label(name) or BY_PRODUCTS.fullmatch(name)
    return bool(variable.attributes.get("auxiliary") or (variable.values.ndim < rank and is_minor))


def _mismatch(arrays: Variables, axes: dict[str, str]) -> UserError:
    listed = [f"{name} ({'x'.join(map(str, v.values.shape))})" for name, v in arrays.items()]
    cause = f"no array has the shape of the coordinates {', '.join(axes.values())}"
    return UserError(
        f"{cause if axes else 'found no coordinate vectors'} among {', '.join(listed[:12])}. "
        "Name them with problem.time, problem.space and problem.fields, or give problem.step."
    )

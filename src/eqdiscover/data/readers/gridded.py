"""Named arrays laid out as a grid, by their dimensions' names or else by their lengths."""

import re
from collections.abc import Mapping

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.readers.base import Layout, ReadOptions, Variable
from eqdiscover.data.readers.coordinates import as_numbers, elapsed, sorted_grid, sparse_as_points
from eqdiscover.data.readers.names import Roles, assign_roles, is_label, is_run_name, letters
from eqdiscover.data.readers.tables import lay_out_table
from eqdiscover.errors import UserError

MOST_COMPONENTS = 16
# A solver's starts and wavenumbers, which are often saved beside its solution.
_BY_PRODUCTS = re.compile(r"\w+0|k[xyz]?|ic|init\w*|\w+_init\w*")

Variables = Mapping[str, Variable]


def lay_out_arrays(variables: Variables, options: ReadOptions, notes: list[str]) -> Layout:
    if any(variable.values.dtype.kind in "mM" for variable in variables.values()):
        notes.append("Times count in seconds from the first.")
    arrays = {name: _squeezed(v) for name, v in variables.items() if v.values.size > 1}
    if not arrays:
        raise UserError("it holds no arrays of numbers. Save the coordinates and the fields.")
    dimensions = {d for variable in arrays.values() for d in variable.dimensions or ()}
    run = next((d for d in sorted(dimensions) if d == options.run or is_run_name(d)), None)
    if run is None:
        return _lay_out_run(arrays, options, notes)
    layouts = [_lay_out_run(part, options, notes) for part in _split(arrays, run)]
    return Layout([run for layout in layouts for run in layout.runs], layouts[0].axes)


def _squeezed(variable: Variable) -> Variable:
    values, names = variable
    kept = names and tuple(name for name, size in zip(names, values.shape, strict=True) if size > 1)
    return Variable(as_numbers(values.squeeze()), kept)


def _split(arrays: Variables, run: str) -> list[Variables]:
    def part(variable: Variable, index: int) -> Variable:
        values, names = variable
        if not names or run not in names:
            return variable
        return Variable(values.take(index, names.index(run)), tuple(n for n in names if n != run))

    count = next(
        v.shape[names.index(run)] for v, names in arrays.values() if names and run in names
    )
    parts = [{name: part(v, index) for name, v in arrays.items()} for index in range(count)]
    return [{name: v for name, v in entry.items() if v.values.ndim} for entry in parts]


def _lay_out_run(arrays: Variables, options: ReadOptions, notes: list[str]) -> Layout:
    roles = assign_roles(arrays, options)
    if _is_table(arrays, roles):
        return lay_out_table(_as_columns(arrays, roles.time, notes), options, notes)
    space = [name for name in roles.space if _varies_along_one_axis(arrays[name].values)]
    if options.space is None:
        space += _unnamed_space(arrays, roles.time, roles.others, space, notes)
    elif space != roles.space:
        raise UserError("problem.space must name vectors or meshgrids. Save other data as a table.")
    axes = letters(roles.time, space)
    if not axes or not all(_varies_along_one_axis(arrays[name].values) for name in axes.values()):
        raise UserError(
            f"found no coordinate vectors among {_shapes(arrays)}. "
            "Save them beside the field, and name them with problem.time and problem.space."
        )
    arrays = _without_meshgrids(arrays, axes)
    vectors = {axis: arrays[name] for axis, name in axes.items()}
    wanted = roles.others + roles.space * (options.fields is None)
    candidates: Variables = {n: arrays[n] for n in arrays if n in wanted and n not in space}
    if options.fields is None:
        candidates = _without_by_products(candidates, len(axes), options, notes)
    fields = _fields(candidates, vectors, notes)
    if not fields:
        raise UserError(
            f"no array has the shape of the coordinates {', '.join(axes.values())} among "
            f"{_shapes(arrays)}. Name them with problem.time, problem.space and problem.fields."
        )
    positions = {a: elapsed(v.real, notes) if a == "t" else v.real for a, (v, _) in vectors.items()}
    grid = sorted_grid(positions, fields, axes)
    lengths = dict(zip(axes, grid.shape, strict=True))
    unlabelled = any(v.dimensions is None and v.values.ndim > 1 for v in candidates.values())
    tied = [axis for axis in axes if unlabelled and grid.shape.count(lengths[axis]) > 1]
    if tied and "t" not in tied:
        notes.append(f"The axes {' and '.join(tied)} have one length, and are taken in that order.")
    return Layout([grid if "t" in tied else sparse_as_points(grid)], axes, open_order="t" in tied)


def _is_table(arrays: Variables, roles: Roles) -> bool:
    """Whether the arrays are columns, or the readings of sensors that lie on no tensor grid."""
    largest = max(arrays.values(), key=lambda variable: variable.values.size).values
    if largest.ndim == 1:
        return True
    if roles.time is None or all(
        arrays[name].values.shape != largest.shape for name in roles.others
    ):
        return False
    positions = [arrays[name].values for name in roles.space]
    if largest.ndim == 2 and len(positions) > 1 and len({p.shape for p in positions}) == 1:
        return positions[0].ndim == 1 or not _varies_along_one_axis(positions[0])
    return any(p.shape == largest.shape and not _varies_along_one_axis(p) for p in positions[:1])


def _as_columns(arrays: Variables, time: str | None, notes: list[str]) -> dict[str, Array]:
    """Every array spread over the shape of the largest, and flattened."""
    largest = max(arrays.values(), key=lambda variable: variable.values.size)
    shape, columns = largest.values.shape, {}
    if len(shape) == 1 and time is not None:
        shape = arrays[time].values.shape
    for name, variable in arrays.items():
        values = variable.values
        if values.ndim == 1 and len(shape) > 1:
            # Time takes the first axis that fits, and anything else the next.
            vectors = {"t": arrays[time or name], name: variable}
            along = _matched_axes(largest, {"t": variable} if name == time else vectors)[-1]
            if along is not None:
                values = np.expand_dims(values, [k for k in range(len(shape)) if k != along])
                values = np.broadcast_to(values, shape)
        if values.shape == shape:
            columns[name] = values.ravel()
        else:
            notes.append(f"'{name}' does not have the shape {shape}, and is left out.")
    return columns


def _without_by_products(
    candidates: Variables, rank: int, options: ReadOptions, notes: list[str]
) -> Variables:
    kept = {}
    for name, variable in candidates.items():
        is_minor = variable.values.ndim < rank and (is_label(name) or _BY_PRODUCTS.fullmatch(name))
        if is_minor and name not in options.given:
            notes.append(f"'{name}' is not in problem.given, and is left out.")
        else:
            kept[name] = variable
    return kept


def _varying_axes(values: Array) -> list[int]:
    return [k for k in range(values.ndim) if np.any(values != values.take([0], k))]


def _varies_along_one_axis(values: Array) -> bool:
    return values.ndim == 1 or len(_varying_axes(values)) == 1


def _unnamed_space(
    arrays: Variables, time: str | None, others: list[str], space: list[str], notes: list[str]
) -> list[str]:
    """Monotonic vectors that fit the axes of the largest array for which no name was known."""
    largest = max(arrays.values(), key=lambda variable: variable.values.size)
    named = [arrays[name].values for name in (time, *space) if name is not None]
    if time is None or any(values.ndim > 1 for values in named):
        return []
    open_lengths = list(largest.values.shape)
    for values in named:
        if len(values) in open_lengths:
            open_lengths.remove(len(values))
    found = []
    for name in others:
        values, dimensions = arrays[name]
        fits = values.ndim == 1 and len(values) in open_lengths
        if fits and (dimensions == (name,) or len(set(np.sign(np.diff(values.real)))) == 1):
            open_lengths.remove(len(values))
            found.append(name)
            notes.append(f"'{name}' is taken as a position. If it is not, set problem.space.")
    return found


def _without_meshgrids(arrays: Variables, axes: Mapping[str, str]) -> Variables:
    """A meshgrid becomes a vector, and tells which axis of the arrays of its shape is which."""
    result = dict(arrays)
    meshes = {name: arrays[name] for name in axes.values() if arrays[name].values.ndim > 1}
    for name, (mesh, dimensions) in meshes.items():
        labels = dimensions or tuple(map(str, range(mesh.ndim)))
        (along,) = _varying_axes(mesh)
        for other, variable in arrays.items():
            if other not in meshes and variable.values.shape == mesh.shape:
                result[other] = Variable(variable.values, variable.dimensions or labels)
        line = tuple(slice(None) if k == along else 0 for k in range(mesh.ndim))
        result[name] = Variable(mesh[line], (labels[along],))
    return result


def _fields(candidates: Variables, vectors: Variables, notes: list[str]) -> dict[str, Array]:
    """The arrays on the grid. One with fewer axes is repeated, and one with another is split."""
    shape = tuple(len(vector.values) for vector in vectors.values())
    fields, spanned = {}, False
    for name, variable in candidates.items():
        matched = _matched_axes(variable, vectors)
        present = [k for k in matched if k is not None]
        extra = [k for k in range(variable.values.ndim) if k not in present]
        values = variable.values.transpose(extra + present)
        is_whole = len(present) == len(shape)
        if not extra:
            sizes = [1 if k is None else size for k, size in zip(matched, shape, strict=True)]
            fields[name] = np.broadcast_to(values.reshape(sizes), shape)
        elif len(extra) == 1 and is_whole and len(values) <= MOST_COMPONENTS:
            fields |= {f"{name}{k + 1}": component for k, component in enumerate(values)}
        else:
            notes.append(f"'{name}' does not have the shape of the grid, and is left out.")
            continue
        spanned |= is_whole
    return fields if spanned else {}


def _matched_axes(variable: Variable, vectors: Variables) -> list[int | None]:
    """For each coordinate, the axis of the array that runs along it."""
    values, dimensions = variable
    order = list(range(values.ndim))
    matched: list[int | None] = []
    for axis, vector in vectors.items():
        if axis == "t" and not dimensions and _fits_space(values, vectors):
            options = []
        elif dimensions and vector.dimensions:
            options = [k for k in order if dimensions[k] == vector.dimensions[0]]
        else:
            options = [k for k in order if values.shape[k] == len(vector.values)]
        matched.append(next((k for k in options if k not in matched), None))
    return matched


def _fits_space(values: Array, vectors: Variables) -> bool:
    """Whether an array with too few axes has those of space, even if time has the same length."""
    lengths = [len(vector.values) for axis, vector in vectors.items() if axis != "t"]
    return sorted(values.shape) == sorted(lengths)


def _shapes(arrays: Variables) -> str:
    listed = [f"{name} ({'x'.join(map(str, v.values.shape))})" for name, v in arrays.items()]
    return ", ".join(listed[:12]) + ", ..." * (len(listed) > 12)

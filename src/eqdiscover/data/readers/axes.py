"""Which arrays are the coordinates, and which axis of a field runs along each."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from eqdiscover.algebra.symbols import AXES
from eqdiscover.arrays import Array
from eqdiscover.data.readers.base import ReadOptions, Variable, Variables
from eqdiscover.data.readers.coordinates import is_even
from eqdiscover.data.readers.names import Roles, axis_rank, is_run_name, letters
from eqdiscover.data.readers.space import FEWEST_UNNAMED_POSITIONS
from eqdiscover.errors import UserError

# A solver's starts and wavenumbers, which are often saved beside its solution.
BY_PRODUCTS = re.compile(r"\w+0|k[xyz]?|ic|init\w*|\w+_init\w*|tspan|t_eval")


def largest_of(arrays: Variables) -> Variable:
    return max(arrays.values(), key=lambda variable: variable.values.size)


def direction(values: Array) -> int | None:
    """The one axis along which a vector or a meshgrid varies."""
    if values.ndim == 1:
        return 0
    varying = [k for k in range(values.ndim) if np.any(values != values.take([0], k))]
    return varying[0] if len(varying) == 1 else None


def with_axes(
    arrays: Variables, roles: Roles, options: ReadOptions, notes: list[str]
) -> tuple[Variables, dict[str, str]]:
    """The arrays with a vector for each axis, and the names of those vectors."""
    time = None if options.step else roles.time
    space = [name for name in roles.space if direction(arrays[name].values) is not None]
    if options.space is not None and space != roles.space:
        raise UserError("problem.space must name vectors or meshgrids. Save other data as a table.")
    lengths = list(largest_of(arrays).values.shape)  # of the axes that have no coordinate yet
    arrays = dict(arrays)
    for name in filter(None, (*space, time)):
        arrays |= _as_vector(name, arrays)
        line = arrays[name].values
        if name == time and len(line) not in lengths and len(line) - 1 in lengths and is_even(line):
            notes.append(f"'{name}' has one value too many, and its last is left out.")
            arrays[name] = replace(arrays[name], values=line[:-1])
        if len(arrays[name].values) in lengths:
            lengths.remove(len(arrays[name].values))
    for name in roles.others if options.space is None and time else ():
        if _may_be_position(name, arrays[name]) and len(arrays[name].values) in lengths:
            lengths.remove(len(arrays[name].values))
            space.append(name)
            notes.append(f"'{name}' is taken as a position. If it is not, set problem.space.")
    if options.step and lengths:
        time = roles.time or "t"
        arrays[time] = Variable(options.step * np.arange(max(lengths)), (None,))
    return arrays, letters(time, space)


def _as_vector(name: str, arrays: Variables) -> Variables:
    """A coordinate as a vector. A meshgrid also labels that axis in the arrays of its shape."""
    mesh, shape = arrays[name], arrays[name].values.shape
    if (along := direction(mesh.values)) is None:
        raise UserError(f"the time '{name}' is no vector or meshgrid. Check problem.time.")
    label = mesh.dimensions[along] or name
    changed = {}
    for other, variable in arrays.items() if len(shape) > 1 else ():
        sizes, labels = variable.values.shape, list(variable.dimensions)
        offsets = [k for k in range(len(sizes)) if sizes[k : k + len(shape)] == shape]
        if len(offsets) == 1 and not labels[offsets[0] + along]:
            labels[offsets[0] + along] = label
            changed[other] = replace(variable, dimensions=tuple(labels))
    line = np.moveaxis(mesh.values, along, -1)[(0,) * (len(shape) - 1)]
    return changed | {name: Variable(line, (label,), mesh.attributes)}


def _may_be_position(name: str, variable: Variable) -> bool:
    values = variable.values
    if values.ndim != 1 or BY_PRODUCTS.fullmatch(name) or is_run_name(name):
        return False
    is_monotonic = len(set(np.sign(np.diff(values.real)))) == 1
    is_long = len(values) >= FEWEST_UNNAMED_POSITIONS
    return variable.dimensions == (name,) or (is_monotonic and is_long)


def matched_axes(variable: Variable, vectors: Mapping[str, Variable]) -> dict[str, int]:
    """For each coordinate, the axis of the array that runs along it: by label, else by length."""
    shape, labels = variable.values.shape, variable.dimensions
    order = list(vectors)
    if len(shape) < len(order):  # it is then more likely to be a profile than a time series
        order.sort(key=lambda axis: axis == "t")
    matched: dict[str, int] = {}
    for axis in order:
        length, own = len(vectors[axis].values), vectors[axis].dimensions[0]
        free = [k for k, size in enumerate(shape) if size == length and k not in matched.values()]
        fitting = [k for k in free if own and labels[k] == own]
        fitting += [k for k in free if axis in AXES and axis_rank(axis, labels[k] or "")]
        fitting += [k for k in free if not (own and labels[k])]
        if fitting:
            matched[axis] = fitting[0]
    return matched


def tied_axes(variable: Variable, matched: Mapping[str, int]) -> list[str]:
    """The coordinates whose axis is not told from another by a label or by its length."""
    shape = variable.values.shape
    lengths = [n for n, label in zip(shape, variable.dimensions, strict=True) if label is None]
    tied = [k for k, n in enumerate(shape) if not variable.dimensions[k] and lengths.count(n) > 1]
    if set(tied) & set(matched.values()) and set(tied) - set(matched.values()):
        raise UserError(f"the shape {shape} does not tell its axes apart. Name them, as in xarray.")
    return [axis for axis, k in matched.items() if k in tied]

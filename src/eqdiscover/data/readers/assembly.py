"""Pooling the runs of several sources into `Observations`, with real fields under our names."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations, Run
from eqdiscover.data.readers.base import MAX_FIELDS, Layout, ReadOptions
from eqdiscover.data.readers.coordinates import as_points
from eqdiscover.data.readers.names import field_names, find, identifier
from eqdiscover.data.readers.sources import lay_out
from eqdiscover.errors import UserError

NEGLIGIBLE_IMAGINARY_PART = 1e-3
FILL_VALUES = (-999.0, -9999.0, -99999.0)


def read(sources: Sequence[Any], options: ReadOptions) -> Observations:
    """Observations from paths, DataFrames, Datasets or dicts that are runs of the same system."""
    if not sources:
        raise UserError("there is no data. Give a file, as in: discover run.csv")
    notes: list[str] = []
    layouts = [lay_out(source, options, notes) for source in sources]
    runs, names = _pooled(layouts)
    given = [_our_name(name, names) for name in options.given]
    runs = _each_field(runs, lambda name, values: _with_gaps_marked(name, values, notes))
    if mask := next((n for n in names if n.lower() == "mask" and n not in given), None):
        runs = [_masked(run, mask, notes) for run in runs]
    for name in list(runs[0].fields):
        if any(np.iscomplexobj(run.fields[name]) for run in runs):
            runs = _made_real(runs, name, names, given)
    if options.fields is None:
        runs = _without_constants(runs, given, str(options.target), notes)
    _check_fields(runs, names)
    given += _steady_fields(runs, given, str(options.target), notes)
    if len(given) >= len(runs[0].fields):
        raise UserError("every field is given, so none is left to explain. Shorten problem.given.")
    return Observations(
        tuple(_each_field(runs, lambda _, values: np.ascontiguousarray(values))),
        given=tuple(given),
        names={**layouts[0].axes, **{name: names[name] for name in runs[0].fields}},
        notes=tuple(dict.fromkeys(notes)),
        open_order=any(layout.open_order for layout in layouts),
    )


def _pooled(layouts: Sequence[Layout]) -> tuple[list[Run], dict[str, str]]:
    """All runs, with the first one's fields in its order, and the user's name for each field."""
    runs = [run for layout in layouts for run in layout.runs]
    if not all(isinstance(run, Grid) for run in runs):
        runs = [as_points(run) for run in runs]
    axes = list(runs[0].coordinates)
    names = {ours: theirs for theirs, ours in field_names(list(runs[0].fields), axes).items()}
    pooled = []
    for run in runs:
        fields = {ours: run.fields[n] for n, ours in field_names(list(run.fields), axes).items()}
        if list(run.coordinates) != axes or fields.keys() != names.keys():
            raise UserError(
                f"the runs differ: one has {', '.join([*axes, *names])} and another "
                f"{', '.join([*run.coordinates, *fields])}. Give runs of one system, and choose "
                "their common fields with problem.fields."
            )
        pooled.append(replace(run, fields={name: fields[name] for name in names}))
    return pooled, names


def _our_name(given: str, names: Mapping[str, str]) -> str:
    theirs = {original: ours for ours, original in names.items()}
    return theirs[find(given, theirs, "given")]


def _each_field(runs: Sequence[Run], change: Callable[[str, Array], Array]) -> list[Run]:
    return [replace(run, fields={n: change(n, v) for n, v in run.fields.items()}) for run in runs]


def _with_gaps_marked(name: str, values: Array, notes: list[str]) -> Array:
    """NaN in place of infinities, and of a logger's -9999 where it lies far from all the rest."""
    if np.isinf(values).any():
        values = np.where(np.isinf(values), np.nan, values)
    lowest = np.fmin.reduce(values.real, axis=None)
    if lowest in FILL_VALUES:
        marked = np.where(values == lowest, np.nan, values)
        if np.fmin.reduce(marked.real, axis=None) > lowest / 2:
            notes.append(f"In '{name}', {lowest:g} counts as missing.")
            return marked
    return values


def _masked(run: Run, mask: str, notes: list[str]) -> Run:
    """Apply a mask. Conventions differ on which value hides, so the rarer one does."""
    marked = run.fields[mask] != 0
    hidden = marked if 2 * marked.sum() < marked.size else ~marked
    notes.append(f"The rarer value of '{mask}' marks {hidden.sum()} places as missing.")
    others = {n: np.where(hidden, np.nan, values) for n, values in run.fields.items() if n != mask}
    return replace(run, fields=others) if others else run


def _made_real(
    runs: Sequence[Run], name: str, names: dict[str, str], given: list[str]
) -> list[Run]:
    """A complex field as its two parts, or as one if the other is only a solver's error."""

    def size(part: Callable[[Array], Array]) -> float:
        return max(np.fmax.reduce(np.abs(part(run.fields[name])), axis=None) for run in runs)

    if size(np.imag) <= NEGLIGIBLE_IMAGINARY_PART * size(np.real):
        return _each_field(runs, lambda other, values: values.real if other == name else values)
    parts = {identifier(f"{name}r"): np.real, identifier(f"{name}i"): np.imag}
    if clash := parts.keys() & names.keys():
        raise UserError(
            f"the complex field '{name}' needs the name {min(clash)}. Rename that field."
        )
    names |= dict.fromkeys(parts, names[name])
    if name in given:
        given[:] = [*(other for other in given if other != name), *parts]

    def split(run: Run) -> Run:
        values = np.where(np.isnan(run.fields[name]), complex(np.nan, np.nan), run.fields[name])
        others = {other: v for other, v in run.fields.items() if other != name}
        return replace(run, fields=others | {new: part(values) for new, part in parts.items()})

    return [split(run) for run in runs]


def _without_constants(
    runs: Sequence[Run], given: list[str], target: str, notes: list[str]
) -> list[Run]:
    def varies(name: str) -> bool:
        lowest = np.fmin.reduce([np.fmin.reduce(run.fields[name], axis=None) for run in runs])
        return any((run.fields[name] > lowest).any() for run in runs)

    needed = [*given, *re.findall(r"\w+", target)]
    kept = [name for name in runs[0].fields if name in needed or varies(name)]
    if set(kept) <= set(given):
        return list(runs)
    notes += [
        f"'{name}' never changes, and is left out." for name in runs[0].fields if name not in kept
    ]
    return [replace(run, fields={name: run.fields[name] for name in kept}) for run in runs]


def _check_fields(runs: Sequence[Run], names: Mapping[str, str]) -> None:
    if len(runs[0].fields) > MAX_FIELDS:
        raise UserError(
            f"there are {len(runs[0].fields)} fields, and the limit is {MAX_FIELDS}. Choose some "
            "with problem.fields; in a wide table, head each column with its position."
        )
    for name in runs[0].fields:
        if any(np.isnan(run.fields[name]).all() for run in runs):
            raise UserError(f"the field '{names[name]}' has no values. Check problem.fields.")


def _steady_fields(
    runs: Sequence[Run], given: list[str], target: str, notes: list[str]
) -> list[str]:
    """Fields that never change in time beside others that do, such as a fixed velocity."""
    if "t" not in runs[0].coordinates:
        return []

    def changes(values: Array) -> bool:
        return bool((np.fmax.reduce(values) > np.fmin.reduce(values)).any())

    free = [name for name in runs[0].fields if name not in given]
    steady = [name for name in free if not any(changes(run.fields[name]) for run in runs)]
    steady = [name for name in steady if not re.search(rf"\b{name}(_[txyz]+|_next)?\b", target)]
    if steady == free:
        return []
    notes += [f"'{name}' does not change in time, so it gets no equation." for name in steady]
    return steady

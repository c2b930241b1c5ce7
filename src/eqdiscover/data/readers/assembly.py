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
from eqdiscover.data.readers.frames import lay_out_all
from eqdiscover.data.readers.names import field_names, find, identifier, unit
from eqdiscover.errors import UserError

NEGLIGIBLE_IMAGINARY_PART = 1e-3
FILL_VALUES = (-999.0, -9999.0, -99999.0)


def read(sources: Sequence[Any], options: ReadOptions) -> Observations:
    """Observations from paths, DataFrames, Datasets or dicts that are runs of the same system."""
    if not sources:
        raise UserError("there is no data. Give a file, as in: discover run.csv")
    notes: list[str] = []
    layouts = lay_out_all(sources, options, notes)
    runs, names = _pooled(layouts)
    theirs = {original: ours for ours, original in names.items()}
    given = [theirs[find(name, theirs, "given")] for name in options.given]
    asked = {re.sub("_([txyz]+|next)$", "", name) for name in options.asked} | options.asked
    runs = _each_field(runs, lambda name, values: _with_gaps_marked(name, values, notes))
    free = [name for name in names if name not in (*given, *asked, *options.chosen)]
    if (mask := next((name for name in free if name.lower() == "mask"), None)) and len(names) > 1:
        runs = [_masked(run, mask, notes) for run in runs]
    for name in list(runs[0].fields):
        if any(np.iscomplexobj(run.fields[name]) for run in runs):
            runs = _made_real(runs, name, names, given)
    if options.fields is None:
        runs = _without_constants(runs, given, asked, notes)
    _check_fields(runs, names)
    given += _steady_fields(runs, given, asked, notes)
    if len(given) >= len(runs[0].fields):
        raise UserError("every field is given, so none is left to explain. Shorten problem.given.")
    return Observations(
        tuple(_each_field(runs, lambda _, values: np.ascontiguousarray(values))),
        given=tuple(given),
        names={**layouts[0].axes, **{name: names[name] for name in runs[0].fields}},
        notes=tuple(dict.fromkeys(notes)),
        open_order=any("t" in layout.tied for layout in layouts),
        open_space=any(len(set(layout.tied) - {"t"}) > 1 for layout in layouts),
    )


def _pooled(layouts: Sequence[Layout]) -> tuple[list[Run], dict[str, str]]:
    """All runs, with the first one's fields in its order, and the user's name for each field."""
    first = _named(layouts[0])
    runs: list[Run] = []
    for layout in layouts:
        if (named := _named(layout)).keys() != first.keys() or layout.axes.keys() != layouts[
            0
        ].axes.keys():
            raise UserError(
                f"the runs differ: one has {', '.join(first)} and another {', '.join(named)}. "
                "Give runs of one system, and choose their common fields with problem.fields."
            )
        for ours, name in named.items():
            units = {_unit(layout, name), _unit(layouts[0], first[ours])} - {""}
            if len(units) > 1:
                raise UserError(
                    f"the runs give '{ours}' in {' and in '.join(sorted(units))}. Use one unit."
                )
        fields = [ours for ours in first if ours not in layout.axes]
        runs += [
            replace(run, fields={n: run.fields[named[n]] for n in fields}) for run in layout.runs
        ]
    if not all(isinstance(run, Grid) for run in runs):
        runs = [as_points(run) for run in runs]
    return runs, {name: first[name] for name in runs[0].fields}


def _named(layout: Layout) -> dict[str, str]:
    names = field_names(list(layout.runs[0].fields), layout.axes)
    return {**layout.axes, **{ours: theirs for theirs, ours in names.items()}}


def _unit(layout: Layout, name: str) -> str:
    """In one spelling for each unit of time: s, min, h or d."""
    written = layout.units.get(name) or unit(name)
    return re.sub("^(?:(s)ec|(min)|(h)(?:ou)?r|(d)ay)(?:ond|ute)?s?$", r"\1\2\3\4", written)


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
    """Apply a mask. Conventions differ on which value hides, so the fields under it decide."""
    marked = run.fields[mask] != 0
    fields = {name: values for name, values in run.fields.items() if name != mask}
    under = any(_has_signal(values, marked) for values in fields.values())
    beside = any(_has_signal(values, ~marked) for values in fields.values())
    if under != beside:
        hidden = marked if beside else ~marked
    elif 0.5 <= marked.mean() <= 0.75:
        raise UserError(
            f"either value of '{mask}' may be the one that hides. Write NaN in the hidden places, "
            "or drop the mask with problem.fields."
        )
    else:  # true values that are the rarer ones, or a small patch of false ones
        hidden = marked if marked.mean() < 0.5 else ~marked
    notes.append(f"'{mask}' marks {hidden.sum()} values as missing.")
    return replace(run, fields={name: np.where(hidden, np.nan, v) for name, v in fields.items()})


def _has_signal(values: Array, where: Array) -> bool:
    """Whether values change smoothly along the first axis, as neither a filler nor junk does."""
    shown = np.ma.masked_array(values.real, ~where | np.isnan(values))
    jitter = np.ma.mean(np.diff(shown, axis=0) ** 2) + 1e-20 * np.ma.mean(shown**2)
    return bool(jitter < shown.var(axis=0).mean())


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
    runs: Sequence[Run], given: list[str], asked: set[str], notes: list[str]
) -> list[Run]:
    def varies(name: str) -> bool:
        lowest = np.fmin.reduce([np.fmin.reduce(run.fields[name], axis=None) for run in runs])
        return any((run.fields[name] > lowest).any() for run in runs)

    kept = [name for name in runs[0].fields if name in (*given, *asked) or varies(name)]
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
        if all(np.isnan(run.fields[name]).all() for run in runs):
            raise UserError(f"the field '{names[name]}' has no values. Check problem.fields.")


def _steady_fields(
    runs: Sequence[Run], given: list[str], asked: set[str], notes: list[str]
) -> list[str]:
    """Fields that never change in time beside others that do, such as a fixed velocity."""
    if "t" not in runs[0].coordinates:
        return []

    def changes(values: Array) -> bool:
        return bool((np.fmax.reduce(values) > np.fmin.reduce(values)).any())

    free = [name for name in runs[0].fields if name not in given]
    steady = [name for name in free if not any(changes(run.fields[name]) for run in runs)]
    steady = [name for name in steady if name not in asked]
    if steady == free:
        return []
    notes += [f"'{name}' does not change in time, so it gets no equation." for name in steady]
    return steady

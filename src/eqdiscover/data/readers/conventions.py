"""What arrays say about themselves, by the CF conventions (cfconventions.org)."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.readers.base import ReadOptions, Variable, Variables


def numerical(item: Any) -> Array | None:
    """An array of numbers or times. Among Python's objects, None is a missing number."""
    values = np.asarray(item)
    if values.dtype.kind == "O":
        with suppress(TypeError, ValueError):
            return values.astype(float)
        with suppress(TypeError, ValueError):  # dates with a time zone, or in another calendar
            elapsed = np.array([date - values.flat[0] for date in values.flat], "timedelta64[us]")
            return np.datetime64(0, "us") + elapsed.reshape(values.shape)
    return values if values.dtype.kind in "biufcmM" else None


def decoded(dataset: Any, notes: list[str]) -> Variables:
    """The variables of an xarray Dataset, unpacked, and NaN where filled or out of range."""
    import xarray as xr
    from h5netcdf.legacyapi import default_fillvals

    dataset = dataset.copy()
    for variable in dataset.variables.values():
        fill = default_fillvals.get(variable.dtype.str[1:])
        if fill and variable.dtype.itemsize > 1 and "_FillValue" not in variable.encoding:
            variable.attrs.setdefault("_FillValue", fill)
    with warnings.catch_warnings(action="ignore"):  # it warns where two values mean missing
        dataset = xr.decode_cf(dataset, decode_times=False, decode_timedelta=False)
    variables = {}
    for name, variable in dataset.variables.items():
        if (values := numerical(variable.values)) is None:
            notes.append(f"'{name}' holds no numbers, and is left out.")
            continue
        attributes = {**variable.attrs, "auxiliary": name in dataset.coords}
        ends = [attributes.get("valid_min", -np.inf), attributes.get("valid_max", np.inf)]
        limits = np.asarray(attributes.get("valid_range", ends), float).ravel()
        if "scale_factor" in variable.encoding and np.all(limits == limits.round()):
            limits = (limits + [-0.5, 0.5]) * variable.encoding["scale_factor"]
            limits += variable.encoding.get("add_offset", 0)
        if values.dtype.kind in "iuf" and np.isfinite(limits).any():
            values = np.where((values < limits.min()) | (values > limits.max()), np.nan, values)
        variables[str(name)] = _dated(Variable(values, tuple(map(str, variable.dims)), attributes))
    return variables


def _dated(variable: Variable) -> Variable:
    """`hours since ...` as timestamps. Months and years have no one length, and stay numbers.

    The attribute `dated` holds the first, in seconds since 1970 if the epoch can be read.
    """
    import pandas as pd

    unit, since, epoch = str(variable.attributes.get("units", "")).lower().partition(" since ")
    if since and variable.values.dtype.kind in "iuf":
        with suppress(ValueError):
            seconds = pd.Timedelta(1, unit) / pd.Timedelta(1, "s")
            elapsed = (variable.values - np.nanmin(variable.values)).astype(float) * seconds
            first = float(np.nanmin(variable.values)) * seconds
            with suppress(ValueError):
                first += pd.Timestamp(epoch.upper()).timestamp()
            attributes = {**variable.attributes, "dated": first}
            return replace(variable, values=elapsed, attributes=attributes)
    return variable


def without_metadata(arrays: Variables, options: ReadOptions, notes: list[str]) -> Variables:
    """Leave out bounds, flags and the like. A value that its flag calls bad is missing."""
    kept = dict(arrays)
    for name, variable in arrays.items():
        keys = ("bounds", "climatology", "ancillary_variables")
        linked = " ".join(str(variable.attributes.get(key, "")) for key in keys).split()
        for other in filter(arrays.__contains__, linked):
            bad = _flagged(arrays[other])
            if bad.shape == variable.values.shape and bad.any():
                variable = replace(variable, values=np.where(bad, np.nan, variable.values))
                kept[name] = variable
                notes.append(f"'{other}' marks {bad.sum()} values of '{name}' as missing.")
            if other in kept and other not in options.chosen:
                del kept[other]
                notes.append(f"'{other}' describes '{name}', and is left out.")
    return kept


def _flagged(flags: Variable) -> Array:
    about, bad = flags.attributes, np.zeros(flags.values.shape, bool)
    codes = np.ravel(about.get("flag_values", about.get("flag_masks", [])))
    for code, meaning in zip(codes, str(about.get("flag_meanings", "")).split(), strict=False):
        if re.search("(?<!not_)(?<!no_)(bad|fail|invalid|missing)", meaning.lower()):
            bad |= flags.values == code if "flag_values" in about else flags.values // code % 2 == 1
    return bad


def with_declared_axes(arrays: Variables, options: ReadOptions) -> ReadOptions:
    """The options, with the axes that the arrays declare where the user has named none."""
    free = {name: variable for name, variable in arrays.items() if name not in options.chosen}
    axes = {str(v.attributes["axis"]): name for name, v in free.items() if "axis" in v.attributes}
    dated = [n for n, v in free.items() if v.values.dtype.kind == "M" or "dated" in v.attributes]
    named = [n for n, v in free.items() if v.attributes.get("standard_name") == "time"]
    times = [axes["T"]] if "T" in axes else named or dated
    if options.time is None and len(times) == 1 and not options.step:
        options = replace(options, time=times[0])
    space = [axes[letter] for letter in "XYZ" if letter in axes]
    rank = max(variable.values.ndim for variable in arrays.values())
    if options.space is None and space and len(space) == rank - 1:
        options = replace(options, space=space)
    return options

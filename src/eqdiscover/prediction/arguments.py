"""The times, start and inputs of a prediction as plain arrays, with their labels honoured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from eqdiscover.arrays import Array
from eqdiscover.errors import UserError
from eqdiscover.solvers.integrate import EVENNESS
from eqdiscover.solvers.interpolation import Drive


@dataclass(frozen=True)
class Arguments:
    """`axes` holds `t` and then the axes of space. `names` maps our names to the user's."""

    axes: Mapping[str, pd.Index]
    names: Mapping[str, str]

    @classmethod
    def of(cls, coordinates: Mapping[str, Any], names: Mapping[str, str]) -> "Arguments":
        axes = {}
        for axis in sorted(coordinates):
            values = coordinates[axis]
            if np.ndim(values) != 1 or len(values) < 2:
                raise UserError(f"{axis} must be a vector of two or more increasing numbers.")
            axes[axis] = pd.Index(values.to_numpy() if isinstance(values, xr.DataArray) else values)
        return cls(axes, names)

    @property
    def dated(self) -> bool:
        return isinstance(self.axes["t"], pd.DatetimeIndex)

    @property
    def timed(self) -> bool:
        """Whether `t` holds dates or durations."""
        return self.axes["t"].dtype.kind in "mM"

    def numbers(self, axis: str, labels: pd.Index | None = None) -> Array:
        """An axis, or other labels along it. Dates count in seconds from the first of `t`."""
        labels = self.axes[axis] if labels is None else labels
        try:
            if self.dated and axis == "t":
                labels = labels - self.axes["t"][0]
            if isinstance(labels, pd.TimedeltaIndex):
                return np.array(labels / pd.Timedelta(seconds=1))
            if not isinstance(labels, pd.DatetimeIndex):
                return np.array(labels, float)
        except (TypeError, ValueError):
            pass
        raise UserError(f"{axis} and the labels along it must be all numbers, or all dates.")

    def start(self, start: Any, states: Sequence[str]) -> dict[str, Array]:
        """The states at the first time, from a mapping, a labelled row or a bare array."""
        space = {axis: self.numbers(axis) for axis in list(self.axes)[1:]}
        is_row = isinstance(start, pd.Series) and pd.api.types.is_string_dtype(start.index)
        if not (is_row or isinstance(start, Mapping)):
            entries = [start] if np.ndim(start) <= len(space) else list(start)
            if len(entries) != len(states):
                raise UserError(f"give the start of each field by name: {', '.join(states)}.")
            start = dict(zip(states, entries, strict=True))
        named = self._renamed(start)
        for name in states:
            if name not in named:
                raise UserError(f"the start lacks {name}. Give its values at the first time.")
        wanted = [name for state in states for name in (state, f"{state}_t") if name in named]
        return {name: self._on(space, name, named[name]) for name in wanted}

    def drive(self, given: Any) -> Drive:
        """The inputs, at the times of their labels if they have any, and else at `t`."""
        named = {n: v for n, v in self._renamed(given).items() if n not in self.axes}
        axes = {axis: self.numbers(axis) for axis in self.axes}
        for values in named.values():
            labelled = self._labelled(values, list(axes))
            if labelled is not None and len(labelled.indexes.get("t", ())) > 1:
                axes["t"] = np.sort(labelled["t"].to_numpy())
        return Drive(axes["t"], {name: self._on(axes, name, v) for name, v in named.items()})

    def _renamed(self, entries: Any) -> dict[str, Any]:
        return {self._ours(key): entries[key] for key in entries.keys()}  # noqa: SIM118

    def _ours(self, name: Any) -> str:
        theirs = {original: ours for ours, original in self.names.items()}
        return name if name in self.names else theirs.get(name, name)

    def _labelled(self, values: Any, axes: Sequence[str]) -> xr.DataArray | None:
        """The values over our axes, or None if they have only an order, as row numbers do."""
        if isinstance(values, pd.Series):
            index = values.index
            if index.name is None and index.dtype.kind in "fmM" and axes:
                values = values.rename_axis("t" if index.dtype.kind in "mM" else axes[-1])
            values = values.to_xarray() if index.nlevels > 1 else xr.DataArray(values)
        if not isinstance(values, xr.DataArray):
            return None
        dims = {dim: self._ours(dim) for dim in values.dims}
        if not set(dims.values()) <= set(axes):
            return None
        labels = {
            axis: self.numbers(axis, values.indexes[dim])
            for dim, axis in dims.items()
            if dim in values.indexes
        }
        return xr.DataArray(values.to_numpy(), labels, list(dims.values()))

    def _on(self, axes: Mapping[str, Array], name: str, values: Any) -> Array:
        shape = tuple(map(len, axes.values()))
        if (labelled := self._labelled(values, list(axes))) is not None:
            for axis in map(str, list(labelled.indexes)):
                near = EVENNESS * np.abs(np.diff(axes[axis])).min()
                try:
                    labelled = labelled.sortby(axis).sel({axis: axes[axis]}, "nearest", near)
                except (KeyError, pd.errors.InvalidIndexError):
                    raise UserError(
                        f"the labels of {name} do not hold each value of {axis} once. "
                        f"Give them as {axis}, or give a plain array."
                    ) from None
            absent = [axis for axis in axes if axis not in labelled.dims]
            values = labelled.expand_dims(absent).transpose(*axes)
        try:
            return np.broadcast_to(np.array(values, float), shape)
        except (TypeError, ValueError):
            raise UserError(f"{name} must hold numbers in the shape {shape} of the grid.") from None

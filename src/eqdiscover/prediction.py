"""Integrating discovered equations from a new start, with the answer as labelled data."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from eqdiscover.arrays import Array
from eqdiscover.errors import UserError
from eqdiscover.model.equation import Equation
from eqdiscover.solvers.integrate import simulate
from eqdiscover.solvers.interpolation import Drive


def predict(
    equations: Sequence[Equation],
    start: Mapping[str, ArrayLike],
    coordinates: Mapping[str, ArrayLike],
    given: Mapping[str, ArrayLike],
    periodic: bool,
) -> xr.Dataset:
    """The fields on the coordinates t, x, y, z. A periodic axis may repeat its end point."""
    axes = {axis: np.atleast_1d(coordinates[axis]).astype(float) for axis in sorted(coordinates)}
    shape = tuple(len(values) for values in axes.values())
    first = {name: _spread(name, values, shape[1:]) for name, values in start.items()}
    known = {name: _spread(name, values, shape) for name, values in given.items()}
    repeats = [periodic and _repeats_end(first, axis) for axis in range(len(shape) - 1)]
    box = (slice(None), *(slice(-1 if repeat else None) for repeat in repeats))
    trajectory = simulate(
        equations,
        {name: values[box[1:]] for name, values in first.items()},
        {axis: values[part] for (axis, values), part in zip(axes.items(), box, strict=True)},
        periodic=periodic,
        drive=Drive(axes["t"], {name: values[box] for name, values in known.items()}),
    )
    ends = [(0, int(repeat)) for repeat in (False, *repeats)]
    fields = {n: (list(axes), np.pad(v, ends, mode="wrap")) for n, v in trajectory.fields.items()}
    return xr.Dataset(fields, axes, {"status": trajectory.status, "reached": trajectory.reached})


def _spread(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    try:
        return np.broadcast_to(np.asarray(values, float), shape)
    except ValueError:
        raise UserError(f"{name} must hold numbers in the shape {shape} of the grid.") from None


def _repeats_end(fields: Mapping[str, Array], axis: int) -> bool:
    """Whether the last point equals the first far more closely than neighbours do."""

    def change(index: int) -> float:
        return sum(np.abs(v.take(index, axis) - v.take(0, axis)).max() for v in fields.values())

    return bool(change(-1) < 1e-6 * change(1))

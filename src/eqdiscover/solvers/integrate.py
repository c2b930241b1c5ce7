"""The one entry point for integrating equations in time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from eqdiscover.arrays import Array
from eqdiscover.errors import UserError
from eqdiscover.model.equation import Equation
from eqdiscover.model.symbols import AXES
from eqdiscover.numerics.stencils import is_even
from eqdiscover.solvers.interpolation import Drive
from eqdiscover.solvers.marching import Control, Status, Stepper, march
from eqdiscover.solvers.periodic import PeriodicStepper
from eqdiscover.solvers.system import System, first_order_system, variables_of

CEILING = 1e100
EVENNESS = 0.01  # of a cell: coordinates may have been saved with few digits


@dataclass(frozen=True)
class Trajectory:
    """Each state at each output time, with NaN from where the integration stopped.

    The states are the fields, and also `u_t` for a field `u` of second order.
    """

    fields: dict[str, Array]
    status: Status
    reached: float
    steps: int


def simulate(
    equations: Sequence[Equation],
    start: Mapping[str, ArrayLike],
    coordinates: Mapping[str, ArrayLike],
    *,
    periodic: bool = True,
    drive: Drive | None = None,
    tolerance: float = 1e-6,
    max_steps: int = 200_000,
    ceilings: Mapping[str, float] | None = None,
) -> Trajectory:
    """Integrate equations of first or second order in time.

    `coordinates` holds the output times `t`, of which the first is that of `start`, and any axes of
    space. `start` holds each field, and `u_t` too for a field `u` of second order. Periodic axes
    are evenly spaced, without a repeated end point. Otherwise there is one axis, whose edges follow
    `drive` or else keep their first values. Fields that have no equation come from `drive`.

    `tolerance` bounds each step's error, relative to the spread of the state. A state has blown up
    when it is singular, or its size passes its entry in `ceilings`.
    """
    times, space = _axes(coordinates)
    shape = tuple(len(axis) for axis in space.values())
    drive = drive or Drive(times, {})
    system = first_order_system(equations, variables_of([*start, *drive.fields], ["t", *space]))
    first = np.stack([_start_of(name, start, shape) for name in system.states])
    _check_drive(system, drive, times, shape)
    limits = np.array([(ceilings or {}).get(name, CEILING) for name in system.states])
    control = Control(tolerance, max_steps, limits, float(times[0]))
    values = np.full((len(first), len(times), *shape), np.nan)
    values[:, 0] = first
    with np.errstate(all="ignore"):
        frames = _frames(system, first, times, space, periodic, drive, control)
        for index, frame in enumerate(frames, start=1):
            values[:, index] = frame
    fields = dict(zip(system.states, values, strict=True))
    return Trajectory(fields, control.status, float(control.reached), control.steps)


def _frames(
    system: System,
    start: Array,
    times: Array,
    space: dict[str, Array],
    periodic: bool,
    drive: Drive,
    control: Control,
) -> Iterator[Array]:
    # The SciPy modules behind two of the three schemes take longer to load than most runs.
    if not space:
        from eqdiscover.solvers.ode import march_ode

        return march_ode(system, start, times, drive, control)
    if periodic:
        if not all(is_even(axis, EVENNESS) for axis in space.values()):
            raise UserError("a periodic axis must be evenly spaced. Resample the start.")
        stepper: Stepper = PeriodicStepper(system, space, start, drive, times[0])
    elif len(space) == 1:
        from eqdiscover.solvers.bounded import BoundedStepper

        stepper = BoundedStepper(system, space, start, drive, times[0])
    else:
        raise UserError("a domain that is not periodic can have only one axis of space.")
    return march(stepper, times, control)


def _axes(coordinates: Mapping[str, ArrayLike]) -> tuple[Array, dict[str, Array]]:
    if "t" not in coordinates or not set(coordinates) <= set(AXES):
        raise UserError(f"the coordinates are {list(coordinates)}; give t, and any of x, y and z.")
    axes = {name: np.asarray(coordinates[name], float) for name in AXES if name in coordinates}
    for name, axis in axes.items():
        usable = axis.ndim == 1 and len(axis) > 1 and np.isfinite(axis).all()
        if not (usable and (np.diff(axis) > 0).all()):
            raise UserError(f"{name} must be a vector of two or more increasing numbers.")
    return axes.pop("t"), axes


def _start_of(name: str, start: Mapping[str, ArrayLike], shape: tuple[int, ...]) -> Array:
    if name not in start:
        raise UserError(f"the start lacks {name}. Give its values at the first time.")
    values = np.asarray(start[name])
    if values.shape not in (shape, ()):
        raise UserError(f"the start of {name} has the shape {values.shape}; expected {shape}.")
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise UserError(f"the start of {name} must hold finite real numbers.")
    return np.broadcast_to(values.astype(float), shape)


def _check_drive(system: System, drive: Drive, times: Array, shape: tuple[int, ...]) -> None:
    for name in system.given:
        if name not in drive.fields:
            raise UserError(f"{name} has no equation, so give its values at all times.")
    expected = (len(drive.times), *shape)
    for name, values in drive.fields.items():
        if values.shape != expected or not np.isfinite(values).all():
            raise UserError(f"the known values of {name} must be finite, of shape {expected}.")
    slack = 1e-9 * (times[-1] - times[0])
    if times[0] < drive.times[0] - slack or times[-1] > drive.times[-1] + slack:
        raise UserError("the known fields do not cover all the times. Simulate a shorter span.")

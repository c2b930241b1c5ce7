"""The one entry point for integrating equations in time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.symbols import AXES, symbol
from eqdiscover.arrays import Array
from eqdiscover.errors import UserError
from eqdiscover.numerics.stencils import is_even
from eqdiscover.solvers.inputs import Lag, lags, smooth_spans
from eqdiscover.solvers.interpolation import Drive
from eqdiscover.solvers.marching import Control, Status, Stepper, march
from eqdiscover.solvers.periodic import PeriodicStepper
from eqdiscover.solvers.system import System, first_order_system, variables_of

CEILING = 1e100
RESTART_STEPS = 100  # allowed after each jump of an input, while the steps grow again
EVENNESS = 0.01  # of a cell: coordinates may have been saved with few digits

Scheme = Callable[[Array, Array, Drive], Iterator[Array]]
"""The states at all but the first of some times, from those at the first and the inputs."""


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
    are evenly spaced, without a repeated end point. Otherwise the edges follow `drive`, or else
    keep their first values. Fields that have no equation come from `drive`.
    A lagged field, such as `Q(t - 15)`, has its first value at all earlier times.

    `tolerance` bounds each step's error, relative to the spread of the state. A state has blown up
    when it is singular, or its size passes its entry in `ceilings`.
    """
    times, space = checked_axes(coordinates)
    shape = tuple(len(axis) for axis in space.values())
    drive = drive or Drive(times, {})
    equations, lagged = _without_lags(equations)
    variables = variables_of([*start, *drive.fields, *lagged], ["t", *space])
    system = first_order_system(equations, variables)
    sources = {name: lagged.get(name, Lag(name, 0.0)) for name in system.given}
    past = {name: lag for name, lag in sources.items() if lag.source in system.states}
    inputs = {name: lag for name, lag in sources.items() if name not in past}
    first = np.stack([_start_of(name, start, shape) for name in system.states])
    _check_drive(inputs, drive, times, shape)
    limits = np.array([(ceilings or {}).get(name, CEILING) for name in system.states])
    control = Control(tolerance, max_steps, limits, float(times[0]))
    values = np.full((len(first), len(times), *shape), np.nan)
    values[:, 0] = first
    with np.errstate(all="ignore"):
        scheme = _scheme(system, first, space, periodic, past, control)
        spans = smooth_spans(drive, inputs, times[0], times[-1])
        frames = _frames(scheme, first, times, spans, control)
        for index, frame in enumerate(frames, start=1):
            values[:, index] = frame
    fields = dict(zip(system.states, values, strict=True))
    return Trajectory(fields, control.status, float(control.reached), control.steps)


def _without_lags(equations: Sequence[Equation]) -> tuple[list[Equation], dict[str, Lag]]:
    """The equations with a symbol for each lag, and what each of those stands for."""
    found = lags(term for equation in equations for term in equation.terms)
    symbols = {call: symbol(str(call) if lag.delay else lag.source) for call, lag in found.items()}
    plain = [replace(e, terms=tuple(t.xreplace(symbols) for t in e.terms)) for e in equations]
    return plain, {str(call): lag for call, lag in found.items() if lag.delay}


def _frames(
    scheme: Scheme,
    start: Array,
    times: Array,
    spans: Iterator[tuple[float, Drive]],
    control: Control,
) -> Iterator[Array]:
    """The states at `times[1:]`. The scheme starts afresh wherever an input jumps."""
    state, begin = start, times[0]
    for end, drive in spans:
        wanted = times[slice(*times.searchsorted([begin, end], side="right"))]
        frames = scheme(state, np.unique([begin, *wanted, end]), drive)
        for count, state in enumerate(frames):
            if count < len(wanted):
                yield state
        if control.status != "finished":
            return
        begin = end
        control.max_steps += RESTART_STEPS


def _scheme(
    system: System,
    start: Array,
    space: dict[str, Array],
    periodic: bool,
    past: Mapping[str, Lag],
    control: Control,
) -> Scheme:
    if past and (space or min(lag.delay for lag in past.values()) < 0):
        raise UserError("only an ODE can hold a state at another time, and only an earlier one.")
    if space:
        return partial(_march_in_space, system, space, periodic, control)
    # The SciPy modules behind two of the three schemes take longer to load than most runs.
    from eqdiscover.solvers.ode import History, march_ode

    history = History(start, control.reached, past)
    return partial(march_ode, system, control=control, history=history)


def _march_in_space(
    system: System,
    space: dict[str, Array],
    periodic: bool,
    control: Control,
    start: Array,
    times: Array,
    drive: Drive,
) -> Iterator[Array]:
    if periodic:
        if not all(is_even(axis, EVENNESS) for axis in space.values()):
            raise UserError("a periodic axis must be evenly spaced. Resample the start.")
        stepper: Stepper = PeriodicStepper(system, space, start, drive, times[0])
    elif len(space) == 1:
        from eqdiscover.solvers.bounded import BoundedStepper

        stepper = BoundedStepper(system, space, start, drive, times[0])
    else:
        from eqdiscover.solvers.window import WindowStepper

        stepper = WindowStepper(system, space, start, drive, times[0])
    return march(stepper, times, control)


def checked_axes(coordinates: Mapping[str, ArrayLike]) -> tuple[Array, dict[str, Array]]:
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


def _check_drive(
    inputs: Mapping[str, Lag], drive: Drive, times: Array, shape: tuple[int, ...]
) -> None:
    for name, _ in inputs.values():
        if name not in drive.fields:
            raise UserError(f"{name} has no equation, so give its values at all times.")
    expected = (len(drive.times), *shape)
    for name, values in drive.fields.items():
        if values.shape != expected or not np.isfinite(values).all():
            raise UserError(f"the known values of {name} must be finite, of shape {expected}.")
    slack = 1e-9 * (times[-1] - times[0])
    if times[0] < drive.times[0] - slack or times[-1] > drive.times[-1] + slack:
        raise UserError("the known fields do not cover all the times. Simulate a shorter span.")

"""Running a result's equations from a new start, with the answer as labelled data."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import sympy
import xarray as xr

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import calls, symbol, symbol_names
from eqdiscover.arrays import Array
from eqdiscover.errors import UserError
from eqdiscover.prediction.arguments import Arguments
from eqdiscover.prediction.band import Band
from eqdiscover.result import Curve, Result, with_curves
from eqdiscover.solvers.inputs import InputSignal, lags
from eqdiscover.solvers.integrate import Trajectory, checked_axes, simulate
from eqdiscover.solvers.interpolation import Drive
from eqdiscover.solvers.maps import iterate, latest

_LEFT_SIDE = re.compile(r"(.+)_(t[txyz]*|next)")


def predict(
    result: Result,
    columns: Sequence[str],
    arguments: Arguments,
    start: Any,
    given: Any,
    *,
    periodic: bool,
    band: bool,
) -> xr.Dataset:
    """The states and the measured `columns` on the axes of `arguments`, with their `std`."""
    sides = [equation.lhs for equation in result.equations]
    measured = [name for name in columns if symbol(name) in sides and not name.endswith("_next")]
    if arguments.dated and _depends_on_time(result):
        raise UserError("the equations hold t, so give t in seconds from the data's first time.")
    axes = {axis: arguments.numbers(axis) for axis in arguments.axes}
    checked_axes(axes)
    first = arguments.start(start, _states(result.equations, columns, measured))
    scenario = _Scenario(axes, first, arguments.drive(given), periodic, measured)
    trajectory = scenario.run(result.equations, result.functions)
    variables: dict[str, Any] = dict(trajectory.fields)
    if band and (variants := [partial(scenario.fields, *moved) for moved in _variants(result)]):
        spread = Band(trajectory.fields, variants)
        for name in trajectory.fields:
            variables.setdefault(f"{name}_std", spread.lazy(name))
    return xr.Dataset(
        {name: (list(axes), values) for name, values in variables.items()},
        axes | ({"t": arguments.axes["t"].rename("t")} if arguments.timed else {}),
        {"status": trajectory.status, "reached": trajectory.reached},
    )


@dataclass(frozen=True)
class _Scenario:
    """Everything but the equations. `measured` names the columns that are functions of states."""

    axes: Mapping[str, Array]
    start: Mapping[str, Array]
    drive: Drive
    periodic: bool
    measured: Collection[str]

    def fields(
        self, equations: Sequence[Equation], curves: Mapping[str, Curve]
    ) -> dict[str, Array]:
        return self.run(equations, curves).fields

    def run(self, equations: Sequence[Equation], curves: Mapping[str, Curve]) -> Trajectory:
        bound = with_curves(equations, curves)
        outputs = {e.lhs: e.rhs for e in bound if str(e.lhs) in self.measured}
        dynamics = [
            replace(e, terms=tuple(term.xreplace(outputs) for term in e.terms))
            for e in bound
            if e.lhs not in outputs
        ]
        wanted = times = self.axes["t"]
        if any(str(e.lhs).endswith("_next") for e in dynamics):
            trajectory = self._iterate(dynamics)
        else:
            earlier = [times - lag.delay for lag in lags(outputs.values()).values()]
            times = np.unique(np.clip(np.concatenate([times, *earlier]), times[0], times[-1]))
            trajectory = self._integrate(dynamics, times)
        states = {name: partial(latest, times, v) for name, v in trajectory.fields.items()}
        fields = {name: v[times.searchsorted(wanted)] for name, v in trajectory.fields.items()}
        return replace(trajectory, fields=fields | self._measure(outputs, states))

    @property
    def _shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    @property
    def _inputs(self) -> dict[str, InputSignal]:
        return {name: InputSignal(self.drive.times, v) for name, v in self.drive.fields.items()}

    def _integrate(self, equations: Sequence[Equation], times: Array) -> Trajectory:
        """A periodic axis may repeat its end point, which the solver does without."""
        space = list(self.axes)[1:]
        repeats = [self.periodic and _repeats_end(self.start, k) for k in range(len(space))]
        box = tuple(slice(-1 if repeat else None) for repeat in repeats)
        known = {name: values[:, *box] for name, values in self.drive.fields.items()}
        trajectory = simulate(
            equations,
            {name: values[box] for name, values in self.start.items()},
            {"t": times} | {a: self.axes[a][part] for a, part in zip(space, box, strict=True)},
            periodic=self.periodic,
            drive=Drive(self.drive.times, known),
        )
        ends = [(0, int(repeat)) for repeat in (False, *repeats)]
        fields = {name: np.pad(v, ends, mode="wrap") for name, v in trajectory.fields.items()}
        return replace(trajectory, fields=fields)

    def _iterate(self, equations: Sequence[Equation]) -> Trajectory:
        times = self.axes["t"]
        rules = {str(e.lhs).removesuffix("_next"): e.rhs for e in equations}
        if not set(rules) <= set(self.start):
            raise UserError("a map and a differential equation cannot be run together.")
        _require_values(list(rules.values()), [*rules, *self.drive.fields, "t"])
        given = {name: signal(times) for name, signal in self._inputs.items()}
        return iterate(rules, self.start, times, given)

    def _measure(
        self, outputs: Mapping[sympy.Expr, sympy.Expr], states: Mapping[str, Any]
    ) -> dict[str, Array]:
        """The measured columns, from the states and inputs as functions of time."""
        if not outputs:
            return {}
        signals = {**self._inputs, **states}
        _require_values(list(outputs.values()), [*signals, *self.axes])
        values: dict[str, Any] = dict(zip(self.axes, np.ix_(*self.axes.values()), strict=True))
        used = symbol_names(outputs.values())
        for name, signal in signals.items():
            if name in used:
                values[name] = signal(self.axes["t"])
            values[f"{name}()"] = lambda when, signal=signal: signal(when.ravel())
        return {
            str(name): np.broadcast_to(evaluate(rhs, values), self._shape).copy()
            for name, rhs in outputs.items()
        }


def _states(
    equations: Sequence[Equation], columns: Sequence[str], measured: Collection[str]
) -> list[str]:
    """What the equations advance: in the data's order if all are columns, else in their own."""
    names = (name for e in equations for name in symbol_names([e.lhs]) if name not in measured)
    states = list(dict.fromkeys(found[1] for found in map(_LEFT_SIDE.fullmatch, names) if found))
    if not states:
        raise UserError("no equation holds a time derivative, so there is nothing to integrate.")
    return sorted(states, key=columns.index) if set(states) <= set(columns) else states


def _variants(result: Result) -> Iterator[tuple[Sequence[Equation], Mapping[str, Curve]]]:
    """The model with its constants moved along each axis, then with each function moved whole."""
    for moved in result.perturbations:
        by_side = {equation.lhs: equation for equation in moved}
        yield [by_side.get(e.lhs, e) for e in result.equations], result.functions
    for name, curve in result.functions.items():
        if np.isfinite(curve.std).all():
            raised = replace(curve, values=curve.values + curve.std)
            yield result.equations, {**result.functions, name: raised}


def _depends_on_time(result: Result) -> bool:
    """Whether the origin of time matters, as it does not to a lag."""
    sides = [side for e in result.equations for side in (e.lhs, *e.terms)]
    delayed = {call: sympy.Dummy() for call in calls(sides) if call.name not in result.functions}
    return any(side.xreplace(delayed).has(symbol("t")) for side in sides)


def _require_values(expressions: Sequence[sympy.Expr], known: Collection[str]) -> None:
    for name in [*symbol_names(expressions), *(call.name for call in calls(expressions))]:
        if name not in known:
            raise UserError(f"the equation uses {name}, for which there are no values.")


def _repeats_end(fields: Mapping[str, Array], axis: int) -> bool:
    """Whether the last point equals the first far more closely than neighbours do."""

    def change(index: int) -> float:
        return sum(np.abs(v.take(index, axis) - v.take(0, axis)).max() for v in fields.values())

    return bool(change(-1) < 1e-6 * change(1))

"""Equations in time as a system of first order, with its readings, inputs and scales."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import sympy

from eqdiscover.algebra.symbols import calls, symbol
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.errors import UserError
from eqdiscover.fit.magnitudes import Balance
from eqdiscover.fit.space import Space
from eqdiscover.fit.trajectory.kalman import Path
from eqdiscover.fit.trajectory.record import Record, Series, series_of, signals_of
from eqdiscover.fit.trajectory.tape import ADD, MUL, Program, Tape
from eqdiscover.model.model import Column, Model, Part
from eqdiscover.noise.outliers import find_spikes
from eqdiscover.solvers.inputs import is_held

FEWEST_SEARCHED, SPIKE = 50, 0.2  # readings in a run, and the least spike over the spread

Symbols = Callable[[str], int]


def evolved(target: sympy.Expr, space: Space) -> tuple[str, int]:
    """The field that an equation is solved for, and its order in time: 0 for a measurement."""
    field, orders = max(space.variables.derivatives([target]).values(), key=lambda d: d.orders)
    return field, orders[0]


class System:
    """An ODE. A field of second order has the two states `u` and `u_t`.

    `equations[i]` gives the rate of state i, or is None where that is the next state. A channel is
    a column that is a state, or that an equation measures. `fields[c]` is channel c's place in
    `measured`. Process noise acts on the equations in `rated`, and `forced[i]` is state i's place
    there. `duration` is the time in which the data changes by its spread.
    """

    error_parts: tuple[str, ...] = ("proportional", "counting", "correlated")
    usual_parts: tuple[str, ...] = ()  # those that every fit starts with

    def __init__(self, observations: Observations, space: Space) -> None:
        self.space, self.columns = space, observations.variables.fields
        self.orders = [evolved(question.target, space) for question in space.questions]
        self.measured = [field for field, _ in self.orders if field in self.columns]
        self.states: list[str] = []
        self.equations: list[int | None] = []
        self.notes: list[str] = []
        runs = self._lay_out(observations)
        self.record = self._without_faults(
            Record.of([[run[n] for n in self.channels] for run in runs])
        )
        held = [self._is_held(name, runs) for name in self.signal_names]
        self.signals = signals_of([[run[n] for n in self.signal_names] for run in runs], held)
        sizes = {
            name: float(
                np.sqrt(np.mean([np.nanmean(run.fields[name] ** 2) for run in observations.runs]))
            )
            for name in self.columns
        }
        self.spreads = self.record.spreads(self.fields)
        self.magnitudes = np.array([sizes[name] or 1.0 for name in self.measured])
        self.noise = self.record.noise(self.fields)
        self.duration = 2 * self.record.stride(self.fields, 1.0) * self.record.interval
        self.balance = Balance(space.blank, space.variables, sizes | self._axis_scales())
        self.scales = np.array([self._scale(state) for state in range(len(self.states))])
        self.rated = [equation for equation, (_, order) in enumerate(self.orders) if order]
        self.forced = np.array([-1 if e is None else self.rated.index(e) for e in self.equations])
        self.rate_scales = self.scales[[self.equations.index(equation) for equation in self.rated]]
        self._probes, self._probed = Tape(self.signal_names), dict[Column, list[tuple[int, int]]]()

    @property
    def hidden(self) -> list[int]:
        """The states that are no column, nor the rate of one."""
        return [
            i for i, name in enumerate(self.states) if name.removesuffix("_t") not in self.columns
        ]

    @property
    def limit(self) -> str | None:
        """What keeps a fit from vouching for its equation, if anything does."""
        return None

    @property
    def driven(self) -> bool:
        return len(self.measured) < len(self.columns)

    def first_guess(self, record: Record, hidden: Array | float = 1.0) -> Array:
        """Each segment's states at its start: as read, at rest, or `hidden` times their scale."""
        moving = [not name.endswith("_t") for name in self.states]
        starts = np.tile(self.scales * hidden * moving, (len(record.durations), 1))
        for channel, name in enumerate(self.channels):
            if name in self.states:
                own = np.flatnonzero(record.channels == channel)[::-1]
                starts[record.segments[own], self.states.index(name)] = record.readings[own]
        return starts

    def channels_of(self, equation: int) -> Array:
        """Those that show an equation: its field's, or all if that is not measured."""
        field, _ = self.orders[equation]
        own = [field not in self.measured or self.measured[place] == field for place in self.fields]
        return np.flatnonzero(own)

    def sample(self, path: Path, record: Record, names: Sequence[str]) -> dict[str, Array]:
        """Values of symbols along a path."""
        known = dict(zip(self.states, path.steps[:, :, 0].T, strict=True), t=record.schedule.times)
        for index, name in enumerate(self.signal_names):
            first, last = self.signals.bounds[0, index]
            known.setdefault(name, self.signals.values[first:last])
        return {name: known[name] for name in names}

    def neighbours(self, record: Record, residuals: Array) -> list[Array]:
        """Sequences of residuals in which a discrepancy would show as a correlation."""
        return record.by_channel(residuals)

    def simple_models(self) -> list[Model]:
        """Further models to start a search from."""
        return []

    def lags(self, columns: Iterable[Column]) -> list[float]:
        """The times by which the terms reach back to measured states."""
        lagged = calls(column.expression for column in columns if _lags(column.term))
        delays = [symbol("t") - call.args[0] for call in lagged if call.name in self.measured]
        return [float(delay) for delay in delays if delay.is_number]

    def program(self, model: Model) -> Program:
        """Its parameters are the model's, and then the start of each state."""
        tape, first = Tape(self.signal_names), 1 + len(self.states)
        for state, equation in enumerate(self.equations):
            symbols = self._symbols(tape, state)
            rate = (
                tape.unknown(state + 2)
                if equation is None
                else self._side(tape, model, equation, symbols)
            )
            tape.output(rate)
        for channel in range(len(self.channels)):
            tape.output(self._measurement(tape, model, channel))
        known = dict(model.starts)
        for state, name in enumerate(self.states):
            if name in known:
                tape.output(self._part(tape, known[name], self._symbols(tape, state)))
            else:
                tape.output(tape.unknown(first + len(model.parameters) + state))
        return tape.program()

    def probes(self, columns: Sequence[Column]) -> tuple[Program, Array]:
        """The terms' program, and for each output its state and its place among `columns`."""
        tape, registers, places = self._probes, [], []
        for place, column in enumerate(columns):
            if column not in self._probed:
                states = [
                    s for s, equation in enumerate(self.equations) if equation == column.equation
                ]
                self._probed[column] = [(state, self._probe(column, state)) for state in states]
            for state, register in self._probed[column]:
                registers.append(register)
                places.append((state, place))
        return tape.program(registers), np.array(places, dtype=np.int64).reshape(-1, 2)

    def _probe(self, column: Column, state: int) -> int:
        tape, symbols = self._probes, self._symbols(self._probes, state)
        return tape.expression(
            column.term,
            lambda n: tape.number(column.constants[int(n[1:])]) if n[0] == "#" else symbols(n),
        )

    def _lay_out(self, observations: Observations) -> list[dict[str, Series]]:
        """Name the states, channels and signals, and give each run's series of those."""
        for equation, (field, order) in enumerate(self.orders):
            self.states += [field, f"{field}_t"][:order]
            self.equations += [None, equation][2 - order :]
        self.channels, self.fields = self.measured, np.arange(len(self.measured))
        self.signal_names = list(self.columns)
        runs = [
            {name: series_of(run.coordinates["t"], values) for name, values in run.fields.items()}
            for run in observations.runs
        ]
        for name in (name for name in self.columns if name not in self.measured):
            if not all(len(run[name][0]) for run in runs):
                raise UserError(
                    f"the input {name} has no value in one of the runs. Leave that out."
                )
        return runs

    def _without_faults(self, record: Record) -> Record:
        """Spikes are left out. They are sought in order of reading, since times may repeat."""
        used = record.used.copy()
        for channel, name in enumerate(self.channels):
            own = np.flatnonzero(record.channels == channel)
            if not len(own):
                raise UserError(f"{name} has no reading. Leave it out of the data.")
            for part in np.split(own, np.flatnonzero(np.diff(record.segments[own])) + 1):
                if len(part) >= FEWEST_SEARCHED:
                    order, none = np.arange(len(part), dtype=float), np.zeros(len(part), dtype=bool)
                    least = SPIKE * record.readings[own].std()
                    used[part[find_spikes(record.readings[part], (order,), 0, none, least)]] = False
        if count := np.count_nonzero(~used):
            self.notes.append(f"The trajectory fit left out {count} reading(s) as outliers.")
        return replace(record, used=used)

    def _is_held(self, name: str, runs: Sequence[dict[str, Series]]) -> bool:
        changing = [run[name][1] for run in runs if len(np.unique(run[name][1])) > 1]
        return name in self.columns and name not in self.measured and all(map(is_held, changing))

    def _axis_scales(self) -> dict[str, float]:
        return {"t": self.duration}

    def _scale(self, state: int) -> float:
        equation = self.equations[state]
        field, order = self.orders[self.equations[state + 1] or 0 if equation is None else equation]
        measured = field in self.measured
        size = self.spreads[self.measured.index(field)] if measured else self.balance.sizes[field]
        return float(size / self.duration if order == 2 and equation is not None else size)

    def _symbols(self, tape: Tape, state: int) -> Symbols:
        """The registers of the names in the rate of a state."""

        def register(name: str) -> int:
            if name in self.states:
                return tape.unknown(1 + self.states.index(name))
            if name in self.signal_names:
                return tape.signal(name)
            if name != "t":
                raise UserError(f"{name} stands on a right side, and no equation gives it.")
            return tape.unknown(0)

        return register

    def _measurement(self, tape: Tape, model: Model, channel: int) -> int:
        name, symbols = self.channels[channel], self._symbols(tape, 0)
        if name in self.states:
            return symbols(name)
        return self._side(tape, model, self.orders.index((name, 0)), symbols)

    def _side(self, tape: Tape, model: Model, equation: int, symbols: Symbols) -> int:
        """The right side, less whatever stands on the left beside the leading derivative."""
        parts = [self._part(tape, p, symbols) for p in model.parts if p.equation == equation]
        field, order = self.orders[equation]
        if (rest := _rest(model.targets[equation], field, order)) != 0:
            parts.append(tape.expression(rest, symbols))
        return tape.combined(ADD, parts)

    def _part(self, tape: Tape, part: Part, symbols: Symbols) -> int:
        first = 1 + len(self.states)
        term = tape.expression(
            part.term,
            lambda n: tape.unknown(first + part.slots[int(n[1:])]) if n[0] == "#" else symbols(n),
        )
        if part.coefficient is None:
            return term
        return tape.operation(MUL, term, tape.unknown(first + part.coefficient))


@cache
def _rest(target: sympy.Expr, field: str, order: int) -> sympy.Expr:
    return symbol(f"{field}_{'t' * order}" if order else field) - target


@cache
def _lags(term: sympy.Expr) -> bool:
    return bool(calls([term]))

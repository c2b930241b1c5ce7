"""A PDE between its two outer sensors, as a system of ODEs: the method of lines."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from eqdiscover.algebra.symbols import symbol
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.data.sensors import Sensors
from eqdiscover.fit.space import Space
from eqdiscover.fit.trajectory.kalman import Path
from eqdiscover.fit.trajectory.record import Record, Series, series_of
from eqdiscover.fit.trajectory.system import Symbols, System
from eqdiscover.fit.trajectory.tape import ADD, MUL, Tape
from eqdiscover.model.model import Model
from eqdiscover.numerics.stencils import difference_matrix

FEWEST_CELLS, ACCURACY = 8, 4


class LineSystem(System):
    """The states are each field's values at the inner nodes, which include the inner sensors.

    The outer sensors' readings are the boundary values, so no condition there need be known.
    """

    error_parts = ("offset", "gain", "proportional", "correlated")
    usual_parts = ("offset", "gain")  # a small difference between sensors can hide any curvature

    def __init__(self, sensors: Sensors, space: Space) -> None:
        self._sensors, (self._axis,) = sensors, space.variables.space
        gaps = len(sensors.positions) - 1
        self._parts = math.ceil(FEWEST_CELLS / gaps)
        places = np.arange(gaps * self._parts + 1) / self._parts
        self._nodes = np.interp(places, np.arange(gaps + 1), sensors.positions)
        # With as many digits as tell the nodes apart.
        digits = 2 + math.ceil(math.log10(np.abs(self._nodes).max() / np.diff(self._nodes).min()))
        self._labels = [f"{self._axis} = {node:.{digits}g}" for node in self._nodes]
        self._stencils = {n: difference_matrix(self._nodes, n, ACCURACY).toarray() for n in (1, 2)}
        super().__init__(sensors.observations, space)

    @property
    def hidden(self) -> list[int]:
        return []

    @property
    def limit(self) -> str | None:
        searched = bool(self.space.pool)
        return (
            "A simulation between sensors cannot rule out higher derivatives" if searched else None
        )

    def first_guess(self, record: Record, hidden: Array | float = 1.0) -> Array:
        """Each sensor's first reading, and straight lines between them."""
        read = super().first_guess(record).reshape(len(record.durations), len(self.measured), -1)
        inner = read[..., self._parts - 1 :: self._parts]
        positions = self._sensors.positions[1:-1]
        profiles = np.apply_along_axis(
            lambda own: np.interp(self._nodes[1:-1], positions, own), -1, inner
        )
        return profiles.reshape(len(profiles), -1)

    def sample(self, path: Path, record: Record, names: Sequence[str]) -> dict[str, Array]:
        """At the inner nodes, with rough derivatives."""
        inner, known = self._nodes[1:-1], {"t": record.schedule.times}
        states = path.steps[:, :, 0].reshape(len(path.steps), len(self.orders), len(inner))
        for (field, _), values in zip(self.orders, states.swapaxes(0, 1), strict=True):
            for name in (field, f"{field}_{self._axis}", f"{field}_{2 * self._axis}"):
                known[name], values = values.ravel(), np.gradient(values, inner, axis=1)
        return {name: inner if name == self._axis else known[name] for name in names}

    def neighbours(self, record: Record, residuals: Array) -> list[Array]:
        """Along time, and from each sensor to the next."""
        return [*record.by_channel(residuals), residuals]

    def simple_models(self) -> list[Model]:
        """Diffusion. Without it nothing ties the nodes between the sensors to the readings."""
        curvatures = [symbol(f"{field}_{2 * self._axis}") for field, _ in self.orders]
        columns = [c for c in self.space.pool if c.term == curvatures[c.equation]]
        rate = np.diff(self._sensors.positions).mean() ** 2 / self.duration
        return [self.space.model(columns, [rate] * len(columns))] if columns else []

    def _lay_out(self, observations: Observations) -> list[dict[str, Series]]:
        last, runs = len(self._nodes) - 1, []
        for equation, (field, _) in enumerate(self.orders):
            self.states += [self._name(field, node) for node in range(1, last)]
            self.equations += [equation] * (last - 1)
        read = range(self._parts, last, self._parts)
        self.channels = [self._name(field, node) for field in self.measured for node in read]
        self.fields = np.repeat(np.arange(len(self.measured)), len(read))
        self.signal_names = [
            self._name(field, node) for field in self.measured for node in (0, last)
        ]
        for run in observations.runs:
            runs.append(
                {
                    self._name(field, sensor * self._parts): series_of(*series)
                    for field in self.measured
                    for sensor, series in enumerate(self._sensors.series(run, field))
                }
            )
        return runs

    def _name(self, field: str, node: int) -> str:
        return f"{field} at {self._labels[node]}"

    def _axis_scales(self) -> dict[str, float]:
        return {"t": self.duration, self._axis: float(np.ptp(self._nodes)) / 4}

    def _symbols(self, tape: Tape, state: int) -> Symbols:
        plain, node = super()._symbols(tape, state), 1 + state % (len(self._nodes) - 2)

        def register(name: str) -> int:
            if name == self._axis:
                return tape.number(float(self._nodes[node]))
            if (derivative := self.space.variables.derivative(name)) is None:
                return plain(name)
            if not (order := derivative.orders[1]):
                return plain(self._name(derivative.field, node))
            weights = self._stencils[order][node]
            terms = (
                tape.operation(
                    MUL, tape.number(weights[near]), plain(self._name(derivative.field, near))
                )
                for near in np.flatnonzero(weights).tolist()
            )
            return tape.combined(ADD, list(terms))

        return cache(register)

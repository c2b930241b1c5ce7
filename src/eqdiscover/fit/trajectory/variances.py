"""The error model of a trajectory, as variances that the likelihood fits."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from eqdiscover import policy
from eqdiscover.arrays import Array
from eqdiscover.fit.trajectory.kalman import Disturbances
from eqdiscover.fit.trajectory.record import Record
from eqdiscover.fit.trajectory.system import System
from eqdiscover.noise.model import ErrorModel, FieldErrors

FLOOR = policy.RESOLUTION / policy.DECISIVE_RATIO  # the least white noise, over the spread
# Process noise that moves a state by this share of the noise of a reading: over a whole run, which
# changes nothing but keeps a chaotic filter stable, and over each interval, which lets far starts
# converge.
TRACE, LOOSE = 0.1, 0.2
SLOW_PARTS = ("correlated", "offset", "gain")


@dataclass(frozen=True, eq=False)
class Variances:
    """Each part that is present, with a variance per field; `process` has one per equation.

    The parts are those of `FieldErrors`. `time` is the correlation time of `correlated`.
    """

    system: System
    parts: Mapping[str, Array]

    @classmethod
    def first_guess(cls, system: System) -> "Variances":
        return cls(system, {"white": system.noise**2}).bounded()

    @cached_property
    def price(self) -> float:
        """Process noise counts once for each equation in which it is more than a trace."""
        count = len(self.parts.keys() - {"white", "time", "process"})
        if "process" in self.parts:
            trace = self._process(10 * TRACE, self.system.record.durations.max())
            count += max(int(np.sum(self.parts["process"] > trace)), 1)
        return policy.ERROR_PART_PRICE * count

    @property
    def vector(self) -> Array:
        return np.concatenate(list(self.parts.values()))

    def at(self, vector: Array) -> "Variances":
        ends = np.cumsum([len(values) for values in self.parts.values()])
        return Variances(
            self.system, dict(zip(self.parts, np.split(vector, ends[:-1]), strict=True))
        )

    def limits(self) -> tuple[Array, Array]:
        """The least and the greatest value of each entry of `vector`."""
        system, pairs = self.system, []
        low: Array | float
        for name, values in self.parts.items():
            if name == "time":
                low, high = system.record.interval / 2, 3 * system.record.durations.max()
            elif name == "process":
                low, high = self._process(TRACE, system.record.durations.max()), np.inf
            else:
                low, high = FLOOR**2 * self._unit(name) / (1 if name == "white" else 100), np.inf
            pairs.append([np.broadcast_to(limit, len(values)) for limit in (low, high)])
        return np.concatenate([low for low, _ in pairs]), np.concatenate(
            [high for _, high in pairs]
        )

    def bounded(self) -> "Variances":
        return self.at(np.clip(self.vector, *self.limits()))

    def with_part(self, name: str) -> "Variances":
        """A new part starts as large as the white noise."""
        parts = {name: self._relative_noise() ** 2 * self._unit(name)}
        if name == "correlated":
            parts["time"] = np.array([5 * self.system.record.interval])
        return Variances(self.system, {**parts, **self.parts}).bounded()

    def without(self, *names: str) -> "Variances":
        return Variances(self.system, {n: v for n, v in self.parts.items() if n not in names})

    def loosened(self, factor: float = 1.0) -> "Variances":
        """With the usual parts, and enough process noise that the filter follows the readings."""
        usual = reduce(Variances.with_part, self.system.usual_parts, self)
        loose = self._process(LOOSE * factor, self.system.record.interval)
        process = np.maximum(self.parts.get("process", 0.0), loose)
        return Variances(self.system, {**usual.parts, "process": process})

    def disturbances(self, record: Record, lag: float) -> Disturbances:
        system, parts, duration = self.system, self.parts, self.system.record.durations.max()
        fields, levels = system.fields[record.channels], record.levels
        readings = parts["white"][fields]
        for name, power in (("proportional", 2), ("counting", 1)):
            readings = readings + parts[name][fields] * levels**power if name in parts else readings
        process = parts["process"] if "process" in parts else self._process(TRACE, duration)
        slow = [
            (
                channel,
                parts[name][field],
                parts["time"][0] if name == "correlated" else np.inf,
                name == "gain",
            )
            for name in SLOW_PARTS
            if name in parts
            for channel, field in enumerate(system.fields)
        ]
        forced = system.forced
        settling = (forced >= 0) * system.scales**2 / system.duration**2 * record.interval
        process = np.where(forced >= 0, process[forced], 0.0)
        rows = np.array(slow, dtype=float).reshape(-1, 4)
        return Disturbances(readings, process, np.maximum(settling, process), lag, rows)

    def described(self) -> ErrorModel:
        """Without the parts that make under a tenth of a field's error."""
        system, fields = self.system, {}
        for field, name in enumerate(system.measured):
            shares = {n: v[field] / self._unit(n)[field] for n, v in self._measurement.items()}
            kept = [n for n, share in shares.items() if share > 0.01 * sum(shares.values())]
            sizes = {
                n: float(self.parts[n][field] ** (1 if n == "counting" else 0.5)) for n in kept
            }
            equation = [field for field, _ in system.orders].index(name)
            if equation in system.rated and "process" in self.parts:
                sizes["process"] = float(self.parts["process"][system.rated.index(equation)] ** 0.5)
            lengths = {"t": float(self.parts["time"][0])} if "correlated" in kept else {}
            fields[name] = FieldErrors(
                **sizes,  # type: ignore[arg-type]
                correlation_lengths=lengths,
                magnitude=float(system.magnitudes[field]),
                spread=float(system.spreads[field]),
            )
        return ErrorModel(fields)

    @property
    def _measurement(self) -> dict[str, Array]:
        return {n: v for n, v in self.parts.items() if n not in ("process", "time")}

    def _unit(self, name: str) -> Array:
        """The value at which a part is as large as the field's spread."""
        power = {"proportional": 2, "gain": 2, "counting": 1}.get(name, 0)
        return self.system.spreads**2 / self.system.magnitudes**power

    def _relative_noise(self) -> Array:
        """Each field's independent noise over its spread."""
        quick = [v / self._unit(n) for n, v in self._measurement.items() if n not in SLOW_PARTS]
        return np.sqrt(np.sum(quick, axis=0))

    def _process(self, share: float, time: float) -> Array:
        """What moves each state by a share of its readings' noise in this time."""
        system, noise = self.system, self._relative_noise()
        levels = dict(zip(system.measured, noise, strict=True))
        own = np.array([levels.get(system.orders[e][0], noise.mean()) for e in system.rated])
        return (share * own * system.rate_scales) ** 2 / time

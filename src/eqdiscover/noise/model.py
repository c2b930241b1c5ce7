"""The error model: how each field's readings differ from the solution of its equation."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

NEGLIGIBLE = 1e-4  # of a field's spread: the structure of so small an error is not worth a sentence


@dataclass(frozen=True, kw_only=True)
class FieldErrors:
    """Standard deviations of the independent parts of one field's error.

    A reading y of the value u, by the sensor at x at the time t, is

        y = u (1 + gain(x) + gain_flicker(t) + proportional(t, x)) + sqrt(counting u) e(t, x)
            + white(t, x) + correlated(t, x) + offset(x) + drift(t, x) + flicker(t).

    The parts that multiply u are pure numbers, and the others are in the field's units. `counting`
    is the value of one count. `correlation_lengths` holds, by axis and in its units, the distance
    at which the correlation of `correlated` falls to 1/e. `drift` is slow in time and independent
    between sensors. `signal_dependent` marks noise whose level follows u by some other law, and is
    given as its root mean square.

    `process` is no error of measurement: it is the s in du = f(u) dt + s dW.
    `magnitude` and `spread` are the field's root mean square and its standard deviation.
    """

    white: float = 0.0
    proportional: float = 0.0
    counting: float = 0.0
    signal_dependent: bool = False
    correlated: float = 0.0
    correlation_lengths: Mapping[str, float] = field(default_factory=dict)
    offset: float = 0.0
    gain: float = 0.0
    drift: float = 0.0
    flicker: float = 0.0
    gain_flicker: float = 0.0
    process: float = 0.0
    magnitude: float = 0.0
    spread: float = 0.0

    @property
    def level(self) -> float:
        """The root mean square of the whole error of measurement."""
        mean = math.sqrt(max(self.magnitude**2 - self.spread**2, 0.0))
        return math.hypot(
            self.white,
            self.correlated,
            self.offset,
            self.drift,
            self.flicker,
            self.magnitude * math.hypot(self.proportional, self.gain, self.gain_flicker),
            math.sqrt(self.counting * mean),
        )

    def phrases(self) -> Iterator[str]:
        """Each part that is present, in words."""
        lengths = " and ".join(f"{n:.2g} in {axis}" for axis, n in self.correlation_lengths.items())
        varying = ", varying with the value" if self.signal_dependent else ""
        parts = [
            (self.white > NEGLIGIBLE * self.level, f"white noise of {self.white:.2g}{varying}"),
            (self.proportional, f"noise of {_percent(self.proportional)} of the value"),
            (self.counting, f"counting noise, with one count worth {self.counting:.2g}"),
            (self.correlated, f"noise of {self.correlated:.2g} that is correlated over {lengths}"),
            (self.offset, f"offsets of {self.offset:.2g} between sensors"),
            (self.gain, f"gains that differ by {_percent(self.gain)} between sensors"),
            (self.drift, f"a slow drift of {self.drift:.2g} in each sensor"),
            (self.flicker, f"a flicker of {self.flicker:.2g} between frames"),
            (self.gain_flicker, f"a gain that flickers by {_percent(self.gain_flicker)}"),
            (self.process, f"process noise of {self.process:.2g} per square root of time"),
        ]
        return (phrase for size, phrase in parts if size)


@dataclass(frozen=True)
class ErrorModel:
    """The errors of each field, which are independent between fields.

    `blur` is the standard deviation, in cells, of a Gaussian that has smoothed them all in space.
    """

    fields: Mapping[str, FieldErrors] = field(default_factory=dict)
    blur: float = 0.0

    @classmethod
    def white(cls, levels: Mapping[str, float]) -> "ErrorModel":
        return cls({name: FieldErrors(white=float(level)) for name, level in levels.items()})

    @property
    def levels(self) -> dict[str, float]:
        """The root mean square of each field's error of measurement."""
        return {name: errors.level for name, errors in self.fields.items()}

    def summary(self) -> dict[str, Any]:
        """Plain JSON values: `message` in words, and under `fields` the parts that are present."""
        fields = {
            name: {"level": errors.level} | {k: v for k, v in asdict(errors).items() if v}
            for name, errors in self.fields.items()
        }
        sentences = [_sentence(name, errors) for name, errors in self.fields.items()]
        if self.blur:
            sentences.append(f"A blur of {self.blur:.2g} cells in space was allowed for.")
        blur = {"blur": self.blur} if self.blur else {}
        return {"message": " ".join(sentences), "fields": fields, **blur}


def _sentence(name: str, errors: FieldErrors) -> str:
    if errors.level <= NEGLIGIBLE * errors.spread and not errors.process:
        return f"{name} has no error above {errors.level:.1g}."
    *others, last = list(errors.phrases()) or ["no error"]
    return f"{name} has {'; '.join(others)}{'; and ' if others else ''}{last}."


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%"

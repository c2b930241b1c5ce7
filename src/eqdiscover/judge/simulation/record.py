"""What the check by simulation found."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid
from eqdiscover.judge.verdict import percent

Outcome = Literal["follows", "departs", "blew_up", "not_simulated"]


def compared(how: str, error: float, noise: float, allowed: float) -> tuple[Outcome, str]:
    """The outcome and its sentence, where `allowed` is the most error beyond the noise."""
    close = error**2 - noise**2 <= allowed**2
    beside = f", where noise alone gives {percent(noise)}" if noise > 0.1 * error else ""
    return "follows" if close else "departs", (
        f"{how}, the equation {'follows' if close else 'departs from'} the data: they differ "
        f"by {percent(error)} of its spread{beside}."
    )


@dataclass(frozen=True)
class Simulation:
    """The data and the simulation on one grid, with NaN where either has no value.

    `error` is the worst field's root mean square difference over its standard deviation, and
    `noise` is the part of that which the noise explains. The simulation starts afresh from the
    data at each of `starts`.
    """

    kind: ClassVar[str] = "simulation"

    status: Outcome
    message: str
    data: Grid | None = None
    simulated: Mapping[str, Array] = field(default_factory=dict)
    error: float | None = None
    noise: float | None = None
    periodic: bool | None = None
    starts: tuple[float, ...] = ()
    reached: float | None = None

    @property
    def excess(self) -> float:
        """The part of the error that noise does not explain; infinite if there is no result."""
        if self.error is None or self.noise is None or self.status == "blew_up":
            return math.inf
        return math.sqrt(max(self.error**2 - self.noise**2, 0.0))

    def summary(self) -> dict[str, Any]:
        names = ("status", "message", "error", "noise", "periodic", "reached")
        return {name: getattr(self, name) for name in names} | {"windows": len(self.starts)}

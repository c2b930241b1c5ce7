"""A hidden source in a simulated merger of two vortices, read at a few sensors (Sec. V B)."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.arrays import Array
from eqdiscover.cache import cached
from eqdiscover.data.observations import Observations, Points
from eqdiscover.errors import UserError, require_whole
from eqdiscover.papers.validation import require_positive
from eqdiscover.papers.vorticity import SCHEME, Flow, nodes
from eqdiscover.problems.base import Case, Truth

AMPLITUDE = 0.01
CENTRES = (3 * math.pi / 4, 5 * math.pi / 4)
STENCILS = {2: np.array([-1, 0, 1]) / 2, 4: np.array([1, -8, 0, 8, -1]) / 12}


@dataclass(frozen=True)
class Merger:
    """The vorticity at the start and the end, and the sensors' places."""

    kind: ClassVar[str] = "vortex_merger"

    duration: float
    first: Array
    last: Array
    sensors: Array

    def summary(self) -> dict[str, Any]:
        return {"sensors": self.sensors.tolist()}


@dataclass(frozen=True, kw_only=True)
class VortexMerger:
    """The column `s = ω_t + J(ω, ψ) - ∇²ω / Re`, from the stencil around each sensor.

    Space takes the scheme's own operators, and time a central difference of `order` 2 or 4.
    `seed` places the sensors on the `size`² grid.
    """

    size: int = 128
    reynolds: float = 500.0
    step: float = 0.01
    duration: float = 20.0
    sensors: int = 64
    order: int = 4
    seed: int = 0

    def __post_init__(self) -> None:
        require_whole("problem.size", self.size, 8, 2048)
        require_whole("problem.sensors", self.sensors, 1, min(self.size**2, 1000))
        require_whole("problem.seed", self.seed, 0)
        require_positive(self, "reynolds", "step", "duration")
        require_whole("problem.duration over problem.step", self._steps, 4, 100_000)
        if self.order not in STENCILS:
            raise UserError(f"problem.order is {self.order}; give 2 or 4.")

    def load(self) -> Case:
        run = cached("vortex_merger", (replace(self, order=2), SCHEME), self._simulate)
        inner = np.arange(self.order // 2, self._steps + 1 - self.order // 2)
        windows = np.lib.stride_tricks.sliding_window_view(run["w"], self.order + 1, axis=0)
        times = self.step * inner
        source = windows @ STENCILS[self.order] / self.step - run["rate"][inner]
        places = nodes(self.size)[run["sensors"]]
        t, x, y = (v.ravel() for v in np.broadcast_arrays(times[:, None], *places))
        observations = Observations((Points({"t": t, "x": x, "y": y}, {"s": source.ravel()}),))
        beyond = (-math.pi, 3 * math.pi)
        truth = Truth((self._source,), {"t": (0, 1.5 * self.duration), "x": beyond, "y": beyond})
        merger = Merger(self.duration, self._start(), run["last"], places.T)
        return Case(observations, truth, lambda result: [merger])

    @property
    def _steps(self) -> int:
        return round(min(self.duration / self.step, 1e18))

    @property
    def _source(self) -> Equation:
        decay = 4 * math.pi**2 / self.reynolds
        return Equation.from_text(f"s = {AMPLITUDE}*sin(x)*cos(y)*exp(-{decay}*t)")

    def _start(self) -> Array:
        x, y = np.ix_(nodes(self.size), nodes(self.size))
        return np.sum([np.exp(-np.pi * ((x - c) ** 2 + (y - np.pi) ** 2)) for c in CENTRES], axis=0)

    def _simulate(self) -> dict[str, Array]:
        x, y = np.ix_(nodes(self.size), nodes(self.size))
        source = self._source.rhs
        flow = Flow(
            self.size, self.reynolds, lambda t, *_: evaluate(source, {"t": t, "x": x, "y": y})
        )
        chosen = np.random.default_rng(self.seed).choice(self.size**2, self.sensors, replace=False)

        def read(w: Array) -> tuple[Array, Array]:
            if not np.abs(w).max() < 1e10:
                raise UserError("the simulation is unstable. Lower problem.step.")
            return w.take(chosen), flow.unforced_rate(w, flow.streamfunction(w)).take(chosen)

        w = self._start()
        readings = [read(w)]
        for w in flow.run(self._start(), self.step, self._steps, "Vortex merger"):
            readings.append(read(w))
        values, rates = np.stack(readings, axis=1)
        sensors = np.array(np.unravel_index(chosen, w.shape))
        return {"w": values, "rate": rates, "last": w, "sensors": sensors}

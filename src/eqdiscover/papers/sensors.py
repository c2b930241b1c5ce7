"""Heat, Burgers and KdV read by a few fixed sensors (Bonneville and Earls, 2021)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Protocol, runtime_checkable

import numpy as np

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.symbols import Variables
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations, Points
from eqdiscover.errors import UserError, require_amount, require_whole, unknown_name
from eqdiscover.problems.base import Case, Truth
from eqdiscover.problems.file import File
from eqdiscover.result import Detail, Result
from eqdiscover.solvers.integrate import simulate

VARIABLES = Variables(("u",), ("t", "x"))
NODES = 512
FRAMES_PER_READING = 8

Field = Callable[[Mapping[str, Array]], Array]


@dataclass(frozen=True)
class System:
    """A periodic problem on [left, left + length], read `readings` times `interval` apart.

    The authors computed on `authors_nodes` nodes, and labelled them as if both ends were nodes.
    """

    equation: str
    start: Callable[[Array], Array]
    left: float
    length: float
    interval: float
    readings: int
    authors_nodes: int

    @property
    def times(self) -> Array:
        return self.interval * np.arange(self.readings)


SYSTEMS = {
    "heat": System("u_t = 2*u_xx", lambda x: 10 * np.sin(np.pi * x / 10), 0, 10, 0.2, 50, 100),
    "burgers": System(
        "u_t = -u*u_x + 0.1*u_xx", lambda x: -np.sin(np.pi * x / 8), -8, 16, 0.2, 51, 1000
    ),
    "kdv": System("u_t = -u*u_x - u_xxx", lambda x: np.cos(np.pi * x / 20), -20, 40, 0.8, 51, 1000),
}


@runtime_checkable
class Reconstruction(Protocol):
    """A record of a fitted field that can be scored and drawn beside the true one."""

    def beside(self, truth: Field, domain: Mapping[str, tuple[float, float]]) -> Detail: ...


@dataclass(frozen=True, kw_only=True)
class Sensors:
    """`sensors` at random places, with Gaussian noise of standard deviation `sensor_noise`.

    `path` gives readings of the same system instead, such as the authors'.
    """

    system: str
    sensors: int = 16
    sensor_noise: float = 0.01
    seed: int = 0
    path: str | None = None

    def __post_init__(self) -> None:
        if self.system not in SYSTEMS:
            raise unknown_name("problem.system", str(self.system), SYSTEMS)
        require_whole("problem.sensors", self.sensors, 2, 1000)
        require_amount("problem.sensor_noise", self.sensor_noise)
        require_whole("problem.seed", self.seed, 0)

    def load(self) -> Case:
        system = SYSTEMS[self.system]
        observations = self._generated(system) if self.path is None else self._read()
        stretch = _stretch(system, observations)
        equation = Equation.from_text(system.equation, VARIABLES)
        scaled = tuple(c * stretch ** VARIABLES.order(t) for t, c in equation.by_term().items())
        truth = Truth((replace(equation, coefficients=scaled),))
        return Case(observations, truth, partial(_compare_fields, system, stretch))

    def _generated(self, system: System) -> Observations:
        """The layout and the noise's pattern depend on the seed, and not on the noise level."""
        rng = np.random.default_rng(self.seed)
        positions = np.sort(system.left + system.length * rng.random(self.sensors))
        x, t = (grid.ravel() for grid in np.meshgrid(positions, system.times, indexing="ij"))
        places = {"t": t, "x": x}
        u = true_field(system, 1.0, places) + self.sensor_noise * rng.standard_normal(len(t))
        return Observations((Points(places, {"u": u}),))

    def _read(self) -> Observations:
        observations = File(path=self.path).load().observations
        if observations.variables != VARIABLES:
            raise UserError(
                f"{self.path} does not hold just t, x and u, as sensors_{self.system} needs. "
                "Use problem=file for other data."
            )
        return observations


def true_field(system: System, stretch: float, places: Mapping[str, Array]) -> Array:
    """The solution at any places, on an x axis that is longer than the true one by `stretch`."""
    return _solution(system)(places["t"], system.left + (places["x"] - system.left) / stretch)


@cache
def _solution(system: System) -> Callable[[Array, Array], Array]:
    from scipy.interpolate import RectBivariateSpline

    x = system.left + system.length * np.arange(NODES + 1) / NODES
    t = np.linspace(0, system.times[-1], FRAMES_PER_READING * (system.readings - 1) + 1)
    equation = Equation.from_text(system.equation, VARIABLES)
    start = {"u": system.start(x[:-1])}
    u = simulate([equation], start, {"t": t, "x": x[:-1]}, tolerance=1e-8).fields["u"]
    return RectBivariateSpline(t, x, np.column_stack([u, u[:, 0]]), kx=5, ky=5).ev


def _stretch(system: System, observations: Observations) -> float:
    """The stretch of the authors' x axis if every sensor sits on one of their nodes, or else 1."""
    cells = system.authors_nodes - 1
    nodes = (observations.runs[0].coordinates["x"] - system.left) / system.length * cells
    return system.authors_nodes / cells if np.abs(nodes - np.round(nodes)).max() < 1e-5 else 1.0


def _compare_fields(system: System, stretch: float, result: Result) -> list[Detail]:
    domain = {"t": (0.0, float(system.times[-1])), "x": (system.left, system.left + system.length)}
    truth = partial(true_field, system, stretch)
    return [d.beside(truth, domain) for d in result.details if isinstance(d, Reconstruction)]

"""A hidden source in an advection-diffusion equation, read at a few sensors (Sec. V A)."""

import math
from dataclasses import dataclass

import numpy as np

from eqdiscover.algebra.equation import Equation
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations, Points
from eqdiscover.errors import require_whole
from eqdiscover.problems.base import Case, Truth

SPEED = 1 / (3 * math.pi)
DIFFUSIVITY = 0.25
SOURCE = "s = pi**2/2*exp(pi**2*t/4)*sin(pi*x) + exp(pi**2*t/4)*cos(pi*x)/3"
SCORED_ON = {"t": (-0.5, 1.5), "x": (-1.0, 2.0)}


@dataclass(frozen=True, kw_only=True)
class AdvectionSource:
    """The column `s = u_t + c*u_x - alpha*u_xx`, by central differences around each sensor.

    The grid has `points` by `times` nodes on the unit square, and `seed` places the sensors.
    """

    sensors: int = 64
    points: int = 501
    times: int = 1001
    seed: int = 0

    def __post_init__(self) -> None:
        require_whole("problem.points", self.points, 3, 100_001)
        require_whole("problem.times", self.times, 3, 100_001)
        require_whole("problem.sensors", self.sensors, 1, min(self.points - 2, 1000))
        require_whole("problem.seed", self.seed, 0)

    def load(self) -> Case:
        dx, dt = 1 / (self.points - 1), 1 / (self.times - 1)
        nodes = 1 + np.random.default_rng(self.seed).choice(self.points - 2, self.sensors, False)
        t, x = np.meshgrid(dt * np.arange(1, self.times - 1), dx * np.sort(nodes), indexing="ij")
        left, centre, right = (_solution(t, x + shift) for shift in (-dx, 0, dx))
        u_t = (_solution(t + dt, x) - _solution(t - dt, x)) / (2 * dt)
        u_x, u_xx = (right - left) / (2 * dx), (right - 2 * centre + left) / dx**2
        source = u_t + SPEED * u_x - DIFFUSIVITY * u_xx
        readings = Points({"t": t.ravel(), "x": x.ravel()}, {"s": source.ravel()})
        return Case(Observations((readings,)), Truth((Equation.from_text(SOURCE),), SCORED_ON))


def _solution(t: Array, x: Array) -> Array:
    return np.exp(np.pi**2 * t / 4) * np.sin(np.pi * x)

"""The truncation error of a first-order scheme for Burgers' equation (Sec. IV)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eqdiscover.algebra.equation import Equation
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.errors import UserError, unknown_name
from eqdiscover.papers.validation import require_positive
from eqdiscover.problems.base import Case, Truth

VISCOSITY = 0.01
MAX_POINTS = 5000
Solution = Callable[[Array, Array], Array]


def shock(t: Array, x: Array) -> Array:
    exponent = (4 * x**2 - t - 1) / (16 * VISCOSITY * (t + 1))
    return x / ((t + 1) * (1 + np.sqrt(t + 1) * np.exp(exponent)))


def decaying_wave(t: Array, x: Array, wavenumber: float = np.pi) -> Array:
    decay, phase = np.exp(-(wavenumber**2) * VISCOSITY * t), wavenumber * x
    return 2 * VISCOSITY * wavenumber * decay * np.sin(phase) / (5 / 4 + decay * np.cos(phase))


SOLUTIONS: dict[str, Solution] = {"i": shock, "ii": decaying_wave}


@dataclass(frozen=True, kw_only=True)
class Truncation:
    """An exact solution `u` on [0, 1], and the `error` that it leaves in one step of the scheme.

    The scheme is forward in time, backward for advection and central for diffusion. `pool` adds a
    second run: the decaying wave with twice the length. Nothing is random, so `seed` is unused.
    """

    solution: str
    dx: float = 0.005
    dt: float
    duration: float
    pool: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if self.solution not in SOLUTIONS:
            raise unknown_name("problem.solution", self.solution, SOLUTIONS)
        require_positive(self, "dx", "dt", "duration")

    def load(self) -> Case:
        runs = [self._run(SOLUTIONS[self.solution], 1.0)]
        if self.pool:
            runs.append(self._run(lambda t, x: decaying_wave(t, x, np.pi / 2), 2.0))
        return Case(Observations(tuple(runs), given=("error",)), Truth((self._leading_terms(),)))

    def _run(self, solution: Solution, length: float) -> Grid:
        dx, dt = self.dx, self.dt
        t, x = _axis("dt", self.duration, dt), _axis("dx", length, dx)
        left, u, right = (solution(t[:, None], x + shift) for shift in (-dx, 0, dx))
        rate = VISCOSITY * (right - 2 * u + left) / dx**2 - u * (u - left) / dx
        error = solution(t[:, None] + dt, x) - u - dt * rate
        return Grid({"t": t, "x": x}, {"u": u, "error": error})

    def _leading_terms(self) -> Equation:
        dx, dt, nu = self.dx, self.dt, VISCOSITY
        terms = {
            "u*u_x**2": dt**2,
            "u_x*u_xx": -2 * nu * dt**2,
            "u*u_xxx": -nu * dt**2 + dt * dx**2 / 6,
            "u**2*u_xx": dt**2 / 2,
            "u_xxxx": nu**2 * dt**2 / 2 - nu * dt * dx**2 / 12,
            "u*u_xx": -dt * dx / 2,
        }
        return Equation.from_text("error = " + " + ".join(f"{c}*{t}" for t, c in terms.items()))


def _axis(key: str, length: float, step: float) -> Array:
    if not 4 <= length / step <= MAX_POINTS:
        raise UserError(f"problem.{key} must be from {length / MAX_POINTS:g} to {length / 4:g}.")
    return step * np.arange(round(length / step) + 1)

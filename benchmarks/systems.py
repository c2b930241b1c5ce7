"""A suite of simulated systems with known equations, all within the default library.

Half are `held_out`: they were set aside before any tuning, and are reported apart.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.parser import parse
from eqdiscover.arrays import Array
from eqdiscover.cache import cached
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.problems.base import Case, Truth
from eqdiscover.solvers.integrate import simulate
from eqdiscover.solvers.interpolation import fourier_resample


@dataclass(frozen=True)
class Waves:
    """A random periodic start, whose spectrum fades at `modes` waves along each side."""

    mean: float
    spread: float
    modes: float

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        numbers = np.ix_(*(np.fft.fftfreq(size, 1 / size) for size in shape))
        envelope = np.exp(-((sum(number**2 for number in numbers) / self.modes**2) ** 2))
        values = np.fft.ifftn(envelope * np.exp(2j * np.pi * rng.random(shape))).real
        return self.mean + self.spread * (values - values.mean()) / values.std()


@dataclass(frozen=True)
class System:
    """A problem that is simulated on periodic axes, each given as (length, points).

    `time` is (duration, frames). With a `window` below 1 only that share of each axis is observed,
    so the data is not periodic.
    """

    name: str
    family: str
    equations: tuple[str, ...]
    start: Mapping[str, Waves | str | float]
    time: tuple[float, int]
    space: Mapping[str, tuple[float, int]] = field(default_factory=dict)
    window: float = 1.0
    held_out: bool = False

    @property
    def truth(self) -> tuple[Equation, ...]:
        return tuple(Equation.from_text(equation) for equation in self.equations)

    @property
    def coordinates(self) -> dict[str, Array]:
        axes = {name: np.arange(n) * length / n for name, (length, n) in self.space.items()}
        return {"t": np.linspace(0, *self.time), **axes}

    def load(self) -> Case:
        ends = {name: round(self.window * points) for name, (_, points) in self.space.items()}
        coordinates = {name: axis[: ends.get(name)] for name, axis in self.coordinates.items()}
        seen = tuple(slice(len(axis)) for axis in coordinates.values())
        fields = cached(f"system-{self.name}", self, self._simulate)
        observed = {name: np.ascontiguousarray(values[seen]) for name, values in fields.items()}
        return Case(Observations((Grid(coordinates, observed),)), Truth(self.truth))

    def _simulate(self) -> dict[str, Array]:
        run = simulate(self.truth, self._start(), self.coordinates, tolerance=1e-7)
        if run.status != "finished":
            raise RuntimeError(f"{self.name}: {run.status} at t = {run.reached}")
        return {name: values for name, values in run.fields.items() if not name.endswith("_t")}

    def _start(self) -> dict[str, Array]:
        rng = np.random.default_rng(list(self.name.encode()))
        places = dict(zip(self.space, np.ix_(*map(self.coordinates.get, self.space)), strict=True))
        shape = tuple(points for _, points in self.space.values())
        return {
            name: start.draw(shape, rng)
            if isinstance(start, Waves)
            else np.broadcast_to(evaluate(parse(str(start)), places), shape)
            for name, start in self.start.items()
        }


SYSTEMS = (
    System(
        "allen_cahn", "reaction-diffusion", ("u_t = 0.1*u_xx + u - u**3",),
        {"u": Waves(0, 0.6, 9)}, (4, 161), {"x": (20, 256)},
    ),
    System(
        "fisher", "reaction-diffusion", ("u_t = 0.05*u_xx + 1.5*u - 1.5*u**2",),
        {"u": "1.4*exp(-4*(x - 3)**2) + 0.2*exp(-6*(x - 7)**2) + 0.6*exp(-(x - 11.5)**2)"},
        (4, 120), {"x": (16, 300)}, window=0.8, held_out=True,
    ),
    System(
        "swift_hohenberg", "reaction-diffusion", ("u_t = -0.5*u - 2*u_xx - u_xxxx - u**3",),
        {"u": Waves(0, 0.6, 14)}, (8, 201), {"x": (60, 256)},
    ),
    System(
        "nagumo", "reaction-diffusion", ("u_t = 0.2*u_xx - 1.2*u + 5.2*u**2 - 4*u**3",),
        {"u": Waves(0.3, 0.4, 8)}, (5, 150), {"x": (30, 320)}, held_out=True,
    ),
    System(
        "porous_medium", "nonlinear diffusion", ("u_t = 0.3*u*u_xx + 0.3*u_x**2",),
        {"u": Waves(1.2, 0.4, 6)}, (1, 101), {"x": (10, 250)}, window=0.8,
    ),
    System(
        "traffic", "nonlinear diffusion", ("u_t = -u_x + 2*u*u_x + 0.04*u_xx",),
        {"u": Waves(0.4, 0.2, 4)}, (5, 140), {"x": (10, 280)}, window=0.75, held_out=True,
    ),
    System(
        "modified_kdv", "dispersive", ("u_t = -6*u**2*u_x - u_xxx",),
        {"u": Waves(0, 0.5, 6)}, (6, 301), {"x": (40, 256)},
    ),
    System(
        "kdv_burgers", "dispersive", ("u_t = -u*u_x + 0.03*u_xx - 0.02*u_xxx",),
        {"u": Waves(0, 0.8, 4)}, (4, 200), {"x": (12, 320)}, window=0.7, held_out=True,
    ),
    System(
        "kpz", "Hamilton-Jacobi", ("u_t = 0.5*u_x**2 + 0.15*u_xx",),
        {"u": Waves(0, 0.6, 5)}, (2, 121), {"x": (12, 256)},
    ),
    System(
        "flame_front", "Hamilton-Jacobi", ("u_t = -0.5*u_x**2 - u_xx - u_xxxx",),
        {"u": Waves(0, 2, 7)}, (30, 240), {"x": (60, 192)}, held_out=True,
    ),
    System(
        "klein_gordon", "second order in time", ("u_tt = u_xx - u - u**3",),
        {"u": Waves(0, 0.8, 6), "u_t": Waves(0, 0.5, 4)}, (12, 241), {"x": (24, 192)},
    ),
    System(
        "telegraph", "second order in time", ("u_tt = 2*u_xx - 0.4*u_t",),
        {"u": Waves(0, 1, 7), "u_t": 0}, (6, 150), {"x": (20, 200)}, window=0.7,
    ),
    System(
        "damped_beam", "second order in time", ("u_tt = -0.5*u_xxxx - 2*u - 0.3*u_t",),
        {"u": Waves(0, 1, 7), "u_t": Waves(0, 1, 4)}, (8, 260), {"x": (24, 128)}, held_out=True,
    ),
    System(
        "phi_four", "second order in time", ("u_tt = 0.5*u_xx + u - u**3",),
        {"u": Waves(0, 0.9, 6), "u_t": 0}, (15, 220), {"x": (30, 300)}, window=0.8, held_out=True,
    ),
    System(
        "fitzhugh_nagumo", "two fields",
        ("u_t = 0.2*u_xx + u - u**3 - v", "v_t = 0.4*v_xx + 0.5*u - 0.3*v"),
        {"u": Waves(0, 0.8, 8), "v": Waves(0, 0.5, 8)}, (12, 201), {"x": (30, 192)},
    ),
    System(
        "shallow_water", "two fields",
        ("h_t = -h*v_x - v*h_x + 0.08*h_xx", "v_t = -v*v_x - 2*h_x + 0.08*v_xx"),
        {"h": Waves(1, 0.25, 4), "v": Waves(0, 0.4, 4)}, (4, 220), {"x": (12, 256)}, held_out=True,
    ),
    System(
        "burgers_2d", "2-D", ("u_t = -u*u_x - 0.5*u*u_y + 0.1*u_xx + 0.1*u_yy",),
        {"u": Waves(0, 0.5, 2.5)}, (2, 50), {"x": (6, 80), "y": (6, 64)},
    ),
    System(
        "wave_2d", "2-D", ("u_tt = u_xx + 0.5*u_yy",),
        {"u": Waves(0, 1, 4), "u_t": 0}, (5, 60), {"x": (10, 64), "y": (10, 64)}, window=0.75,
    ),
    System(
        "allen_cahn_2d", "2-D", ("u_t = 0.15*u_xx + 0.15*u_yy + u - u**3",),
        {"u": Waves(0, 0.5, 4)}, (3, 48), {"x": (12, 72), "y": (12, 72)}, held_out=True,
    ),
    System(
        "plume_3d", "3-D", ("u_t = -u_x + 0.5*u_z + 0.1*u_xx + 0.2*u_yy + 0.15*u_zz",),
        {"u": Waves(0, 1, 3)}, (1.5, 28), {"x": (6, 28), "y": (6, 24), "z": (6, 24)},
        held_out=True,
    ),
    System(
        "lorenz", "chaotic ODE",
        ("x_t = -10*x + 10*y", "y_t = 28*x - y - x*z", "z_t = x*y - 2.6666666666666665*z"),
        {"x": -8, "y": 7, "z": 27}, (40, 8001),
    ),
    System(
        "rossler", "chaotic ODE", ("x_t = -y - z", "y_t = x + 0.42*y", "z_t = 2 + x*z - 4*z"),
        {"x": 3, "y": -2, "z": 1}, (60, 6000), held_out=True,
    ),
    System(
        "van_der_pol", "limit cycle", ("x_t = y", "y_t = -x + 2*y - 2*x**2*y"),
        {"x": 0.1, "y": 0}, (40, 4001),
    ),
    System(
        "brusselator", "limit cycle", ("u_t = 1 - 4*u + u**2*v", "v_t = 3*u - u**2*v"),
        {"u": 1.2, "v": 0.5}, (40, 5000), held_out=True,
    ),
)  # fmt: skip

BY_NAME = {system.name: system for system in SYSTEMS}


def plane(size: int, frames: int) -> Case:
    """Viscous Burgers in 2-D, of shape (frames, size, size), in little more than its own memory."""
    system = replace(
        BY_NAME["burgers_2d"], name="plane", time=(2, frames), space={"x": (6, 96), "y": (6, 96)}
    )
    case = system.load()
    values = np.empty((frames, size, size))
    for frame, coarse in zip(values, case.observations.runs[0].fields["u"], strict=True):
        frame[:] = fourier_resample(coarse, (size, size))
    coordinates = replace(system, space={"x": (6, size), "y": (6, size)}).coordinates
    return Case(Observations((Grid(coordinates, {"u": values}),)), case.truth)

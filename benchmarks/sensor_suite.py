"""Simulated systems for the sensor benchmarks, and readings of them at scattered places.

The refinement's constants were tuned on TUNED and OUTSIDE. HELD_OUT was fixed before that. Its
first run, on other seeds, found 17 of 18 equations, and the miss was among the cases from which the
boosted start was designed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.interpolate import RectBivariateSpline

from benchmarks.markdown import table
from eqdiscover.algebra.equation import Equation
from eqdiscover.data.observations import Observations, Points
from eqdiscover.solvers.integrate import simulate

FRAMES, NODES = 241, 256


@dataclass(frozen=True)
class System:
    """Periodic on [0, length). Each field starts at `mean` plus its first few Fourier modes."""

    name: str
    texts: tuple[str, ...]
    length: float
    duration: float
    mean: float = 0.0
    spread: float = 0.6
    modes: int = 3

    @property
    def equations(self) -> tuple[Equation, ...]:
        return tuple(Equation.from_text(text) for text in self.texts)


@dataclass(frozen=True)
class Layout:
    """`sensors` read at `times` even times each, or without sensors, `times` random points."""

    sensors: int
    times: int
    noise: float

    def __str__(self) -> str:
        what = f"{self.sensors} sensors" if self.sensors else f"{self.times} points"
        return f"{what}, {self.noise:.0%}"


TUNED = (
    System("advection-diffusion", ("u_t = -0.8*u_x + 0.1*u_xx",), 10, 8, modes=4),
    System("Fisher", ("u_t = 0.1*u_xx + u - u**2",), 10, 4, mean=0.45, spread=0.18, modes=4),
    System("Kuramoto-Sivashinsky", ("u_t = -u*u_x - u_xx - u_xxxx",), 22, 30, spread=1.0),
    System("damped wave", ("u_tt = 1.5*u_xx - 0.2*u_t",), 10, 8),
    System("porous medium", ("u_t = 0.3*u*u_xx + 0.3*u_x**2",), 10, 3, mean=1.1, spread=0.4),
    System("Burgers", ("u_t = -u*u_x + 0.08*u_xx",), 10, 6, mean=0.3, spread=0.5, modes=2),
)
HELD_OUT = (
    System("Allen-Cahn", ("u_t = 0.1*u_xx + u - u**3",), 10, 4, spread=0.4, modes=4),
    System("modified KdV", ("u_t = -1.5*u**2*u_x - 0.4*u_xxx",), 20, 12, modes=2),
    System("Hamilton-Jacobi", ("u_t = 0.5*u_x**2 + 0.2*u_xx",), 10, 4, spread=0.9),
    System("Klein-Gordon", ("u_tt = u_xx - u**3",), 12, 8, spread=0.7),
    System("Swift-Hohenberg", ("u_t = -0.5*u - u**3 - 2*u_xx - u_xxxx",), 25, 8, modes=6),
    System("KdV-Burgers", ("u_t = -u*u_x + 0.1*u_xx - 0.2*u_xxx",), 20, 12, spread=0.8, modes=2),
)
OUTSIDE = (
    System("sine-Gordon", ("u_tt = u_xx - sin(u)",), 12, 10, spread=2.2, modes=2),
    System("varying speed", ("u_t = -u_x - 0.4*sin(0.2*pi*x)*u_x + 0.05*u_xx",), 10, 8),
    System("hidden source", ("u_t = 0.2*u_xx + 0.3*sin(0.4*pi*x)*cos(t)",), 10, 6),
    System("saturating flux", ("u_t = -tanh(3*u)*u_x + 0.1*u_xx",), 10, 5, spread=0.8, modes=2),
)
LAYOUTS = (Layout(20, 60, 0.03), Layout(30, 60, 0.05), Layout(0, 2500, 0.04))
FEW_SENSORS = (Layout(4, 60, 0.04), Layout(6, 60, 0.04), Layout(8, 60, 0.04))


@lru_cache(maxsize=4)
def solution(system: System, seed: int) -> dict[str, RectBivariateSpline]:
    rng = np.random.default_rng([seed, *system.name.encode()])
    times = np.linspace(0, system.duration, FRAMES)
    x = np.linspace(0, system.length, NODES + 1)
    start = {}
    for equation in system.equations:
        field, _, order = str(equation.lhs).partition("_")
        phases = np.outer(np.arange(1, system.modes + 1), 2 * np.pi * x[:-1] / system.length)
        phases += rng.uniform(0, 2 * np.pi, (system.modes, 1))
        wave = rng.uniform(0.5, 1, system.modes) @ np.sin(phases)
        start[field] = system.mean + system.spread * wave / wave.std()
        if order == "tt":
            start[f"{field}_t"] = np.zeros(NODES)
    fields = simulate(system.equations, start, {"t": times, "x": x[:-1]}).fields
    closed = {name: np.pad(u, ((0, 0), (0, 1)), mode="wrap") for name, u in fields.items()}
    return {
        n: RectBivariateSpline(times, x, u, kx=5, ky=5) for n, u in closed.items() if "_" not in n
    }


def readings(system: System, layout: Layout, seed: int) -> Observations:
    """A new start, layout and noise for each seed. Noise is a share of each field's spread."""
    rng = np.random.default_rng([seed, layout.sensors, layout.times, *system.name.encode()])
    if layout.sensors:
        t = np.tile(np.linspace(0, system.duration, layout.times), layout.sensors)
        x = np.repeat(rng.uniform(0, system.length, layout.sensors), layout.times)
    else:
        t, x = rng.uniform(0, [[system.duration], [system.length]], (2, layout.times))
    fields = {name: field.ev(t, x) for name, field in solution(system, seed).items()}
    return Observations((Points({"t": t, "x": x}, fields),)).with_noise(layout.noise, rng)


def section(title: str, method: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return f"## {title}\n\n{method}\n\n{table(headings, rows)}"

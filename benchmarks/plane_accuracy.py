"""PDEs in a plane, from sensors and from scattered points in a window that is not periodic."""

import resource
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np
import sympy
from scipy import fft, integrate, ndimage

from benchmarks.markdown import percent
from benchmarks.sensor_suite import Layout, section
from benchmarks.sensors_accuracy import Trial, trial
from eqdiscover.algebra.equation import Equation
from eqdiscover.data.observations import Observations, Points

NODES, FRAMES, LEAD = 64, 100, 8  # the interpolation needs frames beyond both ends
WINDOW = (5.0, 4.5)  # of a periodic square with the side 2π
SEEDS = range(200, 203)  # development used only lower seeds


@dataclass(frozen=True)
class System:
    """Each field starts at `mean` plus random waves, up to `waves` across the square."""

    name: str
    texts: tuple[str, ...]
    duration: float
    mean: float = 0.0
    spread: float = 0.6
    waves: float = 3.2

    @property
    def equations(self) -> tuple[Equation, ...]:
        return tuple(map(Equation.from_text, self.texts))


TUNED = (
    System("advection-diffusion", ("u_t = -0.8*u_x + 0.5*u_y + 0.05*u_xx + 0.05*u_yy",), 3),
    System("Fisher", ("u_t = 0.06*u_xx + 0.06*u_yy + u - u**2",), 3, mean=0.45, spread=0.15),
    System("Burgers", ("u_t = -u*u_x - 0.6*u*u_y + 0.1*u_xx + 0.1*u_yy",), 2, mean=0.3, spread=0.5),
    System("damped wave", ("u_tt = u_xx + 0.6*u_yy - 0.2*u_t",), 4),
)
HELD_OUT = (
    System("anisotropic heat", ("u_t = 0.12*u_xx + 0.06*u_xy + 0.05*u_yy",), 3, waves=4.2),
    System("Allen-Cahn", ("u_t = 0.1*u_xx + 0.1*u_yy + u - u**3",), 3, spread=0.4),
    System("Klein-Gordon", ("u_tt = 0.5*u_xx + 0.5*u_yy - u**3",), 4, waves=2.3),
    System("Hamilton-Jacobi", ("u_t = 0.3*u_x**2 + 0.3*u_y**2 + 0.1*u_xx + 0.1*u_yy",), 2),
)
LAYOUTS = (Layout(300, 60, 0.03), Layout(0, 8000, 0.03))
SENSOR_COUNTS = (50, 100, 200, 500)


@lru_cache(maxsize=2)
def solution(system: System, seed: int) -> dict[str, np.ndarray]:
    """Frames of each field, by a pseudo-spectral method and SciPy's Runge-Kutta steps."""
    rng = np.random.default_rng([seed, *system.name.encode()])
    k = {"x": fft.fftfreq(NODES, 1 / NODES)[:, None], "y": fft.rfftfreq(NODES, 1 / NODES)}
    start, rates = {}, []
    for equation in system.equations:
        field, _, order = str(equation.lhs).partition("_")
        white = fft.rfft2(rng.standard_normal((NODES, NODES)))
        wave = fft.irfft2(white * (np.hypot(k["x"], k["y"]) < system.waves))
        start[field] = system.mean + system.spread * (wave - wave.mean()) / wave.std()
        if order == "tt":
            start[f"{field}_t"] = 0 * wave
            rates.append(sympy.Symbol(f"{field}_t", real=True))
        rates.append(equation.rhs)
    symbols = sorted(set().union(*(rate.free_symbols for rate in rates)), key=str)
    function = sympy.lambdify(symbols, rates)

    def rate(_: float, flat: np.ndarray) -> np.ndarray:
        states = dict(zip(start, flat.reshape(-1, NODES, NODES), strict=True))

        def value(name: str) -> np.ndarray:
            if name in states:
                return states[name]
            field, _, axes = name.partition("_")
            factor = (1j * k["x"]) ** axes.count("x") * (1j * k["y"]) ** axes.count("y")
            return fft.irfft2(factor * fft.rfft2(states[field]))

        return np.ravel(function(*(value(str(symbol)) for symbol in symbols)))

    times = np.arange(FRAMES + 2 * LEAD + 1) * system.duration / FRAMES
    first = np.ravel(list(start.values()))
    flat = integrate.solve_ivp(rate, times[[0, -1]], first, t_eval=times, rtol=1e-6, atol=1e-8).y
    fields = zip(start, flat.reshape(-1, NODES, NODES, len(times)), strict=True)
    return {name: frames for name, frames in fields if "_" not in name}


def readings(system: System, layout: Layout, seed: int) -> Observations:
    """A new start, layout and noise for each seed. Noise is a share of each field's spread."""
    rng = np.random.default_rng([seed, layout.sensors, layout.times, *system.name.encode()])
    if layout.sensors:
        t = np.tile(np.linspace(0, system.duration, layout.times), layout.sensors)
        x, y = np.repeat(rng.uniform(0, WINDOW, (layout.sensors, 2)), layout.times, axis=0).T
    else:
        t, x, y = rng.uniform(0, (system.duration, *WINDOW), (layout.times, 3)).T
    places = [x * NODES / (2 * np.pi), y * NODES / (2 * np.pi), LEAD + t * FRAMES / system.duration]
    fields = {}
    for name, frames in solution(system, seed).items():
        # Held frames keep the wrap in time away from the record.
        padded = np.pad(frames, ((0, 0), (0, 0), (0, 4 * LEAD)), "edge")
        padded[..., -2 * LEAD :] = frames[..., :1]
        fields[name] = ndimage.map_coordinates(padded, places, order=5, mode="grid-wrap")
    return Observations((Points({"t": t, "x": x, "y": y}, fields),)).with_noise(layout.noise, rng)


def _trials(systems: Sequence[System], layouts: Sequence[Layout], seeds: range) -> dict:
    """By system and layout, with CPU times."""
    trials: dict[tuple[System, Layout], list[Trial]] = defaultdict(list)
    for system, seed, layout in product(systems, seeds, layouts):
        observations, start = readings(system, layout, seed), time.process_time()
        found = trial(observations, system.equations)
        trials[system, layout].append(replace(found, seconds=time.process_time() - start))
    return trials


def _figures(trials: Sequence[Trial]) -> list[str]:
    exact = [run for run in trials if run.exact]
    covered = [inside for run in exact for inside in run.covered]
    supported = [sum(run.verdict == "supported" for run in runs) for runs in (exact, trials)]
    errors = [run.worst for run in exact] or [np.nan]
    return [
        f"{len(exact)}/{len(trials)}",
        f"{supported[0]}, {supported[1] - supported[0]}",
        f"{percent(np.median(errors))}, {percent(max(errors))}",
        f"{sum(covered)}/{len(covered)}",
        f"{np.median([run.seconds for run in trials]):.1f}",
    ]


def sections() -> Iterator[str]:
    headings = ["Exact terms", "`supported`: right, wrong", "Error: median, largest"]
    headings += ["Within 2 `std`", "Median CPU time (s)"]
    systems = (*TUNED, *HELD_OUT)
    trials = _trials(systems, LAYOUTS, SEEDS)
    groups = {
        f"{system.name}{' (held out)' * (system in HELD_OUT)}": [(system, one) for one in LAYOUTS]
        for system in systems
    }
    groups |= {f"All, {one}": [(system, one) for system in systems] for one in LAYOUTS}
    rows = [
        [name, *_figures([run for key in keys for run in trials[key]])]
        for name, keys in groups.items()
    ]
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    yield section(
        "Sensors in a plane",
        "300 sensors at random places, read 60 times, and 8,000 random points, with 3% noise and "
        "default settings. A run's error is the largest relative one of its coefficients, and "
        "counts if its terms are exact. The held-out systems played no part in tuning. "
        f"The peak memory of all runs is {memory:.1f} GB.",
        ["System", *headings],
        rows,
    )
    layouts = [Layout(count, 60, 0.03) for count in SENSOR_COUNTS]
    trials = _trials(systems, layouts, SEEDS[:1])
    yield section(
        "Error against the number of sensors in a plane",
        "One run of each of the same systems.",
        ["Sensors", *headings],
        [[one.sensors, *_figures([trials[s, one][0] for s in systems])] for one in layouts],
    )

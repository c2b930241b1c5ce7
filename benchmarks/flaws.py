"""Systems solved by SciPy or exactly, never by our solvers, and the flaws of real instruments.

The `HELD_OUT` half was fixed before the error model was written.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage, signal
from scipy.integrate import solve_ivp

from eqdiscover.algebra.equation import Equation
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid
from eqdiscover.problems.base import Truth

Rng = np.random.Generator
Flaw = Callable[[Array, float, Rng], Array]

WHITE = 0.01  # of the spread, beside every flaw
KICKS_PER_READING = 10


@dataclass(frozen=True)
class Pde:
    equation: str
    solve: Callable[[], Grid]

    @cached_property
    def grid(self) -> Grid:
        return self.solve()

    @property
    def truth(self) -> Truth:
        return Truth((Equation.from_text(self.equation),))


@dataclass(frozen=True)
class Ode:
    """The states are `a`, `b` and `c`."""

    equations: tuple[str, ...]
    rates: Callable[..., tuple[float, ...]]
    start: tuple[float, ...]
    end: float
    readings: int = 600

    @cached_property
    def grid(self) -> Grid:
        t = np.linspace(0, self.end, self.readings)
        states = _integrated(lambda state: self.rates(*state), np.array(self.start), t)
        return Grid({"t": t}, dict(zip("abc", states.T, strict=False)))

    @property
    def truth(self) -> Truth:
        return Truth(tuple(map(Equation.from_text, self.equations)))

    def kicked(self, level: float, rng: Rng) -> Grid:
        """With process noise that would move each state by `level` of its spread in a tenth of
        the record. Kicks alternate with steps of the classical Runge-Kutta scheme."""
        t, state = self.grid.coordinates["t"], np.array(self.start, dtype=float)
        step = t[1] / KICKS_PER_READING
        spreads = np.array([values.std() for values in self.grid.fields.values()])
        sizes, states = level * spreads * np.sqrt(10 * step / self.end), []
        for _ in range(len(t) * KICKS_PER_READING):
            states.append(state)
            slopes = [np.array(self.rates(*state))]
            for share in (0.5, 0.5, 1):
                slopes.append(np.array(self.rates(*(state + share * step * slopes[-1]))))
            state = state + step * np.average(slopes, 0, [1, 2, 2, 1]) + rng.normal(0, sizes)
        read = np.transpose(states[::KICKS_PER_READING])
        return Grid({"t": t}, dict(zip("abc", read, strict=False)))


def _integrated(rates: Callable[[Array], object], start: Array, t: Array) -> Array:
    return solve_ivp(
        lambda _, y: rates(y), t[[0, -1]], start, "LSODA", t, rtol=1e-9, atol=1e-11
    ).y.T


def _lines(
    rates: Callable[..., Array], start: Callable[[Array], Array], length: float, end: float
) -> Callable[[], Grid]:
    """The method of lines on a periodic interval. `rates` takes u and four derivatives."""

    def solve() -> Grid:
        t, x = np.linspace(0, end, 150), np.linspace(0, length, 128, endpoint=False)
        factors = (2j * np.pi * np.fft.rfftfreq(len(x), x[1])) ** np.arange(5)[:, None]
        first = start(2 * np.pi * x / length)
        u = _integrated(lambda u: rates(*np.fft.irfft(factors * np.fft.rfft(u))), first, t)
        return Grid({"t": t, "x": x}, {"u": u})

    return solve


def _bumps(s: Array) -> Array:
    return np.exp(6 * (np.cos(s - 2) - 1)) + 0.6 * np.exp(14 * (np.cos(s - 4.3) - 1))


def _waves(s: Array) -> Array:
    return 0.6 * np.sin(s) + 0.4 * np.cos(3 * s + 1) + 0.25 * np.sin(5 * s + 2)


def _two_solitons() -> Grid:
    """Hirota's solution: u = 2 (log f)_xx."""
    t, x = np.linspace(0, 12, 160), np.linspace(-18, 22, 200)
    first, second = 1.3 * (x + 9) - 1.3**3 * t[:, None], 0.8 * (x + 2) - 0.8**3 * t[:, None]
    parts = [(0.8, np.exp(second)), (1.3, np.exp(first))]
    parts.append((2.1, (0.5 / 2.1) ** 2 * np.exp(first + second)))
    f, f_x, f_xx = (sum(k**order * part for k, part in parts) for order in range(3))
    return Grid({"t": t, "x": x}, {"u": 2 * (f_xx / (1 + f) - (f_x / (1 + f)) ** 2)})


def _damped_wave() -> Grid:
    t, x = np.linspace(0, 6, 180), np.linspace(0, 5, 100)
    modes = [(0.9, 1.0, 0.3), (2.1, 0.7, 1.9), (3.4, 0.5, 4.0), (5.0, 0.3, 2.5)]
    u = sum(
        size * np.cos(np.sqrt(1.5 * k**2 - 0.15**2) * t[:, None] + phase) * np.sin(k * x + phase**2)
        for k, size, phase in modes
    )
    return Grid({"t": t, "x": x}, {"u": np.exp(-0.15 * t[:, None]) * u})


def _plumes(diffusivity: float, wind: tuple[float, float]) -> Callable[[], Grid]:
    def solve() -> Grid:
        axes = {"t": np.linspace(0, 2, 50), "x": np.linspace(0, 6, 48), "y": np.linspace(0, 5, 40)}
        t, x, y = np.ix_(*axes.values())
        u = np.zeros(())
        for left, low, first in [(1.5, 1.5, 0.2), (2.5, 3.2, 0.35), (3.8, 1.8, 0.15)]:
            variance = first + 2 * diffusivity * t
            distance = (x - left - wind[0] * t) ** 2 + (y - low - wind[1] * t) ** 2
            u = u + first / variance * np.exp(-distance / (2 * variance))
        return Grid(axes, {"u": u})

    return solve


TUNING: dict[str, Pde | Ode] = {
    "advection-diffusion": Pde(
        "u_t = -0.8*u_x + 0.1*u_xx", _lines(lambda *u: 0.1 * u[2] - 0.8 * u[1], _bumps, 10, 5)
    ),
    "Burgers": Pde(
        "u_t = -u*u_x + 0.1*u_xx", _lines(lambda *u: 0.1 * u[2] - u[0] * u[1], _waves, 8, 3)
    ),
    "Fisher": Pde(
        "u_t = 0.1*u_xx + u - u**2",
        _lines(lambda *u: 0.1 * u[2] + u[0] - u[0] ** 2, lambda s: 0.8 * _bumps(s) ** 2, 14, 5),
    ),
    "KdV": Pde("u_t = -6*u*u_x - u_xxx", _two_solitons),
    "heat in 2-D": Pde("u_t = 0.15*u_xx + 0.15*u_yy", _plumes(0.15, (0, 0))),
    "oscillator": Ode(
        ("a_t = b", "b_t = -2*a - 0.2*b"), lambda a, b: (b, -2 * a - 0.2 * b), (1, 0), 20
    ),
    "Lotka-Volterra": Ode(
        ("a_t = a - 0.5*a*b", "b_t = 0.3*a*b - 0.8*b"),
        lambda a, b: (a - 0.5 * a * b, 0.3 * a * b - 0.8 * b),
        (6, 1),
        25,
    ),
}
HELD_OUT: dict[str, Pde | Ode] = {
    "Allen-Cahn": Pde(
        "u_t = 0.05*u_xx + u - u**3",
        _lines(lambda *u: 0.05 * u[2] + u[0] - u[0] ** 3, lambda s: 1.4 * _waves(s), 10, 3),
    ),
    "Kuramoto-Sivashinsky": Pde(
        "u_t = -u*u_x - u_xx - u_xxxx",
        _lines(lambda *u: -u[0] * u[1] - u[2] - u[4], lambda s: 2 * _waves(s), 36, 40),
    ),
    "KdV-Burgers": Pde(
        "u_t = -u*u_x + 0.08*u_xx - 0.05*u_xxx",
        _lines(lambda *u: 0.08 * u[2] - 0.05 * u[3] - u[0] * u[1], lambda s: 2 * _bumps(s), 14, 5),
    ),
    "damped wave": Pde("u_tt = 1.5*u_xx - 0.3*u_t", _damped_wave),
    "plumes in 2-D": Pde(
        "u_t = -0.7*u_x - 0.3*u_y + 0.08*u_xx + 0.08*u_yy", _plumes(0.08, (0.7, 0.3))
    ),
    "van der Pol": Ode(
        ("a_t = b", "b_t = -a + 1.2*b - 1.2*a**2*b"),
        lambda a, b: (b, 1.2 * (1 - a**2) * b - a),
        (0.2, 0),
        25,
    ),
    "Lorenz": Ode(
        ("a_t = 10*b - 10*a", "b_t = 28*a - b - a*c", "c_t = a*b - 2.667*c"),
        lambda a, b, c: (10 * (b - a), 28 * a - b - a * c, a * b - 2.667 * c),
        (-8, 7, 27),
        6,
    ),
}


def _per_sensor(u: Array, rng: Rng) -> Array:
    return rng.standard_normal(u.shape[1:])


def _per_frame(u: Array, rng: Rng) -> Array:
    return rng.standard_normal((len(u),) + (1,) * (u.ndim - 1))


def _added(u: Array, level: float, pattern: Array) -> Array:
    return u + level * u.std() * pattern / pattern.std()


def _correlated(u: Array, level: float, rng: Rng) -> Array:
    """Autoregressive, with a correlation of 0.7 between neighbours along every axis."""
    noise = rng.standard_normal(u.shape)
    for axis in range(u.ndim):
        noise = signal.lfilter([1], [1, -0.7], noise, axis)
    return _added(u, level, noise)


def _blotches(u: Array, level: float, rng: Rng) -> Array:
    return _added(u, level, ndimage.gaussian_filter(rng.standard_normal(u.shape), 3, mode="wrap"))


def _drift(u: Array, level: float, rng: Rng) -> Array:
    """A random walk in each sensor."""
    return _added(u, level, rng.standard_normal(u.shape).cumsum(axis=0))


def _counted(u: Array, level: float, rng: Rng) -> Array:
    low = min(u.min(), 0)
    count = (level * u.std()) ** 2 / (u - low).mean()
    return low + count * rng.poisson((u - low) / count)


def _blurred(u: Array, level: float, rng: Rng) -> Array:
    """In space, by 0.6 to 1.5 cells. The edges, where the blur lacks data, are not read."""
    return ndimage.gaussian_filter(u, [0] + [30 * level] * (u.ndim - 1))


BLUR_MARGIN = 5

OF_ANY_RECORD: dict[str, Flaw] = {
    "white noise": lambda u, level, rng: _added(u, level, rng.standard_normal(u.shape)),
    "correlated noise": _correlated,
    "drift": _drift,
    "counting noise": _counted,
    "clipping": lambda u, level, rng: u,
}
OF_GRIDS: dict[str, Flaw] = {
    "offsets": lambda u, level, rng: _added(u, level, _per_sensor(u, rng)),
    "gains": lambda u, level, rng: u * (1 + level * _per_sensor(u, rng)),
    "flicker": lambda u, level, rng: _added(u, level, _per_frame(u, rng)),
    "flickering gain": lambda u, level, rng: u * (1 + level * _per_frame(u, rng)),
    "blotches": _blotches,
    "blur": _blurred,
}
FLAWS = OF_ANY_RECORD | OF_GRIDS


def flaws_of(system: Pde | Ode) -> list[str]:
    return [*OF_ANY_RECORD, "process noise"] if isinstance(system, Ode) else list(FLAWS)


def measured(system: Pde | Ode, flaw: str, level: float, rng: Rng) -> Grid:
    """With the flaw, and then white noise. Clipping cuts off the top `level` of the readings."""
    kicked = isinstance(system, Ode) and flaw == "process noise"
    grid = system.kicked(level, rng) if isinstance(system, Ode) and kicked else system.grid
    edge = BLUR_MARGIN if flaw == "blur" else 0
    box = (slice(None), *(slice(edge, size - edge) for size in grid.shape[1:]))
    fields = {}
    for name, u in grid.fields.items():
        read = (u if kicked else FLAWS[flaw](u, level, rng)) + rng.normal(
            0, WHITE * u.std(), u.shape
        )
        ceiling = np.quantile(read, 1 - level) if flaw == "clipping" else np.inf
        fields[name] = np.minimum(read, ceiling)[box]
    axes = zip(grid.coordinates.items(), box, strict=True)
    return Grid({axis: points[side] for (axis, points), side in axes}, fields)

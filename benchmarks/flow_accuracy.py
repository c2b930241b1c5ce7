"""Navier-Stokes from the velocity alone, on windows that are not periodic."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from benchmarks.markdown import percent, table
from eqdiscover import pipeline
from eqdiscover.algebra.equation import Equation
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.problems.base import Truth
from eqdiscover.scoring import score

SEEDS = range(200, 204)  # development used only lower seeds


@dataclass(frozen=True)
class Flow:
    """A decaying flow in a periodic box of `nodes` a side, seen through a smaller `window`.

    It starts at random with the speed 1, in wavenumbers up to about `wavenumber`.
    """

    name: str
    dimensions: int
    viscosity: float
    nodes: int
    window: tuple[int, ...]
    frames: int
    duration: float
    wavenumber: float
    drag: float = 0.0

    @property
    def equations(self) -> tuple[Equation, ...]:
        pairs = list(zip("uvw", "xyz"[: self.dimensions], strict=False))
        texts = (
            f"{f}_t = -p_{axis} - {self.drag}*{f}"
            + "".join(f" - {g}*{f}_{x} + {self.viscosity}*{f}_{x}{x}" for g, x in pairs)
            for f, axis in pairs
        )
        return tuple(map(Equation.from_text, texts))


PLANE = Flow("2-D", 2, 0.01, 128, (80, 64), 60, 3.0, 4)
LAYER = Flow("2-D with drag", 2, 0.02, 128, (80, 64), 60, 3.0, 4, drag=0.2)
SPACE = Flow("3-D", 3, 0.04, 48, (32, 30, 28), 20, 1.0, 2.5)
CASES = ((PLANE, 0.0), (PLANE, 0.05), (PLANE, 0.2), (LAYER, 0.05), (SPACE, 0.05))


@lru_cache(maxsize=len(SEEDS))
def velocity(flow: Flow, seed: int) -> Observations:
    """By a dealiased pseudo-spectral method, with classical Runge-Kutta steps."""
    size, count = flow.nodes, flow.dimensions
    axes, shape = tuple(range(-count, 0)), (size,) * count
    lines = [fft.fftfreq(size, 1 / size)] * (count - 1) + [fft.rfftfreq(size, 1 / size)]
    k = np.array(np.meshgrid(*lines, indexing="ij"))
    squares = np.sum(k**2, axis=0)
    kept = (np.abs(k) < size / 3).all(axis=0) & (squares > 0)

    def projected(modes: np.ndarray) -> np.ndarray:
        return kept * (modes - k * np.sum(k * modes, axis=0) / np.maximum(squares, 1))

    def rate(modes: np.ndarray) -> np.ndarray:
        u = fft.irfftn(modes, shape, axes)
        advection = np.sum(1j * k * fft.rfftn(u[:, None] * u, axes=axes), axis=1)
        return -projected(advection) - (flow.viscosity * squares + flow.drag) * modes

    white = np.random.default_rng(seed).standard_normal((count, *shape))
    modes = projected(fft.rfftn(white, axes=axes) * np.exp(-((squares / flow.wavenumber**2) ** 2)))
    modes /= np.sqrt(count) * fft.irfftn(modes, shape, axes).std()
    t, frames = np.linspace(0, flow.duration, flow.frames), []
    steps = int(np.ceil(t[1] * size / 3))
    for _ in t:
        frames.append(fft.irfftn(modes, shape, axes)[:, *map(slice, flow.window)])
        for step in [t[1] / steps] * steps:
            a = rate(modes)
            b = rate(modes + step / 2 * a)
            c = rate(modes + step / 2 * b)
            modes = modes + step / 6 * (a + 2 * b + 2 * c + rate(modes + step * c))
    space = {x: 2 * np.pi * np.arange(n) / size for x, n in zip("xyz", flow.window, strict=False)}
    fields = dict(zip("uvw", np.stack(frames, axis=1), strict=False))
    return Observations((Grid({"t": t, **space}, fields),))


def _row(flow: Flow, noise: float) -> list[object]:
    exact, supported, errors, covered, seconds = 0, 0, [], [], []
    for seed in SEEDS:
        observations, start = velocity(flow, seed), time.process_time()
        result = pipeline.run(observations, pipeline.Settings(noise=noise, seed=seed))
        seconds.append(time.process_time() - start)
        matches = score(result.equations, Truth(flow.equations)).terms_match
        exact, supported = exact + matches, supported + (result.verdict == "supported")
        found, true = result.equations[0], flow.equations[0].by_term()
        for term, value, std in zip(found.terms, found.coefficients, found.stds, strict=True):
            if str(term) == "u_xx":
                errors.append(abs(value / true[term] - 1))
            if matches and str(term) in ("u", "u_xx", "u*u_x"):
                covered.append(abs(value - true[term]) <= 2 * std)
    grid = " × ".join(map(str, (flow.frames, *flow.window)))
    counts = [f"{count}/{len(SEEDS)}" for count in (exact, supported)]
    figures = [percent(max(errors)), f"{sum(covered)}/{len(covered)}", f"{max(seconds):.1f}"]
    return [flow.name, grid, f"{noise:.0%}", *counts, *figures]


def sections() -> Iterator[str]:
    headings = ["Flow", "Grid", "Noise", "Exact terms", "`supported`"]
    headings += ["Largest error of the viscosity", "Within 2 `std`", "Longest CPU time (s)"]
    yield (
        "## Navier-Stokes without the pressure\n\n"
        "Decaying flows from random starts, seen through a window, with default settings. "
        "Each run has its own start and noise.\n\n"
        + table(headings, [_row(flow, noise) for flow, noise in CASES])
    )

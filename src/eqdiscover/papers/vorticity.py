"""Two-dimensional flow on the periodic square [0, 2π)², in vorticity and streamfunction.

    ω_t + J(ω, ψ) = ∇²ω / Re + source,    ∇²ψ = -ω,    J(ω, ψ) = ψ_y ω_x - ψ_x ω_y

Arakawa's Jacobian conserves energy and enstrophy. The five-point Laplacian is inverted by FFT,
and time advances by the third-order Runge-Kutta scheme of Shu and Osher.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from scipy import fft

from eqdiscover.arrays import Array
from eqdiscover.papers.arakawa import blend, transport
from eqdiscover.progress import track

Source = Callable[[float, Array, Array], Array]
"""A term on the right, from the time, ω and ψ."""

SCHEME = 1  # part of each cache key: raise it when the numerics change
ROWS_PER_THREAD = 256  # on smaller grids, handing work to a thread costs more than it saves
STAGES = ((0.0, 1.0), (1.0, 1 / 4), (0.5, 2 / 3))  # each stage's time and share


class Flow:
    """The scheme on `size` by `size` nodes. `threads` defaults to `NUMBA_NUM_THREADS`."""

    def __init__(
        self, size: int, reynolds: float, source: Source | None = None, threads: int | None = None
    ) -> None:
        self.size, self.reynolds, self.source = size, reynolds, source
        self.spacing = 2 * np.pi / size
        available = threads or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
        self.threads = max(min(available, size // ROWS_PER_THREAD), 1)
        self._cuts = np.linspace(0, size, self.threads + 1).astype(int).tolist()
        self._pool = ThreadPoolExecutor(self.threads)
        eigenvalues = (2 * np.sin(np.pi * np.arange(size) / size) / self.spacing) ** 2
        laplacian = eigenvalues[:, None] + eigenvalues[: size // 2 + 1]
        laplacian[0, 0] = np.inf
        self._inverse = np.repeat(1 / laplacian, 2, axis=1)  # for real and imaginary parts

    def streamfunction(self, w: Array) -> Array:
        modes = fft.rfft2(w, workers=self.threads)
        parts = modes.view(float)
        parts *= self._inverse
        # Two calls, since `irfft2` would copy its input.
        modes = fft.ifft(modes, axis=0, overwrite_x=True, workers=self.threads)
        return fft.irfft(modes, self.size, workers=self.threads)

    def jacobian(self, w: Array, psi: Array) -> Array:
        return self._transport(w, psi, 1.0, 0.0)

    def unforced_rate(self, w: Array, psi: Array) -> Array:
        """∇²ω / Re - J(ω, ψ)."""
        return self._transport(w, psi, -1.0, 1 / self.reynolds)

    def rate(self, time: float, w: Array) -> Array:
        psi = self.streamfunction(w)
        rate = self.unforced_rate(w, psi)
        if self.source:
            rate += self.source(time, w, psi)
        return rate

    def step(self, time: float, w: Array, step: float) -> Array:
        stage = w
        for delay, share in STAGES:
            rate = self.rate(time + delay * step, stage)
            self._in_bands(blend, w, stage, rate, share, step)
            stage = rate
        return stage

    def run(self, w: Array, step: float, count: int, description: str) -> Iterator[Array]:
        """The vorticity after each of `count` steps from time 0."""
        w = np.ascontiguousarray(w, float)
        with track(description, count) as advance:
            for index in range(count):
                w = self.step(index * step, w, step)
                advance()
                yield w

    def _transport(self, w: Array, psi: Array, advection: float, viscosity: float) -> Array:
        out, area = np.empty_like(w), self.spacing**2
        self._in_bands(transport, w, psi, advection / (12 * area), viscosity / area, out)
        return out

    def _in_bands(self, kernel: Callable[..., None], *arguments: Any) -> None:
        (first, last), *others = zip(self._cuts, self._cuts[1:], strict=False)
        jobs = [self._pool.submit(kernel, *band, *arguments) for band in others]
        kernel(first, last, *arguments)
        for job in jobs:
            job.result()


def nodes(size: int) -> Array:
    return 2 * np.pi * np.arange(size) / size


def wavenumbers(size: int) -> tuple[Array, Array]:
    """Along x and y, in the layout of `rfft2`."""
    return np.fft.fftfreq(size, 1 / size).round()[:, None], np.arange(size // 2 + 1.0)


def energy_spectrum(w: Array) -> Array:
    """The kinetic energy per unit area in each shell."""
    return shell_sums(np.abs(fft.fft2(w, norm="forward") / np.maximum(_radii(len(w)), 1)) ** 2 / 2)


def shell_sums(modes: Array) -> Array:
    """Sums over the shells k = 1, 2, ... that the grid holds whole, from the layout of `fft2`."""
    shells = _radii(len(modes)).round().astype(int)
    return np.bincount(shells.ravel(), modes.ravel())[1 : len(modes) // 2]


@lru_cache
def _radii(size: int) -> Array:
    numbers = np.fft.fftfreq(size, 1 / size)
    return np.hypot(numbers[:, None], numbers)

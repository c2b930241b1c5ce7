"""Decaying two-dimensional turbulence, simulated in full and kept on a coarser grid."""

from dataclasses import dataclass

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.cache import cached
from eqdiscover.errors import UserError
from eqdiscover.papers.vorticity import SCHEME, Flow, wavenumbers

PEAK_WAVENUMBER = 10.0
STEPS_PER_CELL = 1000 / 1024  # per unit of time: the paper's step of 0.001 on its grid


@dataclass(frozen=True)
class Dns:
    size: int
    kept: int
    reynolds: float
    duration: float
    snapshots: int
    seed: int

    def load(self) -> dict[str, Array]:
        """`w` and `jacobian` on `kept`² nodes at time 0 and each snapshot; the `last` ω whole."""
        return cached("kraichnan", (self, SCHEME), self._simulate)

    def _simulate(self) -> dict[str, Array]:
        flow = Flow(self.size, self.reynolds)
        stride = max(round(STEPS_PER_CELL * self.size * self.duration / self.snapshots), 1)
        count = stride * self.snapshots
        w = random_vorticity(self.size, np.random.default_rng(self.seed))
        frames = [self._snapshot(flow, w)]
        steps = flow.run(w, self.duration / count, count, f"DNS on {self.size} x {self.size}")
        for index, w in enumerate(steps, start=1):
            if index % stride == 0:
                frames.append(self._snapshot(flow, w))
        vorticity, jacobian = np.stack(frames, axis=1)
        return {"w": vorticity, "jacobian": jacobian, "last": w.astype(np.float32)}

    def _snapshot(self, flow: Flow, w: Array) -> Array:
        if not np.abs(w).max() < 1e10:
            raise UserError("the DNS is unstable. Raise problem.reynolds.")
        fields = w, flow.jacobian(w, flow.streamfunction(w))
        return np.array([cut_off(field, self.kept) for field in fields])


def random_vorticity(size: int, rng: np.random.Generator) -> Array:
    """Random phases, and the energy spectrum 4 k⁴ exp(-(k/k₀)²) / (3 √π k₀⁵).

    The phases are drawn on a fixed grid, so that a seed gives one flow at every resolution.
    """
    drawn = 128
    k = np.hypot(*wavenumbers(drawn))
    energy = 4 / (3 * np.sqrt(np.pi) * PEAK_WAVENUMBER**5) * k**4
    energy *= np.exp(-((k / PEAK_WAVENUMBER) ** 2))
    phases = np.angle(np.fft.rfft2(rng.standard_normal((drawn, drawn))))
    w = np.fft.irfft2(np.sqrt(k * energy / np.pi) * np.exp(1j * phases), norm="forward")
    return cut_off(w, size)


def cut_off(field: Array, size: int) -> Array:
    """The field on another grid, with only the modes that both grids hold."""
    half = (min(size, len(field)) + 1) // 2
    kept = np.r_[:half, 1 - half : 0]
    modes = np.zeros((size, size // 2 + 1), dtype=complex)
    modes[kept, :half] = np.fft.rfft2(field, norm="forward")[kept, :half]
    return np.fft.irfft2(modes, (size, size), norm="forward")

"""The vorticity solver at the paper's size, beside its FFTs and the same scheme in plain NumPy."""

import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import fft

from eqdiscover.papers.turbulence.dns import random_vorticity
from eqdiscover.papers.vorticity import Flow

SIZE, REYNOLDS, STEP = 1024, 4000.0, 1e-3
SHARE = 0.1
PART_OF_THE_DNS = f"""
import resource, time
from eqdiscover.papers.turbulence import Kraichnan
start = time.perf_counter()
Kraichnan(size={SIZE}, duration={4 * SHARE}, snapshots={round(40 * SHARE)}).load()
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


class PlainFlow:
    """The same scheme on whole arrays, with real FFTs and views into one padded copy."""

    def __init__(self, size: int) -> None:
        self.spacing = 2 * np.pi / size
        eigenvalues = (2 - 2 * np.cos(self.spacing * np.arange(size))) / self.spacing**2
        laplacian = eigenvalues[:, None] + eigenvalues[: size // 2 + 1]
        self.inverse = np.divide(1, laplacian, out=np.zeros_like(laplacian), where=laplacian > 0)

    def rate(self, w: np.ndarray) -> np.ndarray:
        e, w_, n, s, ne, nw, se, sw = _neighbours(w)
        pe, pw, pn, ps, pne, pnw, pse, psw = _neighbours(
            np.fft.irfft2(np.fft.rfft2(w) * self.inverse)
        )
        first = (e - w_) * (pn - ps) - (n - s) * (pe - pw)
        second = e * (pne - pse) - w_ * (pnw - psw) - n * (pne - pnw) + s * (pse - psw)
        third = ne * (pn - pe) - sw * (pw - ps) - nw * (pn - pw) + se * (pe - ps)
        laplacian = e + w_ + n + s - 4 * w
        return (laplacian / REYNOLDS - (first + second + third) / 12) / self.spacing**2

    def step(self, w: np.ndarray) -> np.ndarray:
        stage = w + STEP * self.rate(w)
        stage = 0.75 * w + 0.25 * (stage + STEP * self.rate(stage))
        return w / 3 + 2 / 3 * (stage + STEP * self.rate(stage))


def _neighbours(values: np.ndarray) -> list[np.ndarray]:
    padded, size = np.pad(values, 1, "wrap"), len(values)
    corners = (2, 1), (0, 1), (1, 2), (1, 0), (2, 2), (0, 2), (2, 0), (0, 0)
    return [padded[i : i + size, j : j + size] for i, j in corners]


def _milliseconds(job: Callable[[], object]) -> float:
    return 1e3 * min(timeit.repeat(job, number=1, repeat=25))


def _fft_pair(w: np.ndarray, threads: int) -> np.ndarray:
    return fft.irfft2(fft.rfft2(w, workers=threads), workers=threads)


def sections() -> Iterator[str]:
    w, plain = random_vorticity(SIZE, np.random.default_rng(0)), PlainFlow(SIZE)
    np.testing.assert_allclose(Flow(SIZE, REYNOLDS).step(0, w, STEP), plain.step(w), atol=1e-10)
    reference = _milliseconds(partial(plain.step, w))
    lines = [
        "## Vorticity solver\n",
        f"Best of 25 calls on {SIZE}², in milliseconds. One step of the same scheme in plain NumPy "
        f"takes {reference:.0f} ms and agrees to 1e-10.\n",
        "| Threads | FFT pair | Right-hand side | In FFT pairs | Step | Faster than NumPy |",
        "|---|---|---|---|---|---|",
    ]
    for threads in (1, 2):
        flow = Flow(SIZE, REYNOLDS, threads=threads)
        jobs = (
            partial(_fft_pair, w, threads),
            partial(flow.rate, 0, w),
            partial(flow.step, 0, w, STEP),
        )
        pair, rate, step = map(_milliseconds, jobs)
        lines.append(
            f"| {threads} | {pair:.1f} | {rate:.1f} | {rate / pair:.2f} | {step:.1f} "
            f"| {reference / step:.1f}x |"
        )
    with tempfile.TemporaryDirectory() as folder:
        settings = os.environ | {"EQDISCOVER_CACHE": folder, "NUMBA_NUM_THREADS": "2"}
        output = subprocess.check_output([sys.executable, "-c", PART_OF_THE_DNS], env=settings)
    seconds, megabytes = map(float, output.split())
    lines.append(
        f"\nThe first {SHARE:.0%} of the paper's DNS, with its filtering, takes {seconds:.1f} s on "
        f"two threads and peaks at {megabytes:.0f} MB. Every step costs the same, so the whole "
        f"takes about {seconds / SHARE:.0f} s."
    )
    yield "\n".join(lines)

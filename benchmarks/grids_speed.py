"""The time and memory of discovery on grids, beside PySINDy's."""

import resource
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import median

import numpy as np

from benchmarks.grids import Tally, attempt, public_grids
from benchmarks.markdown import table
from benchmarks.systems import plane

REPEATS = 5
HEADINGS = ("Grid", "PySINDy, s", "eqdiscover, s", "Speed-up")


def sections() -> Iterator[str]:
    # Before this process grows, since a child's peak memory starts from its parent's.
    large = [_large_row(128, 100, peer=True), _large_row(256, 400, peer=False)]
    from benchmarks import sindy

    clean, noisy = [], []
    for name, case in public_grids().items():
        (grid,) = case.observations.runs
        clean.append(_row(name, partial(sindy.pointwise_sweep, grid), partial(attempt, case)))
        (grid,) = case.observations.with_noise(0.2, np.random.default_rng(0)).runs
        theirs = partial(lambda data: sindy.WeakForm(data, tuned=True).fit(), grid)
        noisy.append(_row(name, theirs, partial(attempt, case, 0.2)))
    yield (
        "## Grids: speed\n\nFeatures, method and judge with defaults, as the median of "
        f"{REPEATS} runs in one process. On the clean public grids, PySINDy 2.1 builds its "
        f"`PDELibrary` once and sweeps {sindy.SWEEP} thresholds, as many as we sweep λ.\n\n"
        + table(HEADINGS, clean)
    )
    yield (
        "At 20% noise, beside its `WeakPDELibrary` tuned to `K=300, p=8, H_xt=L/10`, with one "
        "threshold.\n\n" + table(HEADINGS, noisy)
    )
    yield (
        "2-D Burgers at 10% noise, each in a fresh process. Memory is the peak of the whole "
        "process, which holds the libraries and the array.\n\n"
        + table((*HEADINGS, "Array, MB", "PySINDy, MB", "eqdiscover, MB"), large)
    )


def _row(name: str, theirs: Callable[[], object], ours: Callable[[], object]) -> list[str]:
    times = [(_seconds(theirs), _seconds(ours)) for _ in range(REPEATS)]
    slow, fast = map(median, zip(*times, strict=True))
    return [name, f"{slow:.3g}", f"{fast:.2g}", f"{slow / fast:.1f}"]


def _seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def _large_row(size: int, frames: int, peer: bool) -> list[object]:
    fast, small = _in_fresh_process(size, frames, False)
    name, array = f"{size} × {size} × {frames}", round(8 * size**2 * frames / 2**20)
    if not peer:
        return [name, "not run", f"{fast:.2g}", "", array, "", small]
    slow, big = _in_fresh_process(size, frames, True)
    return [name, f"{slow:.3g}", f"{fast:.2g}", f"{slow / fast:.0f}", array, big, small]


def _in_fresh_process(size: int, frames: int, peer: bool) -> tuple[float, int]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, size, frames, peer).result()


def _measure(size: int, frames: int, peer: bool) -> tuple[float, int]:
    case = plane(size, frames)
    (grid,) = case.observations.runs
    rng, spread = np.random.default_rng(0), grid.fields["u"][0].std()
    for frame in grid.fields["u"]:
        frame += rng.normal(0, 0.1 * spread, frame.shape)
    if peer:
        from benchmarks import sindy

        seconds = _seconds(lambda: sindy.WeakForm(grid, tuned=True).fit())
    else:
        result = attempt(case)
        assert Tally.of([result]).exact, "the time of a wrong answer is worth nothing"
        seconds = sum(result.seconds.values())
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024

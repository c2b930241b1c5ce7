"""Coefficients and sources that vary, beside group-thresholded regression."""

import time
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import pysindy

from benchmarks.markdown import percent, table
from benchmarks.varying_suite import HELD_OUT, RUDY, TUNED, Medium
from eqdiscover.algebra.symbols import symbol
from eqdiscover.arrays import Array
from eqdiscover.pipeline import Settings, run

MEDIA = {**RUDY, **TUNED, **HELD_OUT}
SEEDS = range(100, 103)
LEVELS, PEER_LEVELS = (0.05, 0.2), (0.01, 0.05)
# Without Kuramoto-Sivashinsky, on which the peer's sweeps take too long.
PEER_MEDIA = [*list(RUDY)[:2], "Speed of x", "Growth rate of x", "Diffusivity of t"]
WINDOWS = ((7, 21), (11, 11), (21, 21), (41, 41))  # in time and in space
THRESHOLDS, RIDGE, SWEEPS = 50, 1e-5, 10  # the authors' settings


class Outcome(NamedTuple):
    right: bool
    supported: bool
    errors: list[float]
    coverages: list[float]
    seconds: float


@cache
def attempt(name: str, noise: float, seed: int) -> Outcome:
    medium = MEDIA[name]
    observations, start = medium.observations, time.process_time()
    result = run(observations, Settings(noise=noise, seed=seed, simulate=False))
    seconds, right = time.process_time() - start, medium.is_right(result.equations[0])
    errors, coverages = medium.errors(result), medium.coverages(result)
    return Outcome(right, result.verdict == "supported", errors, coverages, seconds)


def sections() -> Iterator[str]:
    groups = {"Rudy et al.": RUDY, "Tuned on": TUNED, "Held out": HELD_OUT, "All": MEDIA}
    headings = ("Right", "`supported`, right", "`supported`, wrong", "Median error", "Worst error")
    yield (
        f"## Varying coefficients\n\nDefaults, less the simulation, on {len(SEEDS)} seeds. "
        "The equations are the three of Rudy et al. (2019) and 13 more, in `varying_suite.py`. The "
        "search was tuned on the first three and six of those. The other seven were fixed before, "
        "and run once on other seeds before the bands were averaged over priors. "
        "A run is right if it has the true terms, each varying with the true variable or constant. "
        "Errors and coverage are of the right runs' functions. An error is a root mean square over "
        "the function's own, on the inner 90% of its argument, where its term is at least a tenth "
        "of its largest, and three readings or more from a layer's edge. Coverage is the share of "
        "those points within 2 `std`. Times are CPU seconds."
    )
    for level in LEVELS:
        rows = [
            [label, *_cells([attempt(name, level, seed) for name in own for seed in SEEDS])]
            for label, own in groups.items()
        ]
        yield table((f"{level:.0%} noise", *headings, "Coverage", "Median time"), rows)
    rows = []
    for name in PEER_MEDIA:
        for level in PEER_LEVELS:
            ours, (error, seconds) = attempt(name, level, SEEDS[0]), _peer(MEDIA[name], level)
            errors = percent(max(ours.errors)), percent(error)
            rows.append([name, f"{level:.0%}", *errors, f"{ours.seconds:.1f}", f"{seconds:.1f}"])
    yield (
        "Beside the sequential group-thresholded ridge regression of Rudy et al. (2019), with one "
        "regression for each place or time, on PySINDy's smoothed differences. It is told the "
        f"variable. The best of {THRESHOLDS} thresholds and of {len(WINDOWS)} pairs of windows is "
        "picked from the answer, or it is given the true terms if that is better. Its time is that "
        "of one pair. One seed; the error is the worst function's.\n\n"
        + table(("Equation", "Noise", "Error", "Its error", "Time", "Its time"), rows)
    )


def _cells(outcomes: Sequence[Outcome]) -> list[object]:
    right = [outcome for outcome in outcomes if outcome.right]
    errors = [error for outcome in right for error in outcome.errors]
    coverages = [share for outcome in right for share in outcome.coverages]
    return [
        f"{len(right)} of {len(outcomes)}",
        sum(outcome.supported for outcome in right),
        sum(outcome.supported and not outcome.right for outcome in outcomes),
        percent(np.median(errors)) if errors else "",
        percent(max(errors)) if errors else "",
        percent(np.mean(coverages)) if coverages else "",
        f"{np.median([outcome.seconds for outcome in outcomes]):.1f}",
    ]


def _peer(medium: Medium, noise: float) -> tuple[float, float]:
    """The least error of the worst function, and the mean time of one sweep of thresholds."""
    (grid,) = medium.observations.with_noise(noise, np.random.default_rng([SEEDS[0], 0])).runs
    (argument,) = {argument for argument, _, _ in medium.functions.values()}
    factors = [symbol("u") ** power for power in range(4)]
    terms = [f * d for d in (1, *(symbol(f"u_{'x' * n}") for n in range(1, 5))) for f in factors]
    start, sweeps = time.process_time(), []
    for windows in WINDOWS:
        columns, target = _derivatives(grid.fields["u"], *grid.coordinates.values(), windows)
        if argument == "x":
            columns, target = columns.swapaxes(0, 1), target.T
        sweeps += _group_sweep(columns, target, tuple(map(terms.index, medium.factors)))
    seconds, places = (time.process_time() - start) / len(WINDOWS), grid.coordinates[argument]
    errors = (
        max(
            np.linalg.norm(np.interp(at, places, found[:, terms.index(term)]) - true)
            / np.linalg.norm(true)
            for term, (_, at, true) in medium.functions.items()
        )
        for found in sweeps
    )
    return float(min(errors)), seconds


def _derivatives(u: Array, t: Array, x: Array, windows: tuple[int, int]) -> tuple[Array, Array]:
    """The library, of shape (times, places, terms), and u_t. Each step smooths along its axis."""

    def step(values: Array, at: Array, axis: int) -> tuple[Array, Array]:
        options = {"window_length": windows[axis], "polyorder": 5}
        method = pysindy.SmoothedFiniteDifference(smoother_kws=options, order=4)
        slopes = method(values.swapaxes(0, axis), at)  # it smooths only along the first axis
        return np.asarray(slopes).swapaxes(0, axis), np.asarray(method.smoothed_x_).swapaxes(
            0, axis
        )

    target, u = step(step(u, x, 1)[1], t, 0)
    derivatives = [u]
    for _ in range(4):
        derivatives.append(step(derivatives[-1], x, 1)[0])
    derivatives[0] = np.ones_like(u)
    return np.stack([d * u**power for d in derivatives for power in range(4)], axis=2), target


def _group_sweep(columns: Array, target: Array, true: tuple[int, ...]) -> list[Array]:
    """For the true terms and for each threshold, the coefficients of shape (groups, terms)."""
    norms = np.linalg.norm(columns, axis=(0, 1))
    columns = columns / norms

    @cache
    def solved(support: tuple[int, ...], ridge: float) -> Array:
        found = np.zeros((len(columns), len(norms)))
        for row, own, wanted in zip(found, columns[:, :, support], target, strict=True):
            gram = own.T @ own + ridge / len(columns) * np.eye(len(support))
            row[list(support)] = np.linalg.lstsq(gram, own.T @ wanted)[0]
        return found

    everything, sweep = tuple(range(len(norms))), [solved(true, 0.0) / norms]
    sizes = np.linalg.norm(solved(everything, RIDGE), axis=0)
    for threshold in np.geomspace(sizes.min(), sizes.max(), THRESHOLDS, endpoint=False):
        support = everything
        for _ in range(SWEEPS):
            large = np.flatnonzero(np.linalg.norm(solved(support, RIDGE), axis=0) >= threshold)
            support = tuple(large.tolist()) or support
        sweep.append(solved(support, 0.0) / norms)
    return sweep

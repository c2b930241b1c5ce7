"""The check by simulation, given the true equations and then wrong ones."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.systems import SYSTEMS
from eqdiscover.judge.simulation import checked
from eqdiscover.result import Finding, Result

STATUSES = ("follows", "departs", "blew_up", "not_simulated")


def row(noise: float, factor: float) -> str:
    tally, seconds = Counter(), []
    for system in SYSTEMS:
        observations = system.load().observations.with_noise(noise, np.random.default_rng(0))
        equations = [
            replace(true, coefficients=tuple(factor * c for c in true.coefficients))
            for true in system.truth
        ]
        start = time.perf_counter()
        result = Result(tuple(Finding(each, "supported", "") for each in equations), "", "")
        tally[checked(observations, result).details[-1].status] += 1
        seconds.append(time.perf_counter() - start)
    label = "true" if factor == 1 else f"coefficients × {factor:g}"
    counts = " | ".join(str(tally[status]) for status in STATUSES)
    return f"| {label} | {noise:.0%} | {counts} | {np.median(seconds):.2f} | {max(seconds):.2f} |"


def sections() -> Iterator[str]:
    cases = [(0.0, 1), (0.1, 1), (0.5, 1), (0.0, 1.5), (0.1, 1.5)]
    yield "\n".join(
        [
            "## Check by simulation\n",
            f"Outcomes on the {len(SYSTEMS)} systems of `benchmarks/systems.py`.\n",
            f"| Equations | Noise | {' | '.join(STATUSES)} | Median seconds | Most seconds |",
            "|---" * 8 + "|",
            *(row(noise, factor) for noise, factor in cases),
        ]
    )

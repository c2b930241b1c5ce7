"""Discovery on equations drawn at random, whose weakest terms may lie below the noise."""

from collections.abc import Iterator

import numpy as np

from benchmarks.grids import Tally, attempt
from benchmarks.markdown import table
from benchmarks.systems import System, Waves
from eqdiscover.problems.base import Case

SEEDS = range(1000, 1060)
LEVELS = (0, 0.01, 0.1, 0.5)
# Each term with the range of its coefficient's size, and the signs that keep the equation tame.
LEADING = [
    ("u_xx", 0.03, 0.3, "+"),
    ("u_xx", 0.03, 0.3, "+"),
    ("u_xxx", 0.01, 0.1, "+-"),
    ("u_xxxx", 0.002, 0.02, "-"),
]
FURTHER = [
    ("1", 0.2, 0.5, "+-"),
    ("u", 0.2, 0.8, "+-"),
    ("u**2", 0.1, 0.3, "+-"),
    ("u**3", 0.3, 1, "-"),
    ("u_x", 0.3, 1.5, "+-"),
    ("u*u_x", 0.3, 1, "+-"),
    ("u**2*u_x", 0.2, 0.8, "+-"),
    ("u_x**2", 0.1, 0.3, "+-"),
    ("u**2*u_xx", 0.02, 0.1, "+"),
]


def sections() -> Iterator[str]:
    cases = [case for seed in SEEDS if (case := _drawn(seed))]
    rows = [
        [f"{level:.0%}", *Tally.of(attempt(c, level, seed) for seed, c in enumerate(cases)).cells()]
        for level in LEVELS
    ]
    yield (
        f"## Random equations\n\n{len(cases)} PDEs of two to four terms, with random coefficients, "
        "grids and windows. Nothing ensures that each term shows in the data, so some are under "
        "the noise; the runs that are `supported` and wrong have lost such a term.\n\n"
        + table(("Noise", *Tally.HEADINGS), rows)
    )


def _drawn(seed: int) -> Case | None:
    """None if the solution does not stay bounded."""
    rng = np.random.default_rng(seed)
    further = rng.choice(len(FURTHER), rng.integers(1, 4), replace=False)
    parts = [
        f"{rng.choice(list(signs))} {low * (high / low) ** rng.random():.2g}*{term}"
        for term, low, high, signs in (
            LEADING[rng.integers(len(LEADING))],
            *(FURTHER[i] for i in further),
        )
    ]
    system = System(
        name=f"random_{seed}",
        family="random",
        equations=(f"u_t = {' '.join(parts)}",),
        start={"u": Waves(0, rng.uniform(0.5, 0.8), rng.uniform(3, 5))},
        time=(rng.uniform(1, 3), int(rng.choice([60, 100, 200, 300]))),
        space={"x": (2 * np.pi, int(rng.choice([128, 200, 256, 400])))},
        window=float(rng.choice([1, 0.7])),
    )
    try:
        case = system.load()
    except RuntimeError:
        return None
    return case if np.abs(case.observations.runs[0].fields["u"]).max() < 20 else None

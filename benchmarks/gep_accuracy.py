"""How often the reported formula is right, for GEP and for Operon."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.formulas import HELD_OUT, ROWS, TOLERANCE, TUNED_ON, Formula
from benchmarks.gep_peers import SETTINGS, Task, gep_unaided, operon
from benchmarks.markdown import table

SEEDS = range(100, 110)
OPERON_SEEDS = SEEDS[:3]
OPERON_GENERATIONS = 40


def tasks(formula: Formula, noise: float, seeds: Sequence[int]) -> list[Task]:
    return [Task(*formula.table(noise, seed), seed) for seed in seeds]


def measure(formula: Formula, noise: float, seconds: dict[str, list[float]]) -> list[int]:
    """How often GEP's report is right, how often Operon's, and how often any on its front."""
    is_right = formula.test(noise)
    ours = [gep_unaided(task) for task in tasks(formula, noise, SEEDS)]
    theirs = [operon(t, OPERON_GENERATIONS, noise) for t in tasks(formula, noise, OPERON_SEEDS)]
    seconds["GEP"] += [outcome.seconds for outcome in ours]
    seconds["Operon"] += [outcome.seconds for outcome in theirs]
    reports = [sum(is_right(outcome.reported) for outcome in side) for side in (ours, theirs)]
    return [*reports, sum(any(map(is_right, outcome.front)) for outcome in theirs)]


def section(title: str, formulas: Sequence[Formula]) -> str:
    seconds: dict[str, list[float]] = {"GEP": [], "Operon": []}
    counts = np.array([[measure(f, noise, seconds) for noise in TOLERANCE] for f in formulas])
    counts = counts.transpose(0, 2, 1).reshape(len(formulas), -1)
    runs = np.repeat([len(SEEDS), len(OPERON_SEEDS), len(OPERON_SEEDS)], len(TOLERANCE))
    rows = [
        [f"`{formula.text}`", *(f"{count}/{of}" for count, of in zip(line, runs, strict=True))]
        for formula, line in zip(formulas, counts, strict=True)
    ]
    rows.append(["All", *(f"**{share:.0%}**" for share in counts.mean(axis=0) / runs)])
    headings = ["Formula", "GEP", "at 1%", "Operon", "at 1%", "On Operon's front", "at 1%"]
    return (
        f"### {title}\n\n{table(headings, rows)}\n\n"
        f"The median run took {np.median(seconds['GEP']):.1f} s with GEP, which stops by "
        f"itself, and {np.median(seconds['Operon']):.1f} s with Operon."
    )


def sections() -> Iterator[str]:
    yield (
        "## GEP beside Operon: right formulas\n\n"
        f"The seeds, none used in tuning, in which the reported formula is right, from {ROWS} "
        "random rows with no noise and with 1%. Right means that outside the sampled box, by up "
        f"to half its width, the relative error is under {TOLERANCE[0.0]:.1%}, or "
        f"{TOLERANCE[0.01]:.0%} with noise. GEP has its defaults. {SETTINGS} It runs for "
        f"{OPERON_GENERATIONS} generations, and is told the noise level for its choice by "
        "description length."
    )
    yield section("Formulas held out from tuning", HELD_OUT)
    yield section("Formulas used in tuning", TUNED_ON)

"""How often the reported formula is right, for GEP and for Operon."""

from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.formulas import HELD_OUT, ROWS, TOLERANCE, TUNED_ON, Formula
from benchmarks.gep_peers import SETTINGS, Task, gep_unaided, operon

SEEDS = range(100, 110)
OPERON_GENERATIONS = 40


def measure(formula: Formula, noise: float) -> np.ndarray:
    """Per seed: whether GEP's report, Operon's and any on its front is right, and the times."""
    is_right, runs = formula.test(noise), []
    for seed in SEEDS:
        task = Task(*formula.table(noise, seed), seed)
        ours, theirs = gep_unaided(task), operon(task, OPERON_GENERATIONS, noise)
        verdicts = [is_right(ours.reported), is_right(theirs.reported)]
        runs.append([*verdicts, any(map(is_right, theirs.front)), ours.seconds, theirs.seconds])
    return np.array(runs)


def table(title: str, formulas: Sequence[Formula]) -> str:
    runs = np.array([[measure(formula, noise) for noise in TOLERANCE] for formula in formulas])
    counts = runs[..., :3].sum(axis=2).transpose(0, 2, 1).reshape(len(formulas), -1).astype(int)
    shares = [f"**{share:.0%}**" for share in counts.mean(axis=0) / len(SEEDS)]
    rows = [[f"`{f.text}`", *map(str, line)] for f, line in zip(formulas, counts, strict=True)]
    ours, theirs = runs[..., 3], runs[..., 4]
    return "\n".join(
        [
            f"### {title}",
            "",
            "| Formula | GEP | at 1% | Operon | at 1% | On Operon's front | at 1% |",
            "|---|---|---|---|---|---|---|",
            *(f"| {' | '.join(cells)} |" for cells in [*rows, ["All", *shares]]),
            "",
            f"GEP stopped by itself after {np.median(ours):.1f} s in the median and "
            f"{ours.max():.1f} s at most, its judge included. Operon's runs took "
            f"{np.median(theirs):.1f} s in the median.",
        ]
    )


def sections() -> Iterator[str]:
    yield (
        "## GEP beside Operon: right formulas\n\n"
        f"Runs out of {len(SEEDS)} seeds in which the reported formula is right, from {ROWS} "
        "random rows with no noise and with 1%. Right means that outside the sampled box, by up "
        f"to half its width, the relative error is under {TOLERANCE[0.0]:.1%}, or "
        f"{TOLERANCE[0.01]:.0%} with noise. GEP has its defaults. {SETTINGS} It runs for "
        f"{OPERON_GENERATIONS} generations, and is told the noise level for its choice by "
        "description length."
    )
    yield table("Formulas held out from tuning", HELD_OUT)
    yield table("Formulas used in tuning", TUNED_ON)

"""Discovery on the public grids, from clean data to twice as much noise as signal."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import sindy
from benchmarks.grids import SCHRODINGER, SPOILERS, Tally, attempt, public, public_grids, spoiled
from benchmarks.markdown import table
from eqdiscover.problems.base import Case

PICTURE = Path(__file__).parents[1] / "docs" / "noise.png"
LEVELS = (0, 0.01, 0.1, 0.2, 0.5, 1, 2)
SEEDS = range(100, 110)
PEER_SEEDS = SEEDS[:3]


def sections() -> Iterator[str]:
    cases = public_grids()
    results = {
        (name, level): [attempt(case, level, seed) for seed in SEEDS]
        for name, case in cases.items()
        for level in LEVELS
    }
    rows = [
        [name, f"{level:.0%}", *Tally.of(runs).cells()] for (name, level), runs in results.items()
    ]
    schrodinger = public(*SCHRODINGER)
    for level in (0, 0.2):
        tally = Tally.of(attempt(schrodinger, level, seed) for seed in PEER_SEEDS)
        rows.append(["Schrödinger", f"{level:.0%}", *tally.cells()])
    noisy = Tally.of(run for (_, level), runs in results.items() if level for run in runs)
    rows.append(["The first three", "1-200%", *noisy.cells()])
    yield (
        "## Grids: accuracy\n\nThe public grids of Rudy et al. (2017) with defaults, and white "
        "noise as a share of the field's standard deviation. Errors are relative, of the "
        "coefficients.\n\n" + table(("Grid", "Noise", *Tally.HEADINGS), rows)
    )
    ours = [np.mean([Tally.of(results[name, level]).exact for name in cases]) for level in LEVELS]
    curves = {"eqdiscover, defaults": np.array(ours) / len(SEEDS), **_peer_curves(cases)}
    _draw(curves)
    shares = [[label, *(f"{share:.0%}" for share in curve)] for label, curve in curves.items()]
    yield (
        f"The share of runs with exactly the true terms. PySINDy 2.1's weak form has "
        f"{len(PEER_SEEDS)} seeds a grid; tuned, it has `K=300, p=8, H_xt=L/10`, and "
        "15 thresholds are tried with and without normalised columns.\n\n"
        "![Success against noise](noise.png)\n\n"
        + table(("Noise", *(f"{level:.0%}" for level in LEVELS)), shares)
    )
    rows = [
        [
            kind,
            *Tally.of(
                attempt(spoiled(c, spoil, s)) for c in cases.values() for s in PEER_SEEDS
            ).cells(),
        ]
        for kind, spoil in SPOILERS.items()
    ]
    yield "Other kinds of noise, on the first three grids.\n\n" + table(
        ("Noise", *Tally.HEADINGS), rows
    )


def _peer_curves(cases: Mapping[str, Case]) -> dict[str, np.ndarray]:
    plain = np.zeros((len(LEVELS), len(cases), len(PEER_SEEDS)))
    tuned = np.zeros((*plain.shape, 2 * len(sindy.THRESHOLDS)))
    for index in np.ndindex(plain.shape):
        level, case, seed = LEVELS[index[0]], list(cases.values())[index[1]], PEER_SEEDS[index[2]]
        assert case.truth
        (grid,) = case.observations.with_noise(level, np.random.default_rng([seed, 0])).runs
        true = set(case.truth.equations[0].terms)
        plain[index] = sindy.WeakForm(grid, False, seed).terms() == true
        tuned[index] = [terms == true for terms in sindy.WeakForm(grid, True, seed).sweep()]
    best = np.argmax(tuned.sum(axis=(0, 1, 2)))
    return {
        "PySINDy, tuned, threshold picked from each answer": tuned.max(axis=3).mean(axis=(1, 2)),
        "PySINDy, tuned, best single threshold": tuned[..., best].mean(axis=(1, 2)),
        "PySINDy, defaults": plain.mean(axis=(1, 2)),
    }


def _draw(curves: Mapping[str, np.ndarray]) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for index, ((label, curve), style) in enumerate(
        zip(curves.items(), ("o-", "s--", "^--", "v:"), strict=True)
    ):
        axes.plot(100 * curve, style, label=label, linewidth=1.5 if index else 3, zorder=5 - index)
    axes.set_xticks(range(len(LEVELS)), [f"{level:.0%}" for level in LEVELS])
    axes.set(xlabel="noise, as a share of the signal", ylabel="runs with exactly the true terms, %")
    axes.set(ylim=(-4, 104), title="Burgers, KdV and Kuramoto-Sivashinsky")
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    figure.savefig(PICTURE, dpi=110)

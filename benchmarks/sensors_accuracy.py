"""Scattered readings: the authors' nine files, simulated systems, and how far verdicts hold."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import sensor_suite as suite
from eqdiscover import pipeline
from eqdiscover.algebra.equation import Equation
from eqdiscover.data.observations import Observations
from eqdiscover.papers.sensors import Sensors
from eqdiscover.problems.base import Truth
from eqdiscover.scoring import score

FILES = Path(__file__).parents[2] / "shared" / "data" / "sensors"
NOISES = ("0.00", "0.01", "0.05")
AUTHORS = {
    "heat": (0.232, 0.067, 0.629),
    "burgers": (0.0033, 0.021, 0.323),
    "kdv": (0.195, 0.201, 0.219),
}
FIRST_SEED = 200  # tuning used only lower seeds


@dataclass(frozen=True)
class Trial:
    exact: bool
    worst: float
    l2: float
    verdict: str
    covered: tuple[bool, ...]
    seconds: float


def trial(observations: Observations, truth: Sequence[Equation]) -> Trial:
    start = time.perf_counter()
    result = pipeline.run(observations, pipeline.Settings(simulate=False))
    seconds, scored = time.perf_counter() - start, score(result.equations, Truth(tuple(truth)))
    covered = [
        abs(coefficient - true.by_term()[term]) <= 2 * std
        for found, true in zip(result.equations, truth, strict=True)
        for term, coefficient, std in zip(found.terms, found.coefficients, found.stds, strict=True)
        if scored.terms_match
    ]
    errors = scored.max_relative_error, scored.l2_error
    return Trial(scored.terms_match, *errors, result.verdict, tuple(covered), seconds)


def sections() -> Iterator[str]:
    groups: dict[str, list[Trial]] = {}
    if FILES.exists():
        groups["The nine files"] = _nine_files()
        yield _files_section(groups["The nine files"])
    tuned, held = (_trials(systems, suite.LAYOUTS) for systems in (suite.TUNED, suite.HELD_OUT))
    yield _systems_section(tuned, held)
    groups["Tuned systems"], groups["Held-out systems"] = _flat(tuned), _flat(held)
    groups["All twelve, 4-8 sensors"] = _flat(_trials([*tuned, *held], suite.FEW_SENSORS))
    groups["Outside the library"] = _flat(_trials(suite.OUTSIDE, suite.LAYOUTS))
    groups["All"] = [run for runs in groups.values() for run in runs]
    yield _verdicts_section(groups)


def _nine_files() -> list[Trial]:
    paths = [(name, FILES / f"{name}_noise{noise}.csv") for name in AUTHORS for noise in NOISES]
    cases = [Sensors(system=name, path=str(path)).load() for name, path in paths]
    return [trial(case.observations, case.truth.equations) for case in cases]


def _trials(
    systems: Iterable[suite.System], layouts: Sequence[suite.Layout]
) -> dict[suite.System, list[Trial]]:
    seeded = list(enumerate(layouts, start=FIRST_SEED))
    return {
        system: [
            trial(suite.readings(system, layout, seed), system.equations) for seed, layout in seeded
        ]
        for system in systems
    }


def _flat(trials: dict[suite.System, list[Trial]]) -> list[Trial]:
    return [run for runs in trials.values() for run in runs]


def _files_section(trials: Sequence[Trial]) -> str:
    theirs = [error for errors in AUTHORS.values() for error in errors]
    names = [f"{name}, noise {noise}" for name in AUTHORS for noise in NOISES]
    rows = [
        [name, "yes" if run.exact else "no", run.verdict, f"{run.l2:.2g}", f"{error:g}"]
        for name, run, error in zip(names, trials, theirs, strict=True)
    ]
    logs, noisy = np.log([[run.l2 for run in trials], theirs]), np.arange(len(trials)) % 3 > 0
    for label, own in (("all", logs), ("with noise", logs[:, noisy])):
        ours, authors = np.exp(own.mean(axis=1))
        rows.append([f"Geometric mean, {label}", "", "", f"{ours:.2g}", f"{authors:.3g}"])
    return suite.section(
        "Sensors: the authors' nine files",
        "Default settings. The error is the ℓ2 distance from the coefficients that a file obeys. "
        "Bonneville and Earls tuned a threshold per problem, and their errors are recomputed from "
        "their stored derivatives.",
        ["File", "Exact terms", "Verdict", "ℓ2 error", "Authors' ℓ2 error"],
        rows,
    )


def _systems_section(*halves: dict[suite.System, list[Trial]]) -> str:
    def cell(run: Trial) -> str:
        error = f"{run.worst:.2%}" if run.exact else "wrong terms"
        return error if run.verdict == "supported" else f"{error}, {run.verdict}"

    rows = [
        [system.name, f"`{system.texts[0]}`", half, *map(cell, runs)]
        for half, trials in zip(("tuned", "held out"), halves, strict=True)
        for system, runs in trials.items()
    ]
    return suite.section(
        "Sensors: twelve simulated systems",
        "Default settings, with `target=auto`. Each run has its own start, layout and noise, "
        "and each sensor is read 60 times. A cell gives the worst relative error of a coefficient, "
        "and the verdict unless it is `supported`. A miss in the held-out half, which otherwise "
        "was exact in 17 of 18 runs, has shaped the starting fields; these seeds are fresh.",
        ["System", "Equation", "Set", *map(str, suite.LAYOUTS)],
        rows,
    )


def _verdicts_section(groups: dict[str, list[Trial]]) -> str:
    rows = []
    for name, runs in groups.items():
        right = [run for run in runs if run.exact]
        covered = [inside for run in right for inside in run.covered]
        seconds = [run.seconds for run in runs]
        counts = [
            len(runs),
            len(right),
            sum(run.worst <= 0.05 for run in right),
            sum(run.verdict == "supported" for run in right),
            sum(run.verdict == "supported" and not run.exact for run in runs),
        ]
        coverage = f"{np.mean(covered):.0%}" if covered else ""
        rows.append(
            [name, *map(str, counts), coverage, f"{np.median(seconds):.1f}, {max(seconds):.0f}"]
        )
    return suite.section(
        "Sensors: verdicts and error bars",
        "Coverage is the share of coefficients within two `std` of the truth, over the runs with "
        "exact terms. Outside the library are sine-Gordon, a speed that varies with x, a hidden "
        "source and a saturating flux.",
        [
            "Runs",
            "Count",
            "Exact terms",
            "and within 5%",
            "Exact and `supported`",
            "Wrong and `supported`",
            "Coverage",
            "Seconds: median, worst",
        ],
        rows,
    )

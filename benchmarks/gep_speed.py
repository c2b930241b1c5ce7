"""Time until a right formula is on the front, for GEP and for Operon on the same rows."""

import math
from collections.abc import Callable, Iterator
from statistics import median

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.formulas import HELD_OUT, ROWS, TUNED_ON, Formula
from benchmarks.gep_peers import PDES, SETTINGS, Model, Outcome, Task, gep_front, operon, solve
from benchmarks.markdown import table
from eqdiscover.configuration import component
from eqdiscover.features.finite_difference import FiniteDifference
from eqdiscover.model.library import LibraryOptions
from eqdiscover.papers.advection_source import SOURCE, AdvectionSource
from eqdiscover.presets import preset
from eqdiscover.questions import ask

SEEDS = range(100, 105)
OTHER_PROBLEMS = ("advection_source", "truncation_i", "vortex_merger", "kraichnan")
LIMIT = 0.8  # seconds: a run that took longer is not doubled again

Trial = tuple[Task, Callable[[Model], bool]]


def time_to_right(search: Callable[[Task, int], Outcome], trial: Trial) -> tuple[float, bool]:
    """The time of the first run that finds it, or else of the last, and whether it was found."""
    task, is_right = trial
    generations = 1
    while True:
        outcome = search(task, generations)
        found = any(map(is_right, outcome.front))
        if found or outcome.seconds > LIMIT or generations > 512:
            return outcome.seconds, found
        generations *= 2


def kdv_trials() -> Iterator[Trial]:
    observations = component(preset("problem", "kdv"), "problem").load().observations
    questions = ask(observations, "u_t", LibraryOptions(max_derivative=5))
    features = FiniteDifference().build(observations, questions, np.random.default_rng(0))
    names = [symbol.name for symbol in questions[0].symbols]
    for seed in SEEDS:
        points = features.sample([*names, "u_t"], ROWS, np.random.default_rng(seed))
        values = points.pop("u_t")
        box = {name: (column.min(), column.max()) for name, column in points.items()}
        test = Formula("-6*u*u_x - u_xxx", box).test(0.0)
        yield Task(points, values, seed, "add,sub,mul,div,sin,cos"), test


def source_trials() -> Iterator[Trial]:
    (readings,) = AdvectionSource().load().observations.runs
    test = Formula(SOURCE.partition("=")[2], {"t": (0, 1), "x": (0, 1)}).test(0.0)
    for seed in SEEDS:
        rows = np.random.default_rng(seed).choice(readings.shape[0], ROWS, replace=False)
        points = {name: column[rows] for name, column in readings.coordinates.items()}
        yield Task(points, readings.fields["s"][rows], seed, "add,sub,mul,div,exp,sin,cos"), test


def suite_trials() -> Iterator[Trial]:
    for seed, formula in enumerate((*TUNED_ON, *HELD_OUT), SEEDS[0]):
        noise = 0.01 * (seed % 2)
        yield Task(*formula.table(noise, seed), seed), formula.test(noise)


def row(name: str, trials: list[Trial]) -> list[object]:
    """A miss counts as never for GEP, and as only its last run's time for Operon."""
    ours, theirs = ([time_to_right(search, t) for t in trials] for search in (gep_front, operon))
    our_time = median(seconds if found else math.inf for seconds, found in ours)
    their_time = median(seconds for seconds, _ in theirs)
    counts = [sum(found for _, found in side) for side in (ours, theirs)]
    above, below = ("", "") if counts[1] > len(trials) / 2 else ("over ", "under ")
    found = [f"{count} of {len(trials)}" for count in counts]
    ratio = f"{below}{our_time / their_time:.2f}"
    return [name, f"{our_time:.3f} s", found[0], f"{above}{their_time:.2f} s", found[1], ratio]


def unaided_row(problem: str) -> list[object]:
    with threadpool_limits(1):
        result = solve(f"problem={problem}", "experiment=paper_functions", f"seed={SEEDS[0]}")
    record = next(detail for detail in result.details if detail.kind == "gep")
    seconds = (result.seconds["method"], sum(result.seconds.values()))
    return [f"`{problem}`", len(record.history), *(f"{value:.2f} s" for value in seconds)]


def sections() -> Iterator[str]:
    for search in (gep_front, operon):  # imports and compilation
        search(Task(*TUNED_ON[0].table(0.0, 0), 0), 1)
    cases = {"KdV": kdv_trials, "`advection_source`": source_trials, "The suite": suite_trials}
    yield (
        "## GEP beside Operon: time to a right formula\n\n"
        f"Both get the same {ROWS} rows and one thread, after imports and compilation. Each is "
        "run from its seed for 1, 2, 4, ... generations, until its front holds a formula that "
        f"is right outside the sampled range or a run takes over {LIMIT} s. The time is that "
        f"last run's. {SETTINGS} On KdV and the source it gets only the paper's functions; GEP "
        "has all of its own. Every other formula of the suite has 1% noise.\n\n"
    ) + table(
        ["Problem", "GEP, median", "Found", "Operon, median", "Found", "Ratio"],
        [row(name, list(trials())) for name, trials in cases.items()],
    )
    yield (
        "## GEP: time until it stops unaided\n\n"
        "One run on one thread with `experiment=paper_functions`, which keeps GEP to the first "
        "paper's functions for each problem. Making the data is left out.\n\n"
    ) + table(
        ["Problem", "Generations", "Search", "With features and judge"],
        map(unaided_row, (*PDES, *OTHER_PROBLEMS)),
    )

"""GEP on the 120 Feynman formulas, with Operon beside it in equal time."""

import math
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.formulas import ROWS, TOLERANCE, Formula, feynman
from benchmarks.gep_peers import ALL_FUNCTIONS, Model, Task, gep_result, operon
from benchmarks.markdown import table
from eqdiscover.algebra.evaluation import evaluate

FIRST_SEED = 1000
OPERON_STRIDE = 5
OPERON_LENGTH = 25
PROBE = 3  # generations from which Operon's speed is estimated


class Score(NamedTuple):
    name: str
    is_exact: bool
    predicts: bool
    verdict: str
    seconds: float


def predicts(formula: Formula, model: Model, noise: float) -> bool:
    """Whether it is within the tolerance at nine in ten points outside the box."""
    points = formula.outside()
    truth = evaluate(formula.expression, points)
    with np.errstate(all="ignore"):
        errors = np.abs(model(points) / truth - 1)[np.isfinite(truth)]
    return bool(np.mean(errors < TOLERANCE[noise]) > 0.9)


def gep_score(name: str, formula: Formula, task: Task, noise: float) -> Score:
    result, seconds = gep_result(task)
    found = result.equations[0].rhs
    is_near = predicts(formula, partial(evaluate, found), noise)
    score = Score(name, formula.is_spelled_by(found), is_near, result.findings[0].verdict, seconds)
    print(noise, *score, found, file=sys.stderr)
    return score


def operon_score(formula: Formula, task: Task, noise: float, seconds: float) -> list[float]:
    """Whether its choice predicts, whether any formula on its front does, and its time."""
    search = partial(operon, task, noise=noise, length=OPERON_LENGTH)
    outcome = search(math.ceil(seconds * (PROBE + 1) / search(PROBE).seconds))
    on_front = any(predicts(formula, model, noise) for model in outcome.front)
    return [predicts(formula, outcome.reported, noise), on_front, outcome.seconds]


def summary(scores: Sequence[Score]) -> list[object]:
    wrong = [score for score in scores if score.verdict == "supported" and not score.is_exact]
    seconds = [score.seconds for score in scores]
    return [
        f"{sum(score.is_exact for score in scores)} of {len(scores)}",
        sum(score.predicts for score in scores),
        len(wrong),
        sum(not score.predicts for score in wrong),
        f"{np.median(seconds):.1f} s",
        f"{max(seconds):.0f} s",
    ]


def sections() -> Iterator[str]:
    if not (suite := feynman()):
        yield "## The Feynman formulas\n\nSkipped: `../shared/data/suites/feynman.json` is absent."
        return
    names, formulas = list(suite), list(suite.values())
    gep_result(Task(*formulas[0].table(0.0, 0), 0))  # imports and compilation
    rows, peer_rows, misses = [], [], []
    for noise in TOLERANCE:
        label = f"{noise:.0%} noise" if noise else "clean"
        tasks = [
            Task(*formula.table(noise, seed), seed, f"{ALL_FUNCTIONS},asin,acos")
            for seed, formula in enumerate(formulas, FIRST_SEED)
        ]
        scores = list(map(partial(gep_score, noise=noise), names, formulas, tasks))
        halves = {"all": scores, "odd, used in tuning": scores[::2], "even": scores[1::2]}
        rows += [[label, half, *summary(own)] for half, own in halves.items()]
        misses.append(f"{label}: {', '.join(s.name for s in scores if not s.is_exact)}")
        subset = list(zip(formulas, tasks, scores, strict=True))[::OPERON_STRIDE]
        theirs = np.sum([operon_score(f, task, noise, s.seconds) for f, task, s in subset], axis=0)
        ours = np.sum([(score.predicts, score.seconds) for _, _, score in subset], axis=0)
        peer_rows.append([label, len(subset), *(f"{figure:.0f}" for figure in (*ours, *theirs))])
    headings = ["Data", "Formulas", "Exact", "Predicts", "`supported`, not exact"]
    headings += ["and does not predict", "Median", "Worst"]
    yield (
        "## The Feynman formulas\n\n"
        f"`method=gep` with its defaults, on {ROWS} random rows of each formula of Udrescu and "
        "Tegmark's database, without units, and with one seed that did not tune the search. "
        "The rule that withholds `supported` from freely shaped formulas was drawn from this "
        "seed's wrong answers, in both halves, so those two columns are no blind test. Noise "
        "is relative to the target's standard deviation. *Exact* means that the reported form, "
        "refitted to noise-free rows, agrees with the truth to nine digits and has no idle "
        "constant. *Predicts* means that, as reported, it is within "
        f"{TOLERANCE[0.0]:.1%}, or {TOLERANCE[0.01]:.0%} with noise. Both must hold at nine in "
        "ten points outside the sampled box, by up to half its width. Times are CPU times of "
        "search and judge on one thread.\n\n"
        f"{table(headings, rows)}\n\nNot exact, {'. Not exact, '.join(misses)}."
    )
    headings = ["Data", "Formulas", "GEP predicts", "CPU seconds"]
    headings += ["Operon predicts", "Any on its front", "CPU seconds"]
    yield (
        "### Beside Operon\n\n"
        f"One formula in {OPERON_STRIDE}. On each, pyoperon gets as many generations as should "
        f"fill GEP's time, with a population of 500, trees of up to {OPERON_LENGTH} weighted "
        "nodes and 10 Levenberg-Marquardt steps. It is told the noise level for its choice.\n\n"
        f"{table(headings, peer_rows)}"
    )

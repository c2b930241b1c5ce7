"""ODEBench (d'Ascoli et al., 2024) with defaults, beside PySINDy and Operon."""

import json
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sympy
from scipy.signal import savgol_filter

from benchmarks.markdown import table
from benchmarks.odes import Answer, Rates, discovered, rate_error, solved, states, term_count
from eqdiscover.arrays import Array

SUITE = Path(__file__).parents[2] / "shared" / "data" / "suites" / "odebench.json"
TIMES, TOLERANCE = np.linspace(0, 10, 150), 1e-5
LEVELS, SEED = (0.0, 0.01, 0.05), 100
CHAOTIC = {55, 56, 59, 60, 61}
THRESHOLDS = np.geomspace(1e-3, 3, 12)
GENERATIONS_PER_SECOND, FEWEST_GENERATIONS = 90, 20


@dataclass(frozen=True)
class Case:
    number: int
    rates: Rates
    second_start: Sequence[float]
    first: Array
    second: Array

    def readings(self, level: float) -> Array:
        noise = np.random.default_rng([SEED, self.number]).standard_normal(self.first.shape)
        return self.first * (1 + level * noise)

    def predicted_by(self, answer: Answer) -> bool:
        found = answer.rates and solved(answer.rates, self.second_start, TIMES, TOLERANCE)
        spread = np.sum((self.second - self.second.mean(axis=1, keepdims=True)) ** 2)
        return found is not None and bool(np.sum((found - self.second) ** 2) < 0.1 * spread)

    def exact(self, answer: Answer) -> bool:
        if rate_error(answer.rates, self.rates, np.hstack([self.first, self.second])) > 1e-3:
            return False
        pairs = zip(answer.rates or (), self.rates, strict=True)
        return all(term_count(found) <= term_count(true) + 1 for found, true in pairs)


def cases() -> Iterator[Case]:
    for system in json.loads(SUITE.read_text())["systems"]:
        constants = {f"c{i}": sympy.Float(value) for i, value in enumerate(system["constants"])}
        rates = [sympy.sympify(text, locals=constants) for text in system["rhs"]]
        paths = (solved(rates, start, TIMES, TOLERANCE) for start in system["starts"])
        yield Case(system["id"], rates, system["starts"][1], *paths)


def smoothed(readings: Array, level: float) -> tuple[Array, Array]:
    """Values and rates by a Savitzky-Golay filter, which is wider where there is noise."""
    window = 15 if level else 7
    return tuple(savgol_filter(readings, window, 4, order, TIMES[1]) for order in (0, 1))


def by_pysindy(readings: Array, level: float) -> Answer:
    import pysindy

    start, (values, slopes) = time.process_time(), smoothed(readings, level)
    library = pysindy.PolynomialLibrary(3) + pysindy.FourierLibrary()
    columns = np.asarray(library.fit_transform(values.T))
    names = [str(state) for state in states(len(readings))]
    spelled = (
        name.replace("^", "**").replace(" ", "*") for name in library.get_feature_names(names)
    )
    terms, folds = list(map(sympy.sympify, spelled)), np.arange(len(TIMES)) // 10 % 5

    def fitted(threshold: float, rows: Array, slope: Array) -> Array:
        return pysindy.STLSQ(threshold).fit(columns[rows], slope[rows, None]).coef_[0]

    def held_out_error(threshold: float, slope: Array) -> float:
        parts = (
            columns[folds == k] @ fitted(threshold, folds != k, slope) - slope[folds == k]
            for k in range(5)
        )
        return sum(part @ part for part in parts)

    rates = []
    with warnings.catch_warnings(action="ignore"):
        for slope in slopes:
            errors = np.array([held_out_error(threshold, slope) for threshold in THRESHOLDS])
            best = THRESHOLDS[errors <= 1.1 * errors.min()][-1]
            rates.append(
                sympy.Add(
                    *(c * t for c, t in zip(fitted(best, folds >= 0, slope), terms, strict=True))
                )
            )
    return Answer(rates, time.process_time() - start)


def by_operon(readings: Array, level: float, seconds: float) -> Answer:
    from pyoperon.sklearn import SymbolicRegressor

    start, (values, slopes), rates = time.process_time(), smoothed(readings, level), []
    names = {f"X{i + 1}": state for i, state in enumerate(states(len(readings)))}
    for slope in slopes:
        regressor = SymbolicRegressor(
            allowed_symbols="add,sub,mul,div,sin,cos,exp,log,square,constant,variable",
            objectives=["r2", "length"],
            population_size=500,
            max_length=15,
            optimizer_iterations=10,
            generations=max(
                int(GENERATIONS_PER_SECOND * seconds / len(slopes)), FEWEST_GENERATIONS
            ),
            max_evaluations=10**9,
            uncertainty=[max(3 * level, 1e-3) * slope.std()],
            n_threads=1,
            random_state=SEED,
        ).fit(np.asfortranarray(values.T), slope)
        text = regressor.get_model_string(regressor.model_, 8).replace("^", "**")
        rates.append(sympy.sympify(text, locals=names))
    return Answer(rates, time.process_time() - start)


def sections() -> Iterator[str]:
    if not SUITE.exists():
        return
    suite, halves, peers = list(cases()), [], []
    discovered(TIMES, [suite[0].first])  # imports are no part of the times
    for level in LEVELS:
        ours = [discovered(TIMES, [case.readings(level)]) for case in suite]
        pairs = list(zip(suite, ours, strict=True))
        for label, parity in (("odd, tuned on", {1}), ("even", {0}), ("all", {0, 1})):
            halves.append(
                [
                    f"{level:.0%}",
                    label,
                    *_cells([p for p in pairs if p[0].number % 2 in parity], level),
                ]
            )
        others = {
            "eqdiscover": ours,
            "PySINDy": [by_pysindy(case.readings(level), level) for case in suite],
            "Operon": [by_operon(case.readings(level), level, own.seconds) for case, own in pairs],
        }
        for name, answers in others.items():
            misses = [
                c.number for c, a in zip(suite, answers, strict=True) if not c.predicted_by(a)
            ]
            listed = ", ".join(map(str, misses)) if name == "eqdiscover" else ""
            peers.append(
                [
                    f"{level:.0%}",
                    name,
                    len(misses),
                    f"{sum(a.seconds for a in answers):.0f}",
                    listed,
                ]
            )
    yield (
        "## ODEBench\n\nThe 63 systems of d'Ascoli et al. (2024) with defaults, from one "
        "trajectory of 150 points, with noise that multiplies each value, and a seed not used in "
        "tuning. An answer *predicts* if its simulation from a second start has an R² over 0.9. It "
        "is *exact* if each right side is within 0.1% over the box around both trajectories, with "
        "at most one term more than the truth. Five systems are chaotic, and no answer need "
        "predict those. Only the odd systems' results guided the design, but the families of terms "
        "were chosen knowing what kinds of law the suite holds. Times are CPU seconds.\n\n"
        + table(
            [
                "Noise",
                "Systems",
                "Exact",
                "Predicts",
                "`supported`",
                "`supported`, not chaotic, and fails",
                "Median time",
                "Worst time",
            ],
            halves,
        )
    )
    yield (
        "Both peers get derivatives from a Savitzky-Golay filter. PySINDy has cubic and Fourier "
        "terms, and the sparsest of 12 thresholds that cross-validates within 10% of the best. "
        "Operon has 500 trees of up to 15 nodes, and generations in proportion to our time.\n\n"
        + table(["Noise", "Tool", "Does not predict", "Time for all", "Which"], peers)
    )


def _cells(pairs: Sequence[tuple[Case, Answer]], level: float) -> list[object]:
    predicts = np.array([case.predicted_by(answer) for case, answer in pairs])
    supported = np.array([answer.verdict == "supported" for _, answer in pairs])
    regular = np.array([case.number not in CHAOTIC for case, _ in pairs])
    seconds = [answer.seconds for _, answer in pairs]
    return [
        "" if level else sum(case.exact(answer) for case, answer in pairs),
        f"{predicts.sum()} of {len(pairs)}",
        supported.sum(),
        (supported & regular & ~predicts).sum(),
        f"{np.median(seconds):.1f}",
        f"{max(seconds):.0f}",
    ]

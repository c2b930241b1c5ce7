"""The formulas on which symbolic regression is measured, and what counts as finding one.

`HELD_OUT` was fixed before the search was written, and no setting was tuned on it.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sympy
from scipy.optimize import least_squares

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.parser import parse
from eqdiscover.arrays import Array

FEYNMAN = Path(__file__).parents[2] / "shared/data/suites/feynman.json"
ROWS = 500
MARGIN = 0.5
TOLERANCE = {0.0: 1e-3, 0.01: 2e-2}

Box = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Formula:
    """A formula, and the box in which it is sampled."""

    text: str
    box: Box

    @property
    def expression(self) -> sympy.Expr:
        return parse(self.text)

    def table(self, noise: float, seed: int) -> tuple[dict[str, Array], Array]:
        """Random points of the box, and the values there with noise relative to their spread."""
        rng = np.random.default_rng(seed)
        points = draw(self.box, ROWS, rng)
        values = evaluate(self.expression, points)
        return points, values + noise * values.std() * rng.standard_normal(ROWS)

    def outside(self) -> dict[str, Array]:
        """Points outside the box, by up to half its width. A positive variable stays positive."""
        wider = {}
        for name, (low, high) in self.box.items():
            reach = MARGIN * (high - low)
            wider[name] = (max(low - reach, low / 2) if low > 0 else low - reach, high + reach)
        points = draw(wider, 4000, np.random.default_rng(0))
        inside = np.all([(a <= points[n]) & (points[n] <= b) for n, (a, b) in self.box.items()], 0)
        return {name: values[~inside] for name, values in points.items()}

    def test(self, noise: float) -> Callable[[Callable[[Mapping[str, Array]], Array]], bool]:
        """A test of a model: its relative error outside the box is within the noise's tolerance.

        A formula that has died away out there is measured against a tenth of its size inside.
        """
        points = self.outside()
        truth = evaluate(self.expression, points)
        size = max(_rms(truth), 0.1 * _rms(self.table(0, 0)[1]))
        return lambda model: bool(_rms(model(points) - truth) < TOLERANCE[noise] * size)

    def is_spelled_by(self, found: sympy.Expr) -> bool:
        """Whether a formula has the exact form, whatever the noise has done to its numbers.

        They are refitted to noise-free rows. None may vanish or move by over a factor of two, and
        the two formulas must then agree to nine digits at nine in ten points outside the box.
        """
        numbers = sorted(found.atoms(sympy.Float))
        names = [f"#{index}" for index in range(len(numbers))]
        form = found.xreplace(dict(zip(numbers, map(sympy.Symbol, names), strict=True)))

        def errors(factors: Array, points: dict[str, Array]) -> Array:
            constants = dict(zip(names, factors * np.array(numbers, float), strict=True))
            with np.errstate(all="ignore"):
                return evaluate(form, points | constants) / evaluate(self.expression, points) - 1

        inside, factors = self.table(0, 0)[0], np.ones(len(numbers))
        if numbers:
            factors = least_squares(
                lambda trial: np.nan_to_num(errors(trial, inside), nan=1, posinf=1, neginf=1),
                factors,
                method="lm",
                xtol=1e-14,
                ftol=1e-14,
                max_nfev=40 * len(numbers),
            ).x
        outside = self.outside()
        defined = np.isfinite(evaluate(self.expression, outside))
        agrees = np.mean(np.abs(errors(factors, outside)[defined]) < 1e-9) > 0.9
        return bool(agrees and ((factors > 0.5) & (factors < 2)).all())


def feynman() -> dict[str, Formula]:
    """The Feynman formulas by name, or none without their file. Variables are renamed a, b, ..."""
    formulas = {}
    for entry in json.loads(FEYNMAN.read_text())["formulas"] if FEYNMAN.exists() else []:
        letters = dict(zip(entry["ranges"], "abcdefghk", strict=False))
        text = "".join(letters.get(word, word) for word in re.split(r"(\W)", entry["formula"]))
        box = {letters[name]: tuple(bounds) for name, bounds in entry["ranges"].items()}
        formulas[entry["id"]] = Formula(text, box)
    return formulas


def draw(box: Box, count: int, rng: np.random.Generator) -> dict[str, Array]:
    return {name: rng.uniform(low, high, count) for name, (low, high) in box.items()}


def _rms(values: Array) -> float:
    with np.errstate(all="ignore"):
        return float(np.sqrt(np.mean(values**2)))


TUNED_ON = (
    Formula("2.5*x*y/z**2", {"x": (1, 5), "y": (1, 5), "z": (1, 3)}),
    Formula("0.01*sin(x)*cos(y)*exp(-0.079*t)", {"t": (0, 20), "x": (0, 6.3), "y": (0, 6.3)}),
    Formula("3*x/(0.7 + x)", {"x": (0.1, 5)}),
    Formula("(x + 2)/(x**2 + 1.5)", {"x": (-4, 4)}),
    Formula("x*y/(1 + 0.5*z**2)", {"x": (-2, 2), "y": (-2, 2), "z": (-3, 3)}),
    Formula("2*exp(-0.3*t)*cos(4*t + 0.5)", {"t": (0, 8)}),
    Formula("exp(-0.5*t)*sin(3*x - 2*t)", {"t": (0, 3), "x": (0, 5)}),
    Formula("tanh(1.5*x - t)", {"t": (0, 3), "x": (-3, 4)}),
    Formula("4*exp(-(x - 1.2)**2/0.8)", {"x": (-1, 3)}),
    Formula("exp(-x**2/(2*t))/sqrt(t)", {"t": (0.5, 3), "x": (-3, 3)}),
    Formula("1.7*x**1.4*y**-0.6", {"x": (0.5, 6), "y": (0.5, 6)}),
    Formula("0.5*x**2 + 2*sin(3*y)", {"x": (-3, 3), "y": (-2, 2)}),
)
HELD_OUT = (
    Formula("0.5*x*y**2 + 9.8*x*z", {"x": (1, 4), "y": (-5, 5), "z": (0, 2)}),
    Formula("1.3*x*exp(-0.8*t)*sin(2*y)", {"t": (0, 3), "x": (-2, 2), "y": (0, 4)}),
    Formula("2/(1 + 4*(x - 0.5)**2)", {"x": (-2, 3)}),
    Formula("x*y/(x + y)", {"x": (0.5, 8), "y": (0.5, 8)}),
    Formula("5*x**2/(2 + x**2)", {"x": (0.1, 5)}),
    Formula("1 + 3*exp(-0.15*t)*sin(1.7*t)", {"t": (0, 15)}),
    Formula("0.8*cos(2*x + 5*t + 1)", {"t": (0, 2), "x": (-3, 3)}),
    Formula("exp(-0.4*x)*cos(2.5*x - 3*t)", {"t": (0, 3), "x": (0, 4)}),
    Formula("3*exp(-x**2/2 - y**2/0.9)", {"x": (-2.5, 2.5), "y": (-2, 2)}),
    Formula("exp(-(x - 0.8*t)**2)", {"t": (0, 3), "x": (-2, 4)}),
    Formula("0.023*x**0.8*y**0.4", {"x": (1e4, 1e5), "y": (0.7, 10)}),
    Formula("2*x**1.5*exp(-3/y)", {"x": (0.5, 4), "y": (1, 5)}),
)

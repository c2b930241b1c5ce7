"""Comparing a result with a benchmark's truth. This is the only place where the two meet."""

from collections.abc import Mapping, Sequence

import numpy as np

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.problems.base import Truth
from eqdiscover.result import Score

SCORING_POINTS = 4000
SAME_FORMULA = 0.01  # the relative difference, beyond the data, within which two formulas are one


def score(equations: Sequence[Equation], truth: Truth) -> Score:
    """Errors are those of the coefficients or, where the truth has ranges, of the values."""
    found = {equation.lhs: equation for equation in equations}
    pairs = [(found.get(true.lhs, Equation(true.lhs, (), ())), true) for true in truth.equations]
    if truth.ranges is None:
        outcomes = [_by_terms(equation, true) for equation, true in pairs]
    else:
        outcomes = [_by_values(equation, true, truth.ranges) for equation, true in pairs]
    matches, worst, distances = zip(*outcomes, strict=True)
    return Score(truth.equations, all(matches), max(worst), float(np.linalg.norm(distances)))


def _by_terms(equation: Equation, true: Equation) -> tuple[bool, float, float]:
    found, wanted = equation.by_term(), true.by_term()
    errors = {term: found.get(term, 0.0) - wanted.get(term, 0.0) for term in found | wanted}
    worst = max((abs(errors[term] / value) for term, value in wanted.items()), default=0.0)
    return found.keys() == wanted.keys(), worst, float(np.linalg.norm(list(errors.values())))


def _by_values(
    equation: Equation, true: Equation, ranges: Mapping[str, tuple[float, float]]
) -> tuple[bool, float, float]:
    if not {symbol.name for symbol in equation.rhs.free_symbols} <= ranges.keys():
        return False, np.inf, np.inf
    rng = np.random.default_rng(0)
    points = {name: rng.uniform(*span, SCORING_POINTS) for name, span in ranges.items()}
    wanted = np.broadcast_to(evaluate(true.rhs, points), SCORING_POINTS)
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(np.abs(evaluate(equation.rhs, points) - wanted), nan=np.inf)
        worst = float(errors.max() / np.abs(wanted).max())
        return worst <= SAME_FORMULA, worst, float(np.linalg.norm(errors) / np.linalg.norm(wanted))

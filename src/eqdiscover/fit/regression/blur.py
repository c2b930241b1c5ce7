"""A slight blur of the readings in space, which would otherwise pass for further terms.

If u_t = F(u), then the field y that a Gaussian of variance s has blurred obeys

    y_t = exp(s Δ / 2) F(y),   where   ΔF = ∇²(F(y)) - F'(y) ∇²y.

ΔF vanishes for a linear F, and is 2 y_x² for y². So a blur is one further unknown, s, with a term
that the equation itself dictates.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import sympy

from eqdiscover import policy
from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.symbols import Variables
from eqdiscover.fit.regression.design import Design, Solution


@dataclass(frozen=True)
class Blur:
    """`variance` is s, in squared cells. It adds `terms` to the right side of `equation`, and
    `uncertain` is their change by one standard deviation of s. `tied` marks a blur that explains
    the data no better than the equation that was chosen without it."""

    equation: Equation
    variance: float
    terms: sympy.Expr
    uncertain: sympy.Expr
    tied: bool


def find_blur(
    design: Callable[[Iterable[sympy.Expr]], Design],
    chosen: Equation,
    candidates: Sequence[Equation],
    variables: Variables,
    steps: Mapping[str, float],
    price: float,
) -> Blur | None:
    """The blur with which one of the candidates does as well as the chosen equation, if any."""
    cells = tuple((axis, steps[axis]) for axis in variables.space)
    series = {equation: _series(equation, variables, cells) for equation in candidates}
    series = {equation: pair for equation, pair in series.items() if pair[0] != 0}
    if not series:
        return None
    terms = [term for equation, pair in series.items() for term in (*equation.terms, *pair)]
    whole = design([*chosen.terms, *terms])
    fits = {equation: _fitted(whole, equation, *pair) for equation, pair in series.items()}
    fits = {e: fit for e, fit in fits.items() if 0 < fit.coefficients[-1] < policy.WIDEST_BLUR**2}
    if not fits:
        return None
    plain = whole.solve(chosen.terms)
    # In chi-squared, where a discrepancy or a numerical error counts as it does for any term.
    closest = min([plain, *fits.values()], key=lambda fit: fit.misfit)
    systematic = closest.excess + policy.ERROR_MARGIN * closest.error + policy.RESOLUTION**2
    unit = closest.variance + systematic / price

    def score(fit: Solution) -> float:
        return fit.misfit / unit + price * len(fit.coefficients)

    best = min(fits, key=lambda equation: score(fits[equation]))
    fit, (first, second) = fits[best], series[best]
    gain = whole.solve(best.terms).misfit - fit.misfit
    if score(fit) > score(plain) + policy.RIVAL_MARGIN or gain < price * unit:
        return None
    *coefficients, variance = fit.coefficients.tolist()
    equation = Equation(best.lhs, best.terms, tuple(coefficients))
    first, second = _series(equation, variables, cells)
    std = variance * math.sqrt(fit.variance / gain)
    tied = score(fit) > score(plain) - policy.RIVAL_MARGIN and best.terms != chosen.terms
    return Blur(equation, variance, variance * first + variance**2 * second, std * first, tied)


def _fitted(design: Design, equation: Equation, first: sympy.Expr, second: sympy.Expr) -> Solution:
    """The equation's coefficients and then s, whose square is held at its last value."""
    variance = 0.0
    for _ in range(4):
        fit = design.solve((*equation.terms, first), ((second, variance**2),))
        variance = min(max(float(fit.coefficients[-1]), 0.0), policy.WIDEST_BLUR**2)
    return fit


def _series(
    equation: Equation, variables: Variables, cells: tuple[tuple[str, float], ...]
) -> tuple[sympy.Expr, sympy.Expr]:
    """The factors of s and of s²."""
    first = second = sympy.S.Zero
    for term, factor in [(equation.lhs, -1.0), *equation.by_term().items()]:
        once = _commutator(term, variables, cells)
        first += factor / 2 * once
        second += factor / 8 * _commutator(once, variables, cells)
    return first, second


@lru_cache(maxsize=512)
def _commutator(
    expression: sympy.Expr, variables: Variables, cells: tuple[tuple[str, float], ...]
) -> sympy.Expr:
    """Δ of the expression, with lengths in cells."""
    total = sympy.S.Zero
    for axis, step in cells:
        curvature = variables.total_derivative(expression, 2 * axis)
        total += step**2 * sympy.expand(curvature - variables.chain_rule(expression, axis, 2))
    return total

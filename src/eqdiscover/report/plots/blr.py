"""Each coefficient's interval: with the whole library, and in the answer."""

import numpy as np
import sympy
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eqdiscover.algebra.equation import Equation, text
from eqdiscover.methods.blr import Thresholding

MOST_TERMS = 30
WIDTH = 1.96  # in standard deviations


def draw(thresholding: Thresholding) -> dict[str, Figure]:
    whole, answer = thresholding.whole, thresholding.answer
    shares = np.abs(thresholding.rounds[0].posterior.mean)
    largest = [whole.terms[index] for index in sorted(np.argsort(-shares)[:MOST_TERMS])]
    terms = list(dict.fromkeys([*largest, *answer.terms]))
    figure = Figure(figsize=(9, 1.5 + 0.27 * len(terms)), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    _intervals(left, whole, terms)
    _intervals(right, answer, terms)
    left.set_title(f"All {len(whole.terms)} terms", fontsize="medium")
    right.set_title("The answer", fontsize="medium")
    left.set_yticks(range(len(terms)), [text(term, 4) for term in terms])
    left.set_ylim(len(terms) - 0.5, -0.5)
    figure.suptitle(f"Coefficients for {text(whole.lhs, 4)}, with 95% intervals")
    return {"coefficient_intervals": figure}


def _intervals(axes: Axes, equation: Equation, terms: list[sympy.Expr]) -> None:
    """Intervals that hold zero are grey."""
    stds = equation.stds or [0.0] * len(equation.terms)
    for term, mean, std in zip(equation.terms, equation.coefficients, stds, strict=True):
        if term in terms:
            colour = "C0" if abs(mean) > WIDTH * std else "0.55"
            axes.errorbar(mean, terms.index(term), xerr=WIDTH * std, fmt="o", ms=4, color=colour)
    axes.axvline(0, color="k", lw=0.6)
    axes.grid(axis="y", alpha=0.3)

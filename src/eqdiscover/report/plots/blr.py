"""Each coefficient's interval, in the first and the last round of thresholding."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eqdiscover.algebra.equation import Equation, text
from eqdiscover.methods.blr import Thresholding

MOST_TERMS = 30


def draw(thresholding: Thresholding) -> dict[str, Figure]:
    first = thresholding.rounds[0]
    largest = sorted(np.argsort(-np.abs(first.shares))[:MOST_TERMS])
    names = [text(first.equation.terms[index], 4) for index in largest]
    # A pinned threshold ends on the answer. Otherwise the judge picks, mostly among the last few.
    shown = [first, *thresholding.rounds[1:][-3 if thresholding.threshold is None else -1 :]]
    size = (1.4 + 2.7 * max(len(shown), 1.5), 1.5 + 0.26 * len(names))
    figure = Figure(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0]
    rows = {first.equation.terms[index]: row for row, index in enumerate(largest)}
    for axes, fit in zip(panels, shown, strict=True):
        _intervals(axes, fit.equation, rows)
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    figure.suptitle(f"Coefficients for {text(first.equation.lhs, 4)}, with 95% intervals")
    return {"coefficient_intervals": figure}


def _intervals(axes: Axes, equation: Equation, rows: dict[object, int]) -> None:
    for term, mean, std in zip(equation.terms, equation.coefficients, equation.stds, strict=True):
        if term in rows:
            colour = "C0" if abs(mean) > 1.96 * std else "0.55"
            axes.errorbar(mean, rows[term], xerr=1.96 * std, fmt="o", ms=4, color=colour, capsize=2)
    axes.axvline(0, color="k", lw=0.6)
    axes.grid(axis="y", alpha=0.3)
    count = len(equation.terms)
    axes.set_title(f"{count} term{'s' * (count != 1)}", fontsize="medium")

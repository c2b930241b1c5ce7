"""STRidge's coefficients against λ."""

import numpy as np
from matplotlib.figure import Figure

from eqdiscover.algebra.equation import text
from eqdiscover.methods.stridge import LambdaSweep

NAMED_TERMS = 8


def draw(sweep: LambdaSweep) -> dict[str, Figure]:
    figure = Figure(figsize=(7, 3.8))
    axes = figure.add_axes((0.12, 0.14, 0.63, 0.76))
    prominence = np.abs(sweep.shares).mean(axis=0) + 1e3 * (sweep.shares[sweep.chosen] != 0)
    used = [index for index in np.argsort(-prominence) if prominence[index]]
    exponents = np.log10(np.maximum(sweep.lambdas, 1e-16))
    for index in used[:NAMED_TERMS]:
        label = text(sweep.terms[index], 4)
        axes.plot(exponents, sweep.coefficients[:, index], "o-", markersize=3, label=label)
    for index in used[NAMED_TERMS:]:
        axes.plot(exponents, sweep.coefficients[:, index], color="0.8", linewidth=0.8, zorder=1)
    axes.axvline(exponents[sweep.chosen], color="gold", linewidth=5, zorder=0, label="chosen λ")
    title = f"STRidge's model of {text(sweep.target, 4)} at each λ"
    axes.set(xlabel="log₁₀ λ", ylabel="coefficient", title=title)
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    return {"lambda_sweep": figure}

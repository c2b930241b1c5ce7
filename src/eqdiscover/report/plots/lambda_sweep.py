"""STRidge's coefficients against λ."""

import numpy as np
from matplotlib.figure import Figure

from eqdiscover.algebra.equation import text
from eqdiscover.methods.stridge import LambdaSweep

NAMED_TERMS = 8
NOTICEABLE = 0.02


def draw(sweep: LambdaSweep) -> dict[str, Figure]:
    figure = Figure(figsize=(7, 4.4))
    axes = figure.add_axes((0.12, 0.34, 0.63, 0.58))
    sizes = figure.add_axes((0.12, 0.12, 0.63, 0.18), sharex=axes)
    exponents = np.log10(np.maximum(sweep.lambdas, 1e-16))
    prominence = np.abs(sweep.shares).max(axis=0) + 1e6 * (sweep.shares[sweep.chosen] != 0)
    named = [i for i in np.argsort(-prominence)[:NAMED_TERMS] if prominence[i] > NOTICEABLE]
    kept = np.where(sweep.coefficients != 0, sweep.coefficients, np.nan)
    if (others := np.delete(kept, named, axis=1)).size:
        axes.plot(exponents, others, ".-", color="0.75", linewidth=0.8)[0].set_label("other terms")
    for index in named:
        axes.plot(exponents, kept[:, index], "o-", markersize=4, label=text(sweep.terms[index], 4))
    sizes.plot(exponents, np.count_nonzero(sweep.shares, axis=1), "o-", color="0.2", markersize=4)
    for panel in (axes, sizes):
        panel.axvline(exponents[sweep.chosen], color="gold", lw=5, zorder=0, label="chosen λ")
    axes.set(ylabel="coefficient", title=f"STRidge's model of {text(sweep.target, 4)} at each λ")
    axes.tick_params(labelbottom=False)
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    sizes.set(xlabel="log₁₀ λ", ylabel="terms", ylim=(0, 1.15 * len(sweep.terms)))
    return {"lambda_sweep": figure}

"""Vorticity and energy spectra at the end of each LES, as in the first paper's Figs. 37 and 38."""

import numpy as np
from matplotlib.figure import Figure

from eqdiscover.papers.turbulence.scores import LABELS, ClosureTest
from eqdiscover.papers.vorticity import energy_spectrum
from eqdiscover.report.plots.fields import field_rows

COLOUR_REACH = 4.0  # in standard deviations of the filtered vorticity


def draw(test: ClosureTest) -> dict[str, Figure]:
    return {"vorticity": _vorticity(test), "energy_spectra": _spectra(test)}


def _vorticity(test: ClosureTest) -> Figure:
    row = {f"DNS on {len(test.dns)}², t = {test.time:g}": test.dns, "filtered DNS": test.filtered}
    for name, run in test.runs.items():
        if run.w is None:
            row[f"{LABELS[name]}: unstable"] = np.full_like(test.filtered, np.nan)
        else:
            row[LABELS[name]] = run.w
    side = np.array([0, 2 * np.pi])
    return field_rows({"x": side, "y": side}, [row], COLOUR_REACH * test.filtered.std())[0]


def _spectra(test: ClosureTest) -> Figure:
    figure = Figure(figsize=(7, 4.6))
    axes = figure.add_axes((0.12, 0.12, 0.85, 0.8))
    curves = [("DNS", test.dns, "0.7"), ("filtered DNS", test.filtered, "black")]
    for index, (name, run) in enumerate(test.runs.items()):
        if run.w is None:
            axes.plot([], [], " ", label=f"{LABELS[name]}: unstable at t = {run.unstable_at:.2g}")
        else:
            error = run.spectrum_error(test.filtered)
            curves.append((f"{LABELS[name]}: error {error:.2f}", run.w, f"C{index}"))
    for label, w, colour in curves:
        energy = energy_spectrum(w)[: 2 * len(test.filtered)]
        axes.loglog(np.arange(1, len(energy) + 1), energy, color=colour, label=label)
    axes.set(xlabel="wavenumber k", ylabel="E(k)", title=f"Energy spectra at t = {test.time:g}")
    axes.legend(loc="lower left", frameon=False)
    return figure

"""A network's field: its mean and spread over the domain, and slices with credible bands."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eqdiscover.arrays import Array
from eqdiscover.features.neural.diagnostics import widened
from eqdiscover.features.neural.record import NetworkFit

CELLS = 90
SLICE_POINTS = 300
SLICE_FRACTIONS = (0.1, 0.4, 0.7, 1.0)  # of the first axis
NEAR = 0.005  # of an axis: readings this close to a slice are drawn in it


def draw(fit: NetworkFit) -> dict[str, Figure]:
    figures = {"network_field": _field(fit)} if len(fit.box) > 1 else {}
    return figures | {"network_slices": _slices(fit)}


def _field(fit: NetworkFit) -> Figure:
    """The plane of the first two axes, halfway along any others."""
    up, across = list(fit.box)[:2]
    sides = [np.linspace(*fit.box[axis], CELLS) for axis in (across, up)]
    plane = dict(zip((across, up), (side.ravel() for side in np.meshgrid(*sides)), strict=True))
    places = _halfway(fit, CELLS**2) | plane
    name, readings = fit.main.readings.field, fit.main.readings
    draws = fit.main.predict(places)
    mean = draws.mean((0, 1)) if fit.posterior else draws[0, 0]
    panels = {f"{name}: {'posterior mean' if fit.posterior else 'plain network'}": mean}
    if fit.posterior:
        panels["posterior standard deviation"] = widened(draws).std((0, 1))
    if fit.truth:
        panels["distance from the truth"] = np.abs(mean - fit.truth(places))
    top = max((np.quantile(values, 0.99) for values in list(panels.values())[1:]), default=None)
    figure = Figure(figsize=(4.4 * len(panels), 3.5), layout="constrained")
    for index, (title, values) in enumerate(panels.items()):
        axes = figure.add_subplot(1, len(panels), index + 1, title=title, xlabel=across, ylabel=up)
        colours: Any = {"cmap": "Oranges", "vmin": 0, "vmax": top} if index else {"cmap": "viridis"}
        figure.colorbar(axes.pcolormesh(*sides, values.reshape(CELLS, CELLS), **colours), ax=axes)
        axes.plot(readings.places[across], readings.places[up], "k.", markersize=1.5)
    return figure


def _slices(fit: NetworkFit) -> Figure:
    """The field along the second axis at four times, or along the only axis."""
    first, along = next(iter(fit.box)), list(fit.box)[:2][-1]
    read = np.unique(fit.main.readings.places[first])
    moments = np.unique(np.quantile(read, SLICE_FRACTIONS, method="nearest"))
    cuts = [{}] if along == first else [{first: moment} for moment in moments]
    figure = Figure(figsize=(max(3.4 * len(cuts), 7), 3.6), layout="constrained")
    for index, cut in enumerate(cuts):
        axes = figure.add_subplot(1, len(cuts), index + 1)
        _slice(axes, fit, along, cut)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def _slice(axes: Axes, fit: NetworkFit, along: str, cut: dict[str, float]) -> None:
    line = np.linspace(*fit.box[along], SLICE_POINTS)
    places = _halfway(fit, SLICE_POINTS) | {a: np.full_like(line, v) for a, v in cut.items()}
    places[along] = line
    if fit.posterior:
        draws = fit.posterior.predict(places)
        mean = draws.mean((0, 1))
        low, high = mean + np.quantile(widened(draws), [0.025, 0.975], axis=(0, 1))
        axes.fill_between(line, low, high, color="C0", alpha=0.25, lw=0, label="95% credible band")
        axes.plot(line, mean, "C0", label="posterior mean")
    if fit.plain:
        axes.plot(line, fit.plain.predict(places)[0, 0], "C1", lw=1, label="plain network")
    if fit.truth:
        axes.plot(line, fit.truth(places), "k--", lw=1, label="truth")
    readings = fit.main.readings
    near = np.ones(len(readings.values), dtype=bool)
    fixed = {axis: values[0] for axis, values in places.items() if axis != along}
    for axis, value in fixed.items():
        near &= np.abs(readings.places[axis] - value) <= NEAR * np.ptp(fit.box[axis])
    axes.plot(readings.places[along][near], readings.original[near], "C3.", ms=5, label="readings")
    title = ", ".join(f"{axis} = {value:.4g}" for axis, value in fixed.items())
    axes.set(xlabel=along, ylabel=readings.field, title=title)


def _halfway(fit: NetworkFit, count: int) -> dict[str, Array]:
    return {axis: np.full(count, (low + high) / 2) for axis, (low, high) in fit.box.items()}

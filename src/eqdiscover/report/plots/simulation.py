"""The data, the simulation of the discovered equations, and their difference."""

import numpy as np
from matplotlib.figure import Figure

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid
from eqdiscover.judge.simulation.record import Simulation
from eqdiscover.report.plots.fields import field_rows

MOST_FIELDS = 6
MOST_MARKED_STARTS = 40


def draw(record: Simulation) -> dict[str, Figure]:
    if record.data is None:
        return {}
    painter = _curves if len(record.data.shape) == 1 else _images
    return {"simulation": painter(record, record.data, list(record.simulated)[:MOST_FIELDS])}


def _curves(record: Simulation, data: Grid, names: list[str]) -> Figure:
    height = 1.7 * len(names) + 0.9
    figure = Figure(figsize=(10, height))
    margins = {"left": 0.08, "right": 0.98, "bottom": 0.55 / height, "top": 1 - 0.35 / height}
    rows = figure.subplots(
        len(names), 2, sharex=True, squeeze=False, width_ratios=(2, 1), gridspec_kw=margins
    )
    times = data.coordinates["t"]
    for name, (both, difference) in zip(names, rows, strict=True):
        both.plot(times, data.fields[name], ".", color="0.65", markersize=3, label="data")
        both.set(ylabel=name, ylim=both.get_ylim())
        both.plot(times, record.simulated[name], linewidth=1, label="simulation")
        difference.plot(times, record.simulated[name] - data.fields[name], "C3", linewidth=0.6)
    rows[0, 0].legend(loc="lower center", bbox_to_anchor=(0.5, 0.97), ncols=2, frameon=False)
    rows[0, 1].set_title("difference", fontsize="medium")
    for axes in rows[-1]:
        axes.set_xlabel("t")
    return figure


def _images(record: Simulation, data: Grid, names: list[str]) -> Figure:
    """Space against time in 1-D, and else the last frame that the simulation reached."""
    times, *_ = data.coordinates.values()
    space = dict(list(data.coordinates.items())[1:3])
    frame = max(int(np.sum(times <= record.reached)) - 1, 0)
    flat = len(space) == 1

    def plane(values: Array) -> Array:
        if flat:
            return values.T
        return values[frame] if values.ndim == 3 else values[frame, ..., values.shape[-1] // 2]

    moment = "" if flat else f", t = {times[frame]:.4g}"
    rows = [
        _row(name, moment, plane(data.fields[name]), plane(record.simulated[name]))
        for name in names
    ]
    figure, panels = field_rows(space | {"t": times} if flat else space, rows)
    if flat and len(record.starts) <= MOST_MARKED_STARTS:
        for axes in panels[1::3]:
            for start in record.starts[1:]:
                axes.axhline(start, xmax=0.03, color="black", linewidth=1)
    return figure


def _row(name: str, moment: str, data: Array, simulated: Array) -> dict[str, Array]:
    """An offset is taken out and a small difference magnified, so that one scale serves all."""
    mean, spread = np.nanmean(data), np.nanstd(data)
    offset = float(f"{mean:.4g}") if abs(mean) > 2 * spread else 0.0
    difference = simulated - data
    largest = np.nanmax(np.abs(difference), initial=1e-12 * spread)
    power = int(np.log10(np.nanmax(np.abs(data - offset)) / largest)) if spread else 0
    label = f"{name} {-offset:+g}" if offset else name
    return {
        f"data: {label}{moment}": data - offset,
        "simulation": simulated - offset,
        "difference" + (f" × {10**power:g}" if power > 0 else ""): difference * 10 ** max(power, 0),
    }

"""A picture of the observations: one panel per field, of the first run."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations, Points, Run
from eqdiscover.report.plots.panels import panels

MOST_PANELS = 9
MOST_CELLS = 400
MOST_DOTS = 5000
MOST_CURVES = 10


def draw(observations: Observations) -> dict[str, Figure]:
    run, space = observations.runs[0], observations.variables.space
    names = list(run.fields)
    if not run.coordinates and len(names) > 1:
        contents: list[Any] = [(_against, run, name, names[-1]) for name in names[:-1]]
    elif len(run.coordinates) < 2:
        contents = [(_curves, observations.runs[:MOST_CURVES], name) for name in names]
    elif isinstance(run, Points):
        contents = [(_dots, run, name) for name in names]
    elif "t" in run.coordinates and len(space) > 1:
        count = len(run.coordinates["t"])
        contents = [(_image, run, name, at) for name in names for at in (0, count // 2, count - 1)]
    else:
        contents = [(_image, run, name, None) for name in names]
    contents = contents[:MOST_PANELS]
    figure, all_axes = panels(len(contents))
    for axes, (painter, *arguments) in zip(all_axes, contents, strict=True):
        painter(axes, *arguments)
    return {"data": figure}


def _curves(axes: Axes, runs: tuple[Run, ...], name: str) -> None:
    label = next(iter(runs[0].coordinates), "row")
    for run in runs:
        values = run.fields[name]
        kept = _thinned(len(values), MOST_DOTS)
        along = run.coordinates.get(label, np.arange(len(values)))
        style = "-" if isinstance(run, Grid) and len(values) > 100 else "."
        axes.plot(along[kept], values[kept], style, linewidth=1, markersize=4)
    axes.set(xlabel=label, title=name)


def _against(axes: Axes, run: Run, name: str, last: str) -> None:
    kept = _thinned(run.shape[0], MOST_DOTS)
    axes.plot(run.fields[name][kept], run.fields[last][kept], ".", markersize=3)
    axes.set(xlabel=name, ylabel=last)


def _dots(axes: Axes, run: Points, name: str) -> None:
    across, up = _plane(run)
    kept = np.random.default_rng(0).permutation(run.shape[0])[:MOST_DOTS]
    values = run.fields[name][kept]
    places = run.coordinates[across][kept], run.coordinates[up][kept]
    axes.figure.colorbar(axes.scatter(*places, c=values, s=10, lw=0, **_colours(values)), ax=axes)
    axes.set(xlabel=across, ylabel=up, title=name)


def _image(axes: Axes, run: Grid, name: str, moment: int | None) -> None:
    """A plane of the grid: at one moment if it has two space axes, and halfway along a third."""
    across, up = _plane(run)
    index: dict[str, Any] = {}
    title = name
    for axis, positions in run.coordinates.items():
        if axis in (across, up):
            index[axis] = _thinned(len(positions), MOST_CELLS)
        else:
            index[axis] = moment if axis == "t" else len(positions) // 2
            title += f", {axis} = {positions[index[axis]]:.4g}"
    values = run.fields[name][tuple(index.values())]
    if list(index).index(across) < list(index).index(up):
        values = values.T
    sides = run.coordinates[across][index[across]], run.coordinates[up][index[up]]
    mesh = axes.pcolormesh(*sides, values, shading="nearest", **_colours(values))
    axes.figure.colorbar(mesh, ax=axes, fraction=0.06)
    axes.set(xlabel=across, ylabel=up, title=title, facecolor="0.6")


def _plane(run: Run) -> tuple[str, str]:
    space = [axis for axis in run.coordinates if axis != "t"]
    return (space[0], space[1]) if len(space) > 1 else (space[0], "t")


def _colours(values: Array) -> dict[str, Any]:
    """A diverging map centred on zero, where the field takes both signs."""
    finite = values[np.isfinite(values)]
    if finite.size and min(-finite.min(), finite.max()) > 0.2 * (peak := np.abs(finite).max()):
        return {"cmap": "coolwarm", "vmin": -peak, "vmax": peak}
    return {"cmap": "viridis"}


def _thinned(count: int, most: int) -> slice:
    return slice(None, None, math.ceil(count / most))

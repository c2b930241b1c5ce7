"""The fields of a joint fit: a picture with the sensors, and a NetCDF file."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eqdiscover.arrays import Array
from eqdiscover.fit.collocation.reconstruction import FittedRun, Reconstruction

MOST_DOTS = 3000
MOST_CURVES = 6


def draw(reconstruction: Reconstruction) -> dict[str, Figure]:
    """One row per field of the first run. A plane is shown at the middle time."""
    run = reconstruction.runs[0]
    names, spatial = list(run.std)[:MOST_CURVES], len(run.edges) > 1
    columns = 1 if not spatial else 2 if reconstruction.truth is None else 3
    width, height = (
        (4.6 * columns if spatial else 8.0),
        (3.4 if spatial else 2.2) * len(names) + 0.4,
    )
    figure = Figure(figsize=(width, height))
    figure.subplots_adjust(
        0.8 / width, 0.55 / height, 1 - 0.45 / width, 1 - 0.4 / height, 0.25, 0.4
    )
    for row, name in zip(figure.subplots(len(names), columns, squeeze=False), names, strict=True):
        if spatial:
            _maps(list(row), run, name, reconstruction.truth)
        else:
            _curve(row[0], run, name)
    return {"reconstruction": figure}


def save(reconstruction: Reconstruction, folder: Path) -> None:
    """Each field `u` with its standard deviation `u_std`. Later runs go to numbered files."""
    import h5netcdf  # xarray would take longer to import than the rest of a small run

    for number, run in enumerate(reconstruction.runs, start=1):
        path = folder / ("reconstruction.nc" if number == 1 else f"reconstruction_{number}.nc")
        axes = tuple(run.mean.coordinates)
        with h5netcdf.File(path, "w") as file:
            file.dimensions = dict(zip(axes, run.mean.shape, strict=True))
            for axis, values in run.mean.coordinates.items():
                file.create_variable(axis, (axis,), data=values)
            for name, values in run.mean.fields.items():
                file.create_variable(name, axes, data=values).attrs["noise"] = reconstruction.noise[
                    name
                ]
                std_name = f"{name}_std"
                while std_name in run.std:
                    std_name += "_"
                file.create_variable(std_name, axes, data=run.std[name])


def _maps(panels: list[Axes], run: FittedRun, name: str, truth: Array | None) -> None:
    mean, readings = run.mean.fields[name], run.readings[name].thinned(MOST_DOTS)
    _map(panels[0], run, mean, f"{name}, fitted with the equation", "viridis")
    _map(panels[1], run, run.std[name], f"standard deviation of {name}", "magma_r", low=0)
    if truth is not None:
        _map(panels[2], run, np.abs(mean - truth), f"true error of {name}", "magma_r", low=0)
    across, up = (readings.places[axis] for axis in _shown_axes(run))
    for axes in panels:
        axes.plot(across, up, ".", color="black", markersize=1.2)


def _shown_axes(run: FittedRun) -> tuple[str, str]:
    time, first, *second = run.edges
    return first, second[0] if second else time


def _map(
    axes: Axes, run: FittedRun, values: Array, title: str, colours: str, low: float | None = None
) -> None:
    across, up = _shown_axes(run)
    t, x, y = (run.mean.coordinates[axis] for axis in ("t", across, up))
    if values.ndim == 3:
        values, title = values[len(t) // 2].T, f"{title}, t = {t[len(t) // 2]:.3g}"
    extent = (x[0], x[-1], y[0], y[-1])
    image = axes.imshow(values, colours, vmin=low, extent=extent, origin="lower", aspect="auto")
    axes.figure.colorbar(image, ax=axes)
    axes.set(title=title, xlabel=across, ylabel=up, xlim=extent[:2], ylim=extent[2:])


def _curve(axes: Axes, run: FittedRun, name: str) -> None:
    t, mean, band = run.mean.coordinates["t"], run.mean.fields[name], 2 * run.std[name]
    readings = run.readings[name].thinned(MOST_DOTS)
    axes.fill_between(t, mean - band, mean + band, alpha=0.35, linewidth=0, label="two std")
    axes.plot(t, mean, linewidth=1, label="fitted with the equation")
    axes.plot(
        readings.places["t"], readings.original, ".", color="black", markersize=3, label="readings"
    )
    axes.set(xlabel="t", ylabel=name)
    if name == next(iter(run.std)):
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)

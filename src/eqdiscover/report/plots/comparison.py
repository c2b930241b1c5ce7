"""The readings against the simulated model, the residuals, and the forecast with its band."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eqdiscover.arrays import Array
from eqdiscover.fit.comparison import Comparison, Series
from eqdiscover.report.plots.panels import panels

MOST_PANELS = 9
MOST_POINTS = 2000
READINGS = "0.45"


def draw(comparison: Comparison) -> dict[str, Figure]:
    every = [series for series in comparison.series if len(series.times)]
    if not every:
        return {}
    several_runs = len({series.run for series in every}) > 1
    figures = {
        "comparison": _figure(every, _fit, "readings (dots) and the model", several_runs),
        "residuals": _figure(every, _residuals, "readings minus the model", several_runs),
    }
    if held_out := [series for series in every if np.isfinite(series.forecast).any()]:
        heading = "forecast ± 2 std, from a fit to the earlier readings"
        figures["forecast"] = _figure(held_out, _forecast, heading, several_runs)
    return figures


def _figure(
    every: Sequence[Series], paint: Callable[[Axes, Series], None], heading: str, several_runs: bool
) -> Figure:
    shown = _chosen(every)
    if len(shown) < len(every):
        heading += f": {len(shown)} of {len(every)}, from the best fit to the worst"
    figure, all_axes = panels(len(shown), heading)
    for axes, series in zip(all_axes, shown, strict=True):
        paint(axes, series)
        title = series.name + f", run {series.run + 1}" * several_runs
        axes.set_title(title, fontsize="medium", parse_math=False)
        axes.set_xlabel("t", labelpad=1)
        axes.locator_params(nbins=5)
    return figure


def _chosen(every: Sequence[Series]) -> Sequence[Series]:
    """All that fit on a page, or else evenly spaced ranks of misfit, with the worst among them."""
    if len(every) <= MOST_PANELS:
        return every
    readings: dict[str, list[Array]] = {}
    for series in every:
        readings.setdefault(series.name, []).append(series.readings)
    spreads = {name: _spread(np.concatenate(parts)) for name, parts in readings.items()}
    ranked = sorted(every, key=lambda series: _error(series) / spreads[series.name])
    return [ranked[round(rank)] for rank in np.linspace(0, len(every) - 1, MOST_PANELS)]


def _spread(values: Array) -> float:
    finite = values[np.isfinite(values)]
    return float(finite.std() or 1.0) if finite.size else 1.0


def _error(series: Series) -> float:
    """The root mean square residual. A simulation that broke off is the worst of all."""
    residuals = (series.readings - series.simulated)[np.isfinite(series.readings)]
    error = math.sqrt(np.mean(residuals**2)) if residuals.size else 0.0
    return error if math.isfinite(error) else math.inf


def _fit(axes: Axes, series: Series) -> None:
    _dots(axes, series.times, series.readings)
    _line(axes, series.times, series.simulated, "C0")
    _keep_readings_in_view(axes, series.readings)


def _residuals(axes: Axes, series: Series) -> None:
    _dots(axes, series.times, series.readings - series.simulated)
    axes.axhline(0, color="C0", linewidth=1)


def _forecast(axes: Axes, series: Series) -> None:
    ahead = np.flatnonzero(np.isfinite(series.forecast))
    ahead = ahead[np.argsort(series.times[ahead])]
    times, centre = series.times[ahead], series.forecast[ahead]
    reach = 2 * series.forecast_std[ahead]
    _dots(axes, series.times, series.readings)
    if len(ahead) <= 3:
        axes.errorbar(times, centre, reach, fmt="_", color="C1", capsize=3)
    else:
        edges = np.arange(0, len(ahead), math.ceil(len(ahead) / MOST_POINTS))
        low, high = np.fmin.reduceat(centre - reach, edges), np.fmax.reduceat(centre + reach, edges)
        axes.fill_between(times[edges], low, high, color="C1", alpha=0.3, linewidth=0, zorder=2)
        _line(axes, times, centre, "C1")
    _keep_readings_in_view(axes, series.readings)


def _dots(axes: Axes, times: Array, values: Array) -> None:
    """A long record is thinned at random, since a regular stride would alias an oscillation."""
    kept = np.random.default_rng(0).permutation(len(times))[:MOST_POINTS]
    size = 7 if len(kept) <= 50 else 4 if len(kept) <= 500 else 2
    axes.plot(times[kept], values[kept], ".", color=READINGS, markersize=size, markeredgewidth=0)


def _line(axes: Axes, times: Array, values: Array, colour: str) -> None:
    order = np.argsort(times, kind="stable")
    axes.plot(times[order], values[order], color=colour, linewidth=1)


def _keep_readings_in_view(axes: Axes, readings: Array) -> None:
    """A simulation that runs away must not flatten the readings."""
    finite = readings[np.isfinite(readings)]
    if finite.size and (span := np.ptp(finite)):
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, finite.min() - span), min(high, finite.max() + span))

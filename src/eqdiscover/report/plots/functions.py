"""Each fitted function, with a band of two standard deviations."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from eqdiscover.report.plots.panels import panels
from eqdiscover.result import Curve


def draw(curves: Mapping[str, Curve] | None) -> dict[str, Figure]:
    if not curves:
        return {}
    figure, all_axes = panels(len(curves))
    for axes, (name, curve) in zip(all_axes, curves.items(), strict=True):
        low, high = curve.values - 2 * curve.std, curve.values + 2 * curve.std
        axes.fill_between(curve.at, low, high, alpha=0.25, linewidth=0)
        axes.plot(curve.at, curve.values)
        axes.set(xlabel=curve.argument, title=f"{name}({curve.argument}) ± 2 std")
    return {"functions": figure}

"""The merging vortices and the sensors, as in the first paper's Fig. 33."""

import numpy as np
from matplotlib.figure import Figure

from eqdiscover.papers.vortex_merger import Merger
from eqdiscover.report.plots.fields import field_rows


def draw(merger: Merger) -> dict[str, Figure]:
    side = np.array([0, 2 * np.pi])
    row = {"vorticity at t = 0": merger.first, f"t = {merger.duration:g}": merger.last}
    figure, panels = field_rows({"x": side, "y": side}, [row])
    for axes in panels:
        axes.plot(*merger.sensors.T, "k.", markersize=4, scalex=False, scaley=False)
    return {"vortex_merger": figure}

"""A figure of equal panels."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def panels(count: int, heading: str = "") -> tuple[Figure, list[Axes]]:
    """Margins are fixed in inches, since a layout engine would draw everything twice."""
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    panel_width, panel_height = (5.6, 3.2) if count == 1 else (3.3, 2.5)
    width, height = columns * (panel_width + 1.2), rows * (panel_height + 0.95)
    headroom = 0.35 if heading else 0.0
    height += headroom
    figure = Figure(figsize=(width, height))
    figure.subplots_adjust(
        left=0.85 / width,
        right=1 - 0.35 / width,
        bottom=0.55 / height,
        top=1 - (0.4 + headroom) / height,
        wspace=1.2 / panel_width,
        hspace=0.95 / panel_height,
    )
    if heading:
        figure.suptitle(heading, y=1 - 0.1 / height)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]

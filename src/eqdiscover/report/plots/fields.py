"""Fields side by side, with one colour scale for each row."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eqdiscover.arrays import Array

PANEL = 2.7
LEFT, GAP, RIGHT, BELOW, ABOVE = 0.75, 0.15, 1.0, 0.55, 0.35  # in inches


def field_rows(
    sides: Mapping[str, Array], rows: Sequence[Mapping[str, Array]], reach: float | None = None
) -> tuple[Figure, list[Axes]]:
    """Each row maps titles to values, with the horizontal axis first as in `sides`.

    Colours run from minus to plus `reach`, by default the largest value in the row's first panel.
    """
    (across, x), (up, y) = sides.items()
    row_height = BELOW + PANEL + ABOVE
    width = LEFT + len(rows[0]) * (PANEL + GAP) + RIGHT
    height = len(rows) * row_height
    figure, panels = Figure(figsize=(width, height)), []

    def add(column: int, row: int, wide: float) -> Axes:
        left, bottom = LEFT + column * (PANEL + GAP), height - (row + 1) * row_height + BELOW
        return figure.add_axes((left / width, bottom / height, wide / width, PANEL / height))

    for row, fields in enumerate(rows):
        limit = reach or float(np.nanmax(np.abs(next(iter(fields.values()))))) or 1.0
        for column, (title, values) in enumerate(fields.items()):
            axes = add(column, row, PANEL)
            edges = _edges(x, values.shape[0]), _edges(y, values.shape[1])
            image = axes.pcolorfast(*edges, values.T, cmap="coolwarm", vmin=-limit, vmax=limit)
            axes.set(title=title, xlabel=across, facecolor="0.5")
            if column:
                axes.set_yticks([])
            else:
                axes.set_ylabel(up)
            axes.locator_params("x", nbins=4, prune="both")
            panels.append(axes)
        figure.colorbar(image, cax=add(len(fields), row, 0.12))
    return figure, panels


def _edges(centres: Array, cells: int) -> Array:
    """A field may be finer than the axis that it is drawn on."""
    return np.interp(np.linspace(0, 1, cells + 1), np.linspace(0, 1, len(centres)), centres)

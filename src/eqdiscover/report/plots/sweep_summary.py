"""The error of each job of a sweep, over the swept keys."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from eqdiscover.report.record import Record

MARKERS = {"supported": "o", "approximate": "D", "ambiguous": "s", "poor_fit": "X"}
MEASURES = {
    "max_relative_error": "worst relative error of a coefficient",
    "test_error": "held-out error",
    "misfit": "misfit",
}
MOST_LABELS = 12


def figure(rows: Sequence[Record], swept: Sequence[str]) -> Figure:
    """One key runs along the axis, a numerical one if there is any; the others make the curves."""
    numerical = [key for key in swept if key != "seed" and _all_numbers(rows, key)]
    along = (numerical or list(swept) or ["number"])[-1 if numerical else 0]
    places = list(dict.fromkeys(str(row.get(along)) for row in rows))
    if numerical:
        places.sort(key=float)
    known = (key for key in MEASURES if any(row.get(key) is not None for row in rows))
    measure = next(known, "test_error")
    curves: dict[str, list[Record]] = {}
    for row in rows:
        label = ", ".join(f"{key}={row.get(key)}" for key in swept if key != along)
        curves.setdefault(label, []).append(row)

    result = Figure(figsize=(8.5, 4.2), layout="constrained")
    axes = result.add_subplot(yscale="log", xlim=(-0.5, len(places) - 0.5))
    for label, members in curves.items():
        members.sort(key=lambda row: places.index(str(row.get(along))))
        across = [places.index(str(row.get(along))) for row in members]
        errors = np.maximum(np.array([row.get(measure) for row in members], dtype=float), 1e-16)
        shown = _plain(label) if len(curves) <= MOST_LABELS else None
        (line,) = axes.plot(across, errors, "-" if numerical else ":", linewidth=1, label=shown)
        for place, error, row in zip(across, errors, members, strict=True):
            axes.plot(place, error, MARKERS.get(row["verdict"], "."), color=line.get_color())
    for verdict, marker in MARKERS.items():
        axes.plot([], [], marker, color="0.4", label=verdict)
    axes.set_xticks(range(len(places)), [_plain(place[-30:]) for place in places])
    if sum(map(len, places)) > 50:
        axes.tick_params(axis="x", labelrotation=90)
    failed = sum(row["verdict"] == "failed" for row in rows)
    axes.set(
        xlabel=along,
        ylabel=MEASURES[measure],
        title=f"{len(rows)} jobs" + f", of which {failed} failed" * bool(failed),
    )
    result.legend(loc="outside right upper", frameon=False, fontsize="small")
    return result


def _all_numbers(rows: Sequence[Record], key: str) -> bool:
    try:
        return bool([float(row[key]) for row in rows])
    except (KeyError, ValueError):
        return False


def _plain(label: str) -> str:
    return label.replace("$", r"\$")

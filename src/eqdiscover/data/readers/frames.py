"""Files that each hold one time step, joined into one run."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Points, Run
from eqdiscover.data.readers.base import Layout, ReadOptions, check_size
from eqdiscover.data.readers.coordinates import as_points, sorted_grid, sparse_as_points
from eqdiscover.data.readers.sources import lay_out
from eqdiscover.errors import UserError

FEWEST_FRAMES = 4


def lay_out_all(sources: Sequence[Any], options: ReadOptions, notes: list[str]) -> list[Layout]:
    """The sources as the time steps of one run if they are, and else as runs."""
    if joined := _joined(sources, options, notes):
        return [joined]
    layouts = [layout for source in sources for layout in lay_out(source, options, notes)]
    if _in_time(options) and any(a.moment is not None and _is_frame(a) for a in layouts):
        raise UserError(
            f"the coordinate 't' is constant. Give at least {FEWEST_FRAMES} time steps together, "
            "or check problem.time."
        )
    return layouts


def _in_time(options: ReadOptions) -> bool:
    return options.target == "auto" or any(re.search("_t+$", name) for name in options.asked)


def _is_frame(layout: Layout) -> bool:
    return len(layout.runs) == 1 and bool(layout.axes) and "t" not in layout.axes


def _joined(sources: Sequence[Any], options: ReadOptions, notes: list[str]) -> Layout | None:
    """One run, if the question is about time and every source is space at one moment."""
    if len(sources) < FEWEST_FRAMES or not _in_time(options) or options.time == "none":
        return None
    frames: list[Layout] = []
    remarks: list[str] = []
    for source in sources:
        try:
            frame, *others = lay_out(source, replace(options, step=None), remarks)
        except UserError:
            if frames:
                raise
            return None  # it may need `problem.step`, and else the plain reading will say why
        if others or not _is_frame(frame):
            return None
        frames.append(frame)
    runs, first = [frame.runs[0] for frame in frames], frames[0]
    if any(
        f.axes != first.axes or f.runs[0].fields.keys() != runs[0].fields.keys() for f in frames
    ):
        raise UserError("the time steps differ in their columns. Choose some with problem.fields.")
    on_one_grid = all(_same_grid(run, runs[0]) for run in runs)
    if not on_one_grid and any(frame.moment is None for frame in frames):
        return None
    check_size(sum(values.size for run in runs for values in run.fields.values()))
    times, origin = _times(sources, frames, options.step)
    notes += [*remarks, f"Each of the {len(frames)} sources is one time step, {origin}."]
    axes = {"t": "t", **first.axes}
    run = _stacked(runs, times, axes, notes) if on_one_grid else _scattered(runs, times)
    return Layout([run], axes, first.units, first.tied)


def _times(
    sources: Sequence[Any], frames: Sequence[Layout], step: float | None
) -> tuple[Array, str]:
    """The time of each frame, and where it comes from."""
    moments = np.array([frame.moment for frame in frames], dtype=float)
    if np.isfinite(moments).all() and np.ptp(moments) and not step:
        if len(set(moments)) < len(moments):
            raise UserError("two sources hold the same time. Give the time steps of one run.")
        return moments, "at the time that it holds"
    numbers = _numbers_in_names(sources)
    origin = "in the order given" if numbers is None else "timed by the number in its name"
    times = np.arange(len(frames), dtype=float) if numbers is None else numbers
    if step:
        times = step * (times - times.min()) / np.diff(np.sort(times)).min()
    return times, origin if step else f"{origin}; problem.step sets the time between them"


def _numbers_in_names(sources: Sequence[Any]) -> Array | None:
    """The number that tells the files apart. The shell's order would put 10 before 2."""
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        return None
    names = [str(Path(source).with_suffix("")) for source in sources]
    found = [list(map(float, re.findall(r"\d+(?:\.\d+)?", name))) for name in names]
    varying = [column for column in zip(*found, strict=False) if len(set(column)) > 1]
    if len(varying) > 1 or any(len(set(column)) < len(names) for column in varying):
        raise UserError(
            "the files hold no time, and no one number in their names orders them. "
            "Give the time steps of one run, named as u_001.csv is, or save a time in each."
        )
    return np.array(varying[0]) if varying else None


def _same_grid(run: Run, first: Run) -> bool:
    pairs = zip(run.coordinates.values(), first.coordinates.values(), strict=True)
    return (
        isinstance(run, Grid) and isinstance(first, Grid) and all(np.array_equal(*p) for p in pairs)
    )


def _stacked(runs: Sequence[Run], times: Array, names: dict[str, str], notes: list[str]) -> Run:
    fields = {name: np.stack([run.fields[name] for run in runs]) for name in runs[0].fields}
    return sparse_as_points(sorted_grid({"t": times, **runs[0].coordinates}, fields, names, notes))


def _scattered(runs: Sequence[Run], times: Array) -> Points:
    parts = list(map(as_points, runs))
    places = {n: np.concatenate([p.coordinates[n] for p in parts]) for n in parts[0].coordinates}
    fields = {n: np.concatenate([p.fields[n] for p in parts]) for n in parts[0].fields}
    return Points({"t": np.repeat(times, [p.shape[0] for p in parts]), **places}, fields)

"""Readings that say nothing of the field, since the sensor was clipped or the place is frozen."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.noise.estimation import rounding_step, white_variance
from eqdiscover.noise.roughness import some_lines
from eqdiscover.stopwatch import importing

FEWEST_CLIPPED = 5
MOST_CLIPPED = 0.75  # more readings at the extremes, or repeated, are a switch's or a held input's
NEARBY = 0.002  # of the range
SAMPLED_FRAMES = 32
QUIET = 3.0  # times the noise's variance, the most by which a frozen place varies
LEAST_KINK = 0.02  # of the mean variance in time


def without_saturated(observations: Observations) -> tuple[Observations, tuple[str, ...]]:
    """The runs with such readings missing, and notes on them. Inputs stay as they are."""
    if not observations.gridded or observations.variables.axes[0] != "t":
        return observations, ()
    runs, counts = [], Counter[str]()
    for run in observations.runs:
        fields = dict(run.fields)
        for name in observations.evolving:
            values = fields[name]
            if np.any(places := frozen(values, run.coordinates["t"])):
                what = f"places where {name} never changes, while it does beside them,"
                counts[what] += int(places.sum())
                values = np.where(places, np.nan, values)
            for limit in clipping_limits(values):
                counts[f"readings of {name} that are clipped at {limit:.6g}"] += int(
                    np.sum(values == limit)
                )
                values = np.where(values == limit, np.nan, values)
            fields[name] = values
        runs.append(Grid(run.coordinates, fields))
    notes = tuple(f"{count} {what} were left out." for what, count in counts.items())
    return replace(observations, runs=tuple(runs)), notes


def clipping_limits(values: Array) -> list[float]:
    """The extremes at which readings pile up, and which they run into instead of settling there.

    Zero is never one: many quantities truly stop there. Nor do fixed edges count, or a
    clean series that starts at rest.
    """
    inner = values[(slice(1, -1),) * values.ndim]
    if not inner.size or (values.ndim == 1 and np.mean(np.diff(values) == 0) > MOST_CLIPPED):
        return []
    extremes = np.fmin.reduce(inner, axis=None), np.fmax.reduce(inner, axis=None)
    limits, nearby = [], NEARBY * (extremes[1] - extremes[0])
    ties = [inner == limit for limit in extremes]
    if sum(map(np.count_nonzero, ties)) > MOST_CLIPPED * inner.size:
        return []
    for limit, at in zip(extremes, ties, strict=True):
        if not limit or np.count_nonzero(at) < FEWEST_CLIPPED:
            continue
        resolution = 1.5 * rounding_step(values)
        distances = np.abs(inner - limit)
        entered = values.ndim > 1 or (at[1:] & ~at[:-1]).any()
        if not entered:  # at rest, a noisy sensor would not repeat itself exactly
            later = np.where(at, np.nan, inner)[:, None]
            entered = white_variance(later, np.arange(len(at))) > max(resolution, nearby / 2) ** 2
        beside = np.count_nonzero(distances[~at] < max(nearby, resolution))
        piled = entered and np.count_nonzero(at) > 3 * beside
        if piled and _last_step(distances) > max(resolution, nearby / 10):
            limits.append(float(limit))
    return limits


def _last_step(distances: Array) -> float:
    """The median distance from the limit next to a reading at it, along the steepest axis."""
    medians = []
    for axis in range(distances.ndim):
        lines = np.moveaxis(distances, axis, 0)
        steps = (lines[1:] + lines[:-1])[(lines[1:] == 0) != (lines[:-1] == 0)]
        medians.append(np.nanmedian(np.append(steps, 0)))
    return float(max(medians))


def frozen(values: Array, times: Array) -> Array:
    """The places in space that vary only by noise, in regions whose rim is a kink or a step.

    A field that merely dies away, or has a node, is smooth there.
    """
    if values.ndim == 1 or min(values.shape) < 4:
        return np.zeros(values.shape[1:], dtype=bool)
    frames = values[:: math.ceil(len(values) / SAMPLED_FRAMES)]
    activity = frames.var(axis=0)
    noise = white_variance(some_lines(values, 0, 4000), times)
    quiet, rim = activity <= QUIET * noise, np.zeros(activity.shape, dtype=bool)
    if not quiet.any():
        return rim
    # Second differences of white noise have six times its variance.
    least = LEAST_KINK * np.nanmean(activity) + 10 * 6 * noise
    for axis in range(activity.ndim):
        kinks = np.diff(frames, 2, axis + 1).var(axis=0) > least
        np.moveaxis(rim, axis, 0)[1:-1] |= np.moveaxis(kinks, axis, 0)
    if not (rim := rim & quiet).any():
        return rim
    with importing():
        from scipy import ndimage

    return ndimage.binary_propagation(rim, mask=quiet)

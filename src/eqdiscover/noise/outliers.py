"""Finding spikes: single values that neither the noise nor a steep signal accounts for."""

import math

import numpy as np

from eqdiscover.arrays import Array, along_axis
from eqdiscover.noise.estimation import grouped_by_height, robust_spread, typical
from eqdiscover.noise.roughness import (
    ORDER,
    fitting_order,
    high_pass,
    some_lines,
)

SMALLEST_SPIKE = 0.02  # of the field's spread
AGREEMENT = 0.75


def find_spikes(
    values: Array, coordinates: tuple[Array, ...], axis: int, bridged: Array, smallest: float
) -> tuple[Array, ...]:
    """The indices of further spikes in a finite field, sought along `axis` away from its ends.

    A spike stands out from interpolation by as much at high order as at low, whereas a smooth peak
    stands out far less. It does so along every axis and alike on both sides, whereas a front does
    not. The tests are waived along an axis where a `bridged` neighbour has leant towards the spike.
    """
    points, lines = coordinates[axis], some_lines(values, axis)
    half = fitting_order(len(points)) // 2
    if half < ORDER // 2:
        return (np.zeros(0, dtype=int),) * values.ndim
    heights, groups = grouped_by_height(lines, points, lines)
    scales = np.array([robust_spread(group) for group in groups])
    deviations = 1 + math.sqrt(
        2 * math.log(max(values.size, 25_000))
    )  # beyond the largest by chance
    limits = np.maximum(
        deviations * scales, SMALLEST_SPIKE * np.subtract(*np.percentile(lines, [99, 1])) / 5
    )
    limits = np.maximum(limits, smallest)
    rough = along_axis(high_pass(points, ORDER), values, axis)
    np.abs(rough, out=rough)
    np.moveaxis(rough, axis, 0)[np.moveaxis(bridged, axis, 0)[half:-half]] = 0
    inner = np.nonzero(rough > limits.min())
    size = rough[inner]
    at = tuple(index + half * (other == axis) for other, index in enumerate(inner))
    spiky = size > np.interp(typical(_windows(values, at, axis, half)), heights, limits)
    spiky &= size >= _windows(rough, inner, axis, 2).max(axis=1)
    at = tuple(index[spiky] for index in at)
    jump = _jumps(values, at, axis, points, ORDER)
    failed = np.zeros((values.ndim, len(jump)), dtype=bool)
    failed[axis] = np.abs(jump) < AGREEMENT * np.abs(_jumps(values, at, axis, points, ORDER // 2))
    skew = _windows(values, at, axis, 2) @ [
        -1,
        2,
        0,
        -2,
        1,
    ]  # twice the jump at a step, 0 at a spike
    failed[axis] |= np.abs(skew) > np.abs(jump)
    for other in set(range(values.ndim)) - {axis}:
        if len(coordinates[other]) > 2 * ORDER:
            failed[other] = _largest_jump(values, at, other, coordinates[other]) < np.abs(jump) / 3
    waived = [_windows(bridged, at, other, 2).any(axis=1) for other in range(values.ndim)]
    spiky = (~failed | waived).all(axis=0) & ~(failed.all(axis=0) & (values.ndim > 1))
    return tuple(index[spiky] for index in at)


def _windows(values: Array, at: tuple[Array, ...], axis: int, half: int) -> Array:
    """The values around each index along one axis, with the end values repeated."""
    index = [positions[:, None] for positions in at]
    index[axis] = np.clip(index[axis] + np.arange(-half, half + 1), 0, values.shape[axis] - 1)
    return values[tuple(index)]


def _largest_jump(values: Array, at: tuple[Array, ...], axis: int, points: Array) -> Array:
    """At each index or beside it: two spikes side by side hide each other, but not their flanks."""
    places = (np.clip(at[axis] + shift, 0, len(points) - 1) for shift in (-1, 0, 1))
    shifted = ((*at[:axis], place, *at[axis + 1 :]) for place in places)
    return np.max([np.abs(_jumps(values, index, axis, points, ORDER)) for index in shifted], axis=0)


def _jumps(values: Array, at: tuple[Array, ...], axis: int, points: Array, order: int) -> Array:
    """Each value less its interpolation from neighbours; NaN too near the ends."""
    half = order // 2
    weights = high_pass(points, order).data.reshape(-1, order + 1)
    weights = np.pad(
        weights / weights[:, half, None], ((half, half), (0, 0)), constant_values=np.nan
    )
    return np.einsum("ij,ij->i", weights[at[axis]], _windows(values, at, axis, half))

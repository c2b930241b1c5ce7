"""Finding spikes: single values that neither the noise nor a steep signal accounts for."""

import numpy as np

from eqdiscover.arrays import Array, along_axis
from eqdiscover.features.grid.noise import grouped_by_height, typical
from eqdiscover.features.grid.roughness import (
    ORDER,
    fitting_order,
    high_pass,
    some_lines,
)

DEVIATIONS = 5.5
SMALLEST_SPIKE = 0.02  # of the field's spread
AGREEMENT = 0.6


def find_spikes(values: Array, coordinates: tuple[Array, ...], axis: int) -> tuple[Array, ...]:
    """The indices of spikes in a finite field, looked for along `axis` away from its ends.

    A spike stands out from interpolation by as much at high order as at low, whereas a smooth peak
    stands out far less. It does so along every axis, whereas a front does not.
    """
    points, lines = coordinates[axis], some_lines(values, axis)
    half = fitting_order(len(points)) // 2
    if half < ORDER // 2:
        return (np.zeros(0, dtype=int),) * values.ndim
    heights, groups = grouped_by_height(lines, points)
    scales = np.array([np.quantile(np.abs(group), 0.7) for group in groups]) / 1.036
    limits = np.maximum(
        DEVIATIONS * scales, SMALLEST_SPIKE * np.subtract(*np.percentile(lines, [99, 1])) / 5
    )
    rough = along_axis(high_pass(points, ORDER), values, axis)
    np.abs(rough, out=rough)
    inner = np.nonzero(rough > limits.min())
    size = rough[inner]
    at = tuple(index + half * (other == axis) for other, index in enumerate(inner))
    spiky = size > np.interp(typical(_windows(values, at, axis, half)), heights, limits)
    spiky &= size >= _windows(rough, inner, axis, 2).max(axis=1)
    at = tuple(index[spiky] for index in at)
    jump = _jumps(values, at, axis, points, ORDER)
    spiky = np.abs(jump) > AGREEMENT * np.abs(_jumps(values, at, axis, points, ORDER // 2))
    for other in set(range(values.ndim)) - {axis}:
        if len(coordinates[other]) > 2 * ORDER:
            spiky &= ~(_jumps(values, at, other, coordinates[other], ORDER) / jump < AGREEMENT / 2)
    return tuple(index[spiky] for index in at)


def _windows(values: Array, at: tuple[Array, ...], axis: int, half: int) -> Array:
    """The values around each index along one axis, with the end values repeated."""
    index = [positions[:, None] for positions in at]
    index[axis] = np.clip(index[axis] + np.arange(-half, half + 1), 0, values.shape[axis] - 1)
    return values[tuple(index)]


def _jumps(values: Array, at: tuple[Array, ...], axis: int, points: Array, order: int) -> Array:
    """Each value less its interpolation from neighbours; NaN too near the ends."""
    half = order // 2
    weights = high_pass(points, order).data.reshape(-1, order + 1)
    weights = np.pad(
        weights / weights[:, half, None], ((half, half), (0, 0)), constant_values=np.nan
    )
    return np.einsum("ij,ij->i", weights[at[axis]], _windows(values, at, axis, half))

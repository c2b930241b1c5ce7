"""Values and derivatives between samples, from local polynomials and from Fourier series."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.numerics.stencils import stencil_weights

TIME_NODES = 6


def fourier_resample(values: Array, shape: tuple[int, ...]) -> Array:
    """Periodic values on another number of points along each of the last axes."""
    for axis, wanted in zip(range(-len(shape), 0), shape, strict=True):
        size = values.shape[axis]
        if wanted == size:
            continue
        modes = np.fft.rfft(values, axis=axis, norm="forward")
        smaller = min(size, wanted)
        if smaller % 2 == 0:  # the last mode is counted once on the small grid, twice on the large
            np.moveaxis(modes, axis, 0)[smaller // 2] *= 0.5 if wanted > size else 2.0
        values = np.fft.irfft(modes, wanted, axis=axis, norm="forward")
    return values


@dataclass(frozen=True)
class Drive:
    """Fields that are known throughout a simulation, each of shape (times, *space)."""

    times: Array
    fields: Mapping[str, Array]


class Signal:
    """Samples along the first axis, as a smooth function of time."""

    def __init__(self, times: Array, values: Array) -> None:
        self.times, self.values = times, values
        self.width = min(TIME_NODES, len(times))
        self.orders = np.arange(self.width)
        self.factorials = np.array([math.factorial(order) for order in self.orders])
        starts = np.arange(len(times)) + 1 - self.width // 2
        self.firsts = np.clip(starts, 0, len(times) - self.width)
        offsets = times[self.firsts[:, None] + self.orders] - times[:, None]
        self.weights = stencil_weights(offsets, self.width - 1).swapaxes(0, 1)

    def __call__(self, time: float, order: int = 0) -> Array:
        """The value or a derivative, from the Taylor series at the last sample before `time`."""
        index = max(int(self.times.searchsorted(time, side="right")) - 1, 0)
        count = max(self.width - order, 0)
        powers = (time - self.times[index]) ** self.orders[:count] / self.factorials[:count]
        near = self.values[self.firsts[index] : self.firsts[index] + self.width]
        flat = powers @ self.weights[index, order:] @ near.reshape(self.width, -1)
        return flat.reshape(near.shape[1:])

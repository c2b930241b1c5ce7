"""The noise in a gridded field, estimated from differences that a smooth signal cannot survive."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eqdiscover.arrays import Array


@dataclass(frozen=True)
class Noise:
    """Noise of variance `constant + proportional * u**2`, and `level**2` on average.

    `correlations` holds, per axis, the correlation at lags 0, 1, 2, ...; white noise has lag 0 only.
    """

    level: float
    constant: float
    proportional: float
    correlations: tuple[Array, ...]


def estimate_noise(values: Array, coordinates: Sequence[Array]) -> Noise:
    levels = []
    for axis, size in enumerate(values.shape):
        order = min(12, size // 2)
        levels.append(
            np.sqrt(np.nanmean(np.diff(values, order, axis) ** 2) / math.comb(2 * order, order))
        )
    level = float(min(levels))
    return Noise(level, level**2, 0.0, (np.ones(1),) * values.ndim)

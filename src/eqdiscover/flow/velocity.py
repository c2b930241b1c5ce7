"""Finding, among a grid's fields, the components of a velocity that has no divergence."""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from eqdiscover import policy
from eqdiscover.arrays import Array, along_axes
from eqdiscover.data.observations import Observations, Run

FRAME_PAIRS = 4
SAMPLED_POINTS = 20_000  # of a frame
WINDOW = 9  # points along each axis that an average spans
MOST_FIELDS = 8


class Velocity(NamedTuple):
    """The fields that are its components, in the order of the axes of space.

    Beyond the noise, its divergence is under `divergence` times the size of the parts of that sum.
    """

    components: tuple[str, ...]
    divergence: float


def find_velocity(observations: Observations) -> Velocity | None:
    """Names are not trusted: every choice of fields is tried, on a few frames of each run."""
    variables, fields = observations.variables, observations.evolving
    dimensions = len(variables.space)
    if not (observations.gridded and "t" in variables.axes):
        return None
    if not 2 <= dimensions <= len(fields) <= MOST_FIELDS:
        return None
    runs = [run for run in observations.runs if min(run.shape[1:]) > WINDOW and run.shape[0] > 1]
    if not runs:
        return None
    slopes = np.concatenate([_averaged_slopes(run, fields) for run in runs], axis=-1)
    shares = {
        tuple(fields[index] for index in chosen): _share(slopes[chosen, range(dimensions)])
        for chosen in permutations(range(len(fields)), dimensions)
    }
    best = min(shares, key=shares.__getitem__)
    return Velocity(best, shares[best]) if shares[best] < policy.INCOMPRESSIBLE else None


def _averaged_slopes(run: Run, fields: Sequence[str]) -> Array:
    """Local averages in pairs of successive frames, of shape (fields, axes, 2, averages)."""
    _, *axes = run.coordinates.values()
    side = int(SAMPLED_POINTS ** (1 / len(axes)))
    box = [slice(max((len(x) - side) // 2, 0), (len(x) + side) // 2) for x in axes]
    axes = [x[part] for x, part in zip(axes, box, strict=True)]
    firsts = np.unique(np.linspace(0, run.shape[0] - 2, FRAME_PAIRS).astype(int))
    frames = np.array([run.fields[name][:, *box][[firsts, firsts + 1], ...] for name in fields])
    slopes = np.stack([np.gradient(frames, x, axis=3 + i) for i, x in enumerate(axes)], axis=1)
    slopes = np.where(np.isfinite(slopes).all(axis=(0, 1)), slopes, 0.0)
    averages = along_axes([None] * 4 + [_windows(len(x)) for x in axes], slopes)
    return averages.reshape(*averages.shape[:3], -1)


def _windows(size: int) -> Array:
    """Hann windows that overlap by half, and leave out the ends with their one-sided slopes."""
    half = (WINDOW + 1) // 2
    offsets = np.arange(size) - np.arange(half, size - half + 1, half)[:, None]
    return np.where(np.abs(offsets) < half, np.cos(np.pi * offsets / (2 * half)) ** 2, 0.0)


def _share(parts: Array) -> float:
    """An upper bound on the sum of the parts, of shape (axes, 2, averages), over their size.

    Products between successive frames keep the signal, and average the noise out.
    """
    size, products = float(np.sum(parts[:, 0] * parts[:, 1])), parts.sum(axis=0).prod(axis=0)
    bound = abs(products.sum()) + 2 * np.linalg.norm(products)
    return math.sqrt(bound / size) if size > 0 else math.inf

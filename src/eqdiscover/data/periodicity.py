"""Whether evenly spaced data is periodic, judged by how smoothly its two ends join."""

import math
from collections.abc import Sequence

import numpy as np

from eqdiscover.arrays import Array

ORDER = 3
LEAST_POINTS = 8
WIDENING = 3.0
SEAM_RATIO = 3.0
SEAM_FLOOR = 1e-4  # of the spread: a smaller step at the seam does no harm


def period(fields: Sequence[Array]) -> int:
    """The points in one period: all, one less if the end repeats the start, or 0 if there is none.

    Each field is a matrix whose columns are lines along the axis.
    """
    size = len(fields[0])
    if size < LEAST_POINTS:
        return 0
    roughness = {n: max(_seam_roughness(lines[:n]) for lines in fields) for n in (size, size - 1)}
    count = min(roughness, key=roughness.__getitem__)
    return count if roughness[count] <= 1 else 0


def gains(wavenumbers: Array, width: float) -> Array:
    """The response of a penalty on third differences, which halves 1 / `width` radians per cell."""
    return 1 / (1 + (2 * width * np.sin(wavenumbers / 2)) ** (2 * ORDER))


def low_pass(lines: Array, width: float) -> Array:
    """Periodic columns, smoothed."""
    response = gains(2 * np.pi * np.fft.rfftfreq(len(lines)), width)
    return np.fft.irfft(np.fft.rfft(lines, axis=0) * response[:, None], len(lines), axis=0)


def _seam_roughness(lines: Array) -> float:
    """As a multiple of what periodic data allows.

    A wide filter shows a kink best, so it widens for as long as it takes out little but noise.
    """
    floor = (SEAM_FLOOR * lines.std()) ** 2 + np.finfo(float).tiny
    distance = np.minimum(np.arange(len(lines)), np.arange(len(lines))[::-1])
    worst, quiet = 0.0, None
    for width in 0.5 * 2.0 ** np.arange(max(math.log2(len(lines) / 12), 1)):
        reach = math.ceil(width)
        residuals = lines - low_pass(lines, width)
        roughness = np.mean(residuals**2, axis=1)
        near = (distance >= min(4 * reach, distance.max())) & (distance < 8 * reach + 8)
        beside = roughness[near].mean() + floor
        quiet = quiet or beside
        if beside > WIDENING * quiet:
            break
        worst = max(worst, roughness[distance < reach].mean() / (SEAM_RATIO * beside))
    return float(worst)

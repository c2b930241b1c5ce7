"""Data rounded to coarse steps, such as integers, whose error is not independent between points."""

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.stopwatch import importing

SAMPLED_VALUES = 20_000
SYSTEMATIC_SHARE = 0.5
DITHERED = 0.5  # noise of this many steps makes the rounding error independent


def rounding_step(values: Array) -> float:
    """The step to which the values are rounded, or 0 if it is too fine to show."""
    sample = values.flat[:: max(1, values.size // SAMPLED_VALUES)]
    distinct = np.unique(sample[np.isfinite(sample)])
    if not 2 < len(distinct) < len(sample) / 2:
        return 0.0
    gaps = np.diff(distinct)
    step = float(np.median(gaps))
    regular = np.abs(gaps / step - np.round(gaps / step)) < 0.01
    return step if regular.mean() > 0.8 else 0.0


def rounding_error(values: Array, step: float) -> Array:
    """A likeness of the rounding error: the field smoothed, and rounded again to shifted steps.

    Only a share of it counts as systematic. The rest averages out, and is counted as noise.
    """
    with importing():
        from scipy import ndimage

    smooth = ndimage.gaussian_filter(values - values.min(), 2.0) / step + 1 / 3
    return SYSTEMATIC_SHARE * step * (np.round(smooth) - smooth)

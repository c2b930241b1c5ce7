"""Data rounded to coarse steps, such as integers, whose error is not independent between points."""

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.stopwatch import importing

SAMPLED_VALUES = 20_000
DITHERED = 0.5  # noise of this many steps makes the rounding error independent


def rounding_error(values: Array, level: float) -> Array | None:
    """A likeness of the rounding error, if the values are rounded more coarsely than their noise.

    It comes from smoothing the field and rounding it again, to shifted steps.
    """
    sample = values.ravel()[:: max(1, values.size // SAMPLED_VALUES)]
    distinct = np.unique(sample[np.isfinite(sample)])
    if not 2 < len(distinct) < len(sample) / 2:
        return None
    gaps = np.diff(distinct)
    step = float(np.median(gaps))
    if level > DITHERED * step or np.mean(np.abs(gaps / step - np.round(gaps / step)) > 0.01) > 0.2:
        return None
    with importing():
        from scipy import ndimage

    smooth = ndimage.gaussian_filter(np.nan_to_num(values - distinct[0]), 2.0) / step + 1 / 3
    return step * (np.round(smooth) - smooth)

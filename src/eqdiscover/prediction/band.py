"""The standard deviation of a prediction, worked out when it is first read."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from xarray.backends import BackendArray
from xarray.core import indexing

from eqdiscover.arrays import Array


class Band:
    """The root sum of squares of the changes that the `variants` make to the `central` fields.

    Each variant moves the constants by one `std` along a principal axis of their covariance, so
    this is the delta method by finite differences. It costs one simulation per variant.
    """

    def __init__(
        self, central: Mapping[str, Array], variants: Sequence[Callable[[], Mapping[str, Array]]]
    ) -> None:
        self.central = {name: values.copy() for name, values in central.items()}
        self.variants = variants

    @cached_property
    def stds(self) -> dict[str, Array]:
        stds = {name: np.zeros_like(values) for name, values in self.central.items()}
        for variant in self.variants:
            moved = variant()
            for name, std in stds.items():
                np.hypot(std, moved[name] - self.central[name], out=std)
        return stds

    def lazy(self, name: str) -> Any:
        """One field's `std`, which xarray treats like a variable in a file not yet read."""
        unread: Any = indexing.LazilyIndexedArray(_Unread(self, name))
        return indexing.MemoryCachedArray(indexing.CopyOnWriteArray(unread))


class _Unread(BackendArray):
    def __init__(self, band: Band, name: str) -> None:
        self.band, self.name = band, name
        self.shape, self.dtype = band.central[name].shape, np.dtype(float)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        read = self.band.stds[self.name].__getitem__
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, read
        )

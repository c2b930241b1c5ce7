"""A linearised problem, which forecasts the fit of any set of terms without making it."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.features.regression import triangular
from eqdiscover.fit.space import Columns, merged
from eqdiscover.model.model import Column
from eqdiscover.numerics.least_squares import unit_columns
from eqdiscover.numerics.subsets import DEPENDENT, SubsetSearch


class Screen:
    """Least squares on a matrix with one column per term and the target last, in chi-squared.

    Each equation has `counts` independent rows, of which the best model would leave `noise`.
    """

    def __init__(
        self, columns: Sequence[Column], matrix: Array, counts: Sequence[float], noise: Array
    ) -> None:
        self.columns, self.counts, self.noise = tuple(columns), counts, noise
        self._places = {column: place for place, column in enumerate(columns)}
        self._matrix, self._norms = unit_columns(matrix)

    @classmethod
    def from_gram(cls, columns: Sequence[Column], gram: Array, counts: Array) -> "Screen":
        norms = np.sqrt(np.diag(gram).clip(0))
        scales = np.where(norms > 0, norms, 1.0)
        values, vectors = np.linalg.eigh(gram / np.outer(scales, scales))
        root = np.sqrt(values.clip(1e-15))[:, None] * vectors.T * norms
        return cls(columns, root, counts.tolist(), counts)

    @property
    def total(self) -> float:
        """The misfit with no terms."""
        return float(self._norms[-1] ** 2 * self._matrix[:, -1].any())

    def usable(self, column: Column) -> bool:
        """Whether the term is defined everywhere, and somewhere not zero."""
        return bool(self._matrix[:, self._places[column]].any())

    def misfit(self, columns: Sequence[Column]) -> float:
        left = self._matrix[:, -1] - self.vectors(columns) @ self._shares(columns)
        return float(left @ left) * self.total

    def coefficients(self, columns: Sequence[Column]) -> Array:
        return self._shares(columns) * self._norms[-1] / self._norms[self.places(columns)]

    def places(self, columns: Iterable[Column]) -> list[int]:
        return [self._places[column] for column in columns]

    def vectors(self, columns: Iterable[Column]) -> Array:
        return self._matrix[:, self.places(columns)]

    def given(self, held: Sequence[Column], equation: int) -> "Screen":
        """The problem for the terms of one equation, with those in `held` always fitted too."""
        own = [column for column in self.columns if column.equation == equation]
        if not held and len(own) == len(self.columns):
            return self
        places = [*self.places(own), -1]
        basis, factor = np.linalg.qr(self.vectors(held))
        basis = basis[:, np.abs(factor.diagonal()) > DEPENDENT]
        left = self._matrix[:, places] - basis @ (basis.T @ self._matrix[:, places])
        left[:, np.einsum("ij,ij->j", left, left) < DEPENDENT**2] = 0
        return Screen(own, left * self._norms[places], self.counts, self.noise)

    def subsets(self, pool: Sequence[Column]) -> "Subsets":
        matrix = self._matrix[:, [*self.places(pool), -1]]
        tall = len(matrix) > matrix.shape[1]
        return Subsets(pool, triangular(matrix) if tall else matrix, self.total)

    def _shares(self, columns: Sequence[Column]) -> Array:
        return np.linalg.lstsq(self.vectors(columns), self._matrix[:, -1], rcond=1e-13)[0]


class Subsets:
    """The subset search over some of a screen's terms."""

    def __init__(self, pool: Sequence[Column], matrix: Array, total: float) -> None:
        self._pool, self._total = merged(pool), total or 1.0
        self._search = SubsetSearch(matrix, range(len(pool)))

    @cached_property
    def least(self) -> float:
        """The misfit with all terms at once."""
        return self._total * self._search.misfit(tuple(range(len(self._pool))))

    def best(
        self, starts: Iterable[Columns], largest: int, count: int, negligible: float = -np.inf
    ) -> list[dict[Columns, float]]:
        """For each size, the `count` best sets with their misfits.

        Sizes end at `largest`, or where all further terms would gain under `negligible`.
        """
        search, places = self._search, {column: i for i, column in enumerate(self._pool)}
        usable = (s for s in starts if len(s) <= largest and all(c in places for c in s))
        search.add(tuple(sorted(places[column] for column in start)) for start in usable)
        search.eliminate(largest)
        return [
            {
                tuple(self._pool[index] for index in subset): self._total * search.misfit(subset)
                for subset in search.best(size, count)
            }
            for size in range(search.explore(largest, negligible / self._total) + 1)
        ]

"""A linearised problem, which forecasts the fit of any set of terms without making it."""

from collections.abc import Iterable, Sequence

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.features.regression import triangular
from eqdiscover.fit.space import Columns, merged
from eqdiscover.model.model import Column
from eqdiscover.numerics.least_squares import unit_columns
from eqdiscover.numerics.subsets import DEPENDENT, SubsetSearch

NEARLY_DEPENDENT = 1e-14  # what a Gram matrix of unit columns can still show
LONGEST_STEP = 0.5  # the change that a step in its constants may make in a term, over its size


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
        self._lengths = self._norms  # before any terms were projected out
        self.origins: dict[Column, Column] = {}  # of terms whose constants have been moved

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

    @property
    def target(self) -> Array:
        return self._matrix[:, -1]

    def usable(self, column: Column) -> bool:
        """Whether the term is defined everywhere, and somewhere not zero."""
        return bool(self._matrix[:, self._places[column]].any())

    def misfit(self, columns: Sequence[Column]) -> float:
        left = self._matrix[:, -1] - self.vectors(columns) @ self._shares(columns)
        return float(left @ left) * self.total

    def coefficients(self, columns: Sequence[Column]) -> Array:
        return self._shares(columns) * self._norms[-1] / self._norms[self.places(columns)]

    def places(self, columns: Iterable[Column]) -> list[int]:
        return [self._places[self.origins.get(column, column)] for column in columns]

    def vectors(self, columns: Iterable[Column]) -> Array:
        return self._matrix[:, self.places(columns)]

    def given(self, held: Sequence[Column], equation: int) -> "Screen":
        """The problem for the terms of one equation, with those in `held` always fitted too."""
        own = [column for column in self.columns if column.equation == equation]
        if not held and len(own) == len(self.columns):
            return self
        places = [*self.places(own), -1]
        basis = _basis(self.vectors(held))
        left = self._matrix[:, places] - basis @ (basis.T @ self._matrix[:, places])
        left[:, np.einsum("ij,ij->j", left, left) < DEPENDENT**2] = 0
        part = Screen(own, left * self._norms[places], self.counts, self.noise)
        part.origins, part._lengths = self.origins, self._lengths[places]
        return part

    def with_one_of(
        self, families: Sequence[Column], bases: Sequence[Columns], count: int
    ) -> dict[Columns, float]:
        """For each base, the `count` best sets that one term with constants adds to it.

        The constants take one Gauss-Newton step, along the term's slopes, wherever that is short.
        """
        width = 1 + max(len(column.constants) for column in families)
        places = np.full((len(families), width), -1)
        for row, column in zip(places, families, strict=True):
            row[: 1 + len(column.constants)] = self.places([column, *column.slopes])
        groups = self._matrix.T[places] * (places >= 0)[..., None]
        whole = groups @ groups.swapaxes(1, 2)
        span = _basis(self._matrix[:, [*self.places(merged(*bases)), -1]])
        seen, target = groups @ span, span.T @ self._matrix[:, -1]
        found = {}
        for base in bases:
            basis = _basis(span.T @ self.vectors(base))
            left, within = target - basis @ (basis.T @ target), seen @ basis
            gram = whole - within @ within.swapaxes(1, 2) + NEARLY_DEPENDENT * np.eye(width)
            moments = seen @ left
            shares = np.linalg.solve(gram, moments[..., None])[..., 0]
            sizes = np.abs(shares) * (self._lengths / self._norms)[places]
            short = sizes[:, 1:].sum(axis=1) < LONGEST_STEP * sizes[:, 0]
            alone = moments[:, 0] ** 2 / gram[:, 0, 0]
            gains = np.where(short, np.einsum("ij,ij->i", shares, moments), alone)
            for index in np.argsort(-gains)[:count]:
                column, scaled = families[index], shares[index] / self._norms[places[index]]
                steps = scaled[1:] / scaled[0] if short[index] else 0 * scaled[1:]
                moved = np.add(column.constants, steps[: len(column.constants)]).tolist()
                self.origins[column := column._replace(constants=tuple(moved))] = families[index]
                found[*base, column] = max(float(left @ left - gains[index]), 0.0) * self.total
        return found

    def subsets(self, pool: Sequence[Column]) -> "Subsets":
        matrix = self._matrix[:, [*self.places(pool), -1]]
        tall = len(matrix) > matrix.shape[1]
        return Subsets(pool, triangular(matrix) if tall else matrix, self.total)

    def _shares(self, columns: Sequence[Column]) -> Array:
        return np.linalg.lstsq(self.vectors(columns), self._matrix[:, -1], rcond=1e-13)[0]


def _basis(columns: Array) -> Array:
    """Orthonormal vectors that span columns of unit norm."""
    vectors, singular, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, singular > DEPENDENT]


class Subsets:
    """The subset search over some of a screen's terms."""

    def __init__(self, pool: Sequence[Column], matrix: Array, total: float) -> None:
        self._pool, self._total = merged(pool), total or 1.0
        self._search = SubsetSearch(matrix, range(len(pool)))

    @property
    def least(self) -> float:
        """The misfit with all terms at once."""
        return self._total * self._search.least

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

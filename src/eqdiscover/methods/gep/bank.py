"""A bank of every monomial that a gene has expressed, and a search for its best sums.

A term of a differential equation often helps only beside the others, so selection would lose it
before they meet. The bank keeps it, and recombines genes across the whole history of the run.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.methods.gep import forms
from eqdiscover.methods.gep.fitting import Fitter, Part, values
from eqdiscover.methods.gep.forms import Term
from eqdiscover.methods.gep.least_squares import FLOOR

CAPACITY = 200
BEAM = 12
MOST_TERMS = 12


class Bank:
    def __init__(self) -> None:
        self.terms: set[Term] = set()

    def simplest(self, count: int) -> list[Term]:
        return sorted(self.terms, key=_rank)[:count]

    def polynomial(self, count: int) -> list[Term]:
        """The smallest of the products, with no quotients or roots."""
        return sorted((term for term in self.terms if not _irregular(term)), key=_rank)[:count]

    def sums(self, fitter: Fitter) -> Iterator[list[Term]]:
        """For each number of terms, the sum with the lowest cost that a beam search finds."""
        if not (terms := self.simplest(CAPACITY)):
            return
        columns = np.array([*(values(Part(term), fitter.columns) for term in terms), fitter.target])
        with np.errstate(all="ignore"):
            columns /= np.linalg.norm(columns, axis=1, keepdims=True)
        columns[~np.isfinite(columns).all(axis=1)] = 0
        prices = fitter.price * np.array([forms.size(term) for term in terms])
        for chosen in _beam_search(columns @ columns.T, prices, min(fitter.max_terms, MOST_TERMS)):
            yield [terms[index] for index in chosen]


def _irregular(term: Term) -> int:
    return sum(factor.power < 0 or factor.power % 1 > 0 for factor in term)


def _rank(term: Term) -> tuple[int, Term]:
    return forms.size(term) + _irregular(term), term


class _Subset(NamedTuple):
    """Chosen columns, and the coordinates of all columns in an orthonormal basis for them."""

    chosen: tuple[int, ...]
    coordinates: Array


def _beam_search(gram: Array, prices: Array, depth: int) -> Iterator[tuple[int, ...]]:
    """Grow the `BEAM` cheapest subsets by one column at a time. The target is the last column."""
    beam = [_Subset((), np.zeros((0, len(gram))))]
    for _ in range(depth):
        costs = np.array([_costs_of_adding(subset, gram, prices) for subset in beam])
        grown: dict[frozenset[int], _Subset] = {}
        for place in np.argsort(costs, axis=None, kind="stable")[: 4 * BEAM]:
            parent, column = divmod(int(place), len(prices))
            key = frozenset((*beam[parent].chosen, column))
            if len(grown) < BEAM and key not in grown and np.isfinite(costs[parent, column]):
                grown[key] = _with_column(beam[parent], column, gram)
        if not (beam := list(grown.values())):
            return
        yield beam[0].chosen


def _costs_of_adding(subset: _Subset, gram: Array, prices: Array) -> Array:
    coordinates = subset.coordinates
    remaining = gram.diagonal() - np.einsum("ij,ij->j", coordinates, coordinates)
    overlap = gram[-1] - coordinates[:, -1] @ coordinates
    usable = remaining[:-1] > 1e-10
    errors = remaining[-1] - overlap[:-1] ** 2 / np.where(usable, remaining[:-1], 1.0)
    costs = np.log(np.maximum(errors, 0) + FLOOR) + prices + prices[list(subset.chosen)].sum()
    return np.where(usable, costs, np.inf)


def _with_column(subset: _Subset, column: int, gram: Array) -> _Subset:
    row = gram[column] - subset.coordinates[:, column] @ subset.coordinates
    coordinates = np.vstack([subset.coordinates, row / np.sqrt(row[column])])
    return _Subset((*subset.chosen, column), coordinates)

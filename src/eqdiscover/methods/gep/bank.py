"""A bank of every monomial that a gene has expressed, and a search for its best sums.

A term of a differential equation often helps only beside the others, so selection would lose it
before they meet. The bank keeps it, and recombines genes across the whole history of the run.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.methods.gep import forms
from eqdiscover.methods.gep.fitting import Fitter, Part, values
from eqdiscover.methods.gep.forms import Term

CAPACITY = 200
BEAMS = ((64, 128), (CAPACITY, 16))  # how many of the simplest terms, and how wide a search
MOST_TERMS = 12
BLOCK = 2048
FLOOR = 1e-12  # the least error that a Gram matrix can show
_FINGERPRINTS = np.random.default_rng(0).integers(2**56, size=CAPACITY)


class Bank:
    def __init__(self) -> None:
        self.terms: set[Term] = set()
        self._searched: tuple[frozenset[Part], int] | None = None

    def simplest(self, count: int) -> list[Term]:
        return sorted(self.terms, key=_rank)[:count]

    def polynomial(self, count: int) -> list[Term]:
        """The smallest of the products, with no quotients or roots."""
        return sorted((term for term in self.terms if not _irregular(term)), key=_rank)[:count]

    def sums(self, fitter: Fitter, leaders: Sequence[Part]) -> Iterator[list[Part]]:
        """For each number of terms, the cheapest sum of monomials and `leaders` that is found."""
        rows = len(fitter.target)
        capacity = CAPACITY if rows <= BLOCK else BEAMS[0][0]  # many rows mean a faint signal
        parts = list(dict.fromkeys([*leaders, *map(Part, self.simplest(capacity))]))
        if not parts or (key := (frozenset(parts), rows)) == self._searched:
            return
        self._searched = key
        gram, depth = _gram(parts, fitter), min(fitter.max_terms, MOST_TERMS)
        prices = fitter.price * np.array([forms.size(part.term) for part in parts])
        for count, width in BEAMS:
            first = [*range(min(count, len(parts))), -1]
            for chosen in _beam_search(
                gram[np.ix_(first, first)], prices[first[:-1]], width, depth
            ):
                yield [parts[index] for index in chosen]


def _gram(parts: Sequence[Part], fitter: Fitter) -> Array:
    """The cosines between the parts and the target, last. An undefined part has only zeros."""
    gram = np.zeros((len(parts) + 1,) * 2)
    with np.errstate(all="ignore"):
        for start in range(0, len(fitter.target), BLOCK):
            block = np.ascontiguousarray(fitter.columns[:, start : start + BLOCK])
            target = fitter.target[start : start + BLOCK]
            columns = np.array([*(values(part, block) for part in parts), target])
            gram += columns @ columns.T
        norms = np.sqrt(gram.diagonal())
        return np.nan_to_num(gram / np.outer(norms, norms), posinf=0, neginf=0)


def _irregular(term: Term) -> int:
    return sum(factor.power < 0 or factor.power % 1 > 0 for factor in term)


def _rank(term: Term) -> tuple[int, Term]:
    return forms.size(term) + _irregular(term), term


def _beam_search(gram: Array, prices: Array, width: int, depth: int) -> Iterator[Array]:
    """Grow the `width` cheapest subsets by one column at a time, and yield the best of each size.

    The target is the last column. Each subset carries the coordinates of all columns in an
    orthonormal basis of its own.
    """
    chosen, coordinates = np.zeros((1, 0), dtype=int), np.zeros((1, 0, len(gram)))
    remaining, overlap = gram.diagonal()[None], gram[-1:]
    for _ in range(depth):
        usable = remaining[:, :-1] > 1e-10
        gains = overlap[:, :-1] ** 2 / np.where(usable, remaining[:, :-1], 1.0)
        errors = np.maximum(remaining[:, -1:] - gains, 0)
        costs = np.log(errors + FLOOR) + prices + prices[chosen].sum(axis=1, keepdims=True)
        parents, added = _cheapest_distinct(np.where(usable, costs, np.inf), chosen, width)
        if not len(added):
            return
        chosen, coordinates = np.column_stack([chosen[parents], added]), coordinates[parents]
        yield chosen[0]
        if errors[parents[0], added[0]] < FLOOR:
            return
        pivots = coordinates[np.arange(len(added)), :, added]
        rows = gram[added] - (pivots[:, None] @ coordinates)[:, 0]
        rows /= np.sqrt(remaining[parents, added])[:, None]
        coordinates = np.concatenate([coordinates, rows[:, None]], axis=1)
        remaining, overlap = remaining[parents] - rows**2, overlap[parents] - rows * rows[:, -1:]


def _cheapest_distinct(costs: Array, chosen: Array, width: int) -> tuple[Array, Array]:
    """The parents and added columns of the best subsets, each of which may be reached many ways."""
    flat = costs.ravel()
    places = np.argpartition(flat, min(3 * width, len(flat) - 1))[: 3 * width]
    places = places[np.isfinite(flat[places])]
    parents, added = np.divmod(places[np.lexsort([places, flat[places]])], costs.shape[1])
    fingerprints = _FINGERPRINTS[chosen].sum(axis=1)[parents] + _FINGERPRINTS[added]
    firsts = np.sort(np.unique(fingerprints, return_index=True)[1])[:width]
    return parents[firsts], added[firsts]

"""The best subsets of columns of each size, by a beam search that also steps backwards."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from eqdiscover.arrays import Array

Subset = tuple[int, ...]

DEPENDENT = 1e-11  # a unit column with less than this left over adds no new direction
BEAM_ENTRIES = 30_000
PATIENCE = 3


class SubsetSearch:
    """Least-squares misfits of subsets of a matrix's columns, whose last column is the target.

    Columns should have about unit norm. Only those in `allowed` are ever added.
    """

    def __init__(self, matrix: Array, allowed: Iterable[int]) -> None:
        self._matrix = matrix
        self._allowed = np.zeros(matrix.shape[1] - 1, dtype=bool)
        self._allowed[list(allowed)] = True
        self._width = int(np.clip(BEAM_ENTRIES // matrix.size, 6, 40))
        self._extended: set[Subset] = set()
        self._misfits: dict[int, dict[Subset, float]] = defaultdict(dict)
        self._misfits[0][()] = float(matrix[:, -1] @ matrix[:, -1])

    @cached_property
    def least(self) -> float:
        """The misfit with all allowed columns at once, however dependent they are."""
        columns, target = self._matrix[:, :-1][:, self._allowed], self._matrix[:, -1]
        left = target - columns @ np.linalg.lstsq(columns, target, rcond=DEPENDENT)[0]
        return float(left @ left)

    def best(self, size: int, count: int = 1) -> list[Subset]:
        """The best subsets of that size seen so far."""
        misfits = self._misfits[size]
        return sorted(misfits, key=misfits.__getitem__)[:count]

    def misfit(self, subset: Subset) -> float:
        if subset not in self._misfits[len(subset)]:
            self.add([subset])
        return self._misfits[len(subset)][subset]

    def add(self, subsets: Iterable[Subset]) -> None:
        """Score subsets from elsewhere, so that the search may continue from them."""
        by_size = defaultdict(list)
        for subset in dict.fromkeys(subsets):
            if subset not in self._misfits[len(subset)]:
                by_size[len(subset)].append(subset)
        for size, group in by_size.items():
            misfits = np.square(self._remainders(group, self._matrix[:, -1:])).sum(axis=(1, 2))
            self._misfits[size].update(zip(group, misfits.tolist(), strict=True))

    def explore(self, largest: int, negligible: float = 0.0) -> int:
        """Search sizes up to `largest`, or until further terms gain under `negligible`.

        Returns the largest size searched.
        """
        largest = min(largest, int(self._allowed.sum()))
        floor = self.least + negligible
        size = 0
        while size < largest and (size < 2 or self._lowest(size - 1) > floor):
            self._extend(size)
            size += 1
        for _ in range(PATIENCE):
            before = [self.best(level) for level in range(size + 1)]
            for level in range(size, 1, -1):
                self.add(s[:i] + s[i + 1 :] for s in self.best(level, 3) for i in range(level))
            for level in range(size):
                self._extend(level)
            if before == [self.best(level) for level in range(size + 1)]:
                break
        return size

    def eliminate(self, largest: int) -> None:
        """Add the path of backward elimination, which finds terms that only matter together."""
        active = np.flatnonzero(self._allowed)
        columns = self._matrix[:, active]
        # A trace of ridge makes dependent columns the first to go.
        factor = np.linalg.qr(np.vstack([columns, 1e-7 * np.eye(len(active))]), mode="r")
        root = np.linalg.inv(factor)
        projected = (columns @ root).T @ self._matrix[:, -1]
        while len(active) > 1:
            lengths = np.einsum("ij,ij->i", root, root)
            weakest = int(np.argmin((root @ projected) ** 2 / lengths))
            direction = root[weakest] / np.sqrt(lengths[weakest])
            root, active = np.delete(root, weakest, axis=0), np.delete(active, weakest)
            root -= np.outer(root @ direction, direction)
            if len(active) <= largest:
                self.add([tuple(active.tolist())])

    def _lowest(self, size: int) -> float:
        return min(self._misfits[size].values(), default=np.inf)

    def _extend(self, size: int) -> None:
        beam = [subset for subset in self.best(size, self._width) if subset not in self._extended]
        if not beam:
            return
        self._extended.update(beam)
        misfits = self._misfits_after_adding(beam)
        leaders = np.argsort(misfits, axis=None)[: min(2 * self._width, np.isfinite(misfits).sum())]
        parents, added = np.unravel_index(leaders, misfits.shape)
        # Subtracting the gain loses the digits that tell exact fits apart, so `add` scores afresh.
        self.add(tuple(sorted((*beam[p], a))) for p, a in zip(parents, added.tolist(), strict=True))

    def _misfits_after_adding(self, subsets: list[Subset]) -> Array:
        remainders = self._remainders(subsets, self._matrix)
        columns, residuals = remainders[:, :, :-1], remainders[:, :, -1]
        lengths = np.einsum("bij,bij->bj", columns, columns)
        usable = self._allowed & (lengths > DEPENDENT**2)
        gains = np.einsum("bij,bi->bj", columns, residuals) ** 2 / np.where(usable, lengths, 1)
        return np.where(usable, np.square(residuals).sum(axis=1)[:, None] - gains, np.inf)

    def _remainders(self, subsets: list[Subset], columns: Array) -> Array:
        """What is left of the columns after projecting out each of the equally large subsets."""
        if not subsets[0]:
            return columns[None]
        basis, factor = np.linalg.qr(self._matrix.T[np.array(subsets)].swapaxes(1, 2))
        if basis.shape[2] < basis.shape[1]:
            basis *= np.abs(factor.diagonal(axis1=1, axis2=2))[:, None] > DEPENDENT
        return columns - basis @ (basis.swapaxes(1, 2) @ columns)

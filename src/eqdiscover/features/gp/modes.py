"""Products of cosines on a box of three axes, and test functions that average over it.

Lengths are in sides of the box, and frequencies in half waves per side. The cosines belong to a
larger box, so that a sum of them has any slope at the edges, and they are the eigenfunctions of
every stationary covariance there (Solin and Särkkä, Statistics and Computing 30, 419, 2020).
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from eqdiscover.arrays import Array, along_axes

EXTRA_MODES = 4  # along each axis: the box grows by one of the shortest waves at each end
ROW_SHARE = 0.85  # of the highest frequency: a finer test function would feel the missing modes
FEWEST_ROWS = 3

Box = Mapping[str, tuple[float, float]]


class Modes:
    """The cosines whose frequencies lie in the ellipsoid with the semi-axes `highest`.

    `indices` and `frequencies` have the shape (axes, modes).
    """

    def __init__(self, box: Box, highest: Array) -> None:
        self.box, self.highest = box, highest
        self.stretch = 1 + EXTRA_MODES / highest
        self.indices = _ellipsoid(highest + EXTRA_MODES)
        self.shape, self.size = tuple(self.indices.max(axis=1) + 1), self.indices.shape[1]
        self.frequencies = self.indices / self.stretch[:, None]
        # The band of frequencies that each mode stands for, over the mode's mean square.
        self.bands = 2.0 ** (self.indices > 0).sum(axis=0) / self.stretch.prod()

    @staticmethod
    def count(highest: Array) -> float:
        """About how many modes there would be."""
        return math.pi / 6 * float(np.prod(highest + EXTRA_MODES + 0.75))

    def cosines(self, axis: int, points: Array, order: int = 0, count: int = 0) -> Array:
        """A derivative of one axis's first `count` cosines, by default all: (points, count)."""
        low, high = list(self.box.values())[axis]
        length = (high - low) * self.stretch[axis]
        wavenumbers = np.pi * np.arange(count or self.shape[axis]) / length
        phases = np.outer(points - (low + high - length) / 2, wavenumbers)
        return wavenumbers**order * np.cos(phases + order * np.pi / 2)

    def on_grid(self, coefficients: Array, matrices: Sequence[Array]) -> Array:
        """The sum of the modes, given each axis's `cosines`. Further axes are kept."""
        dense = np.zeros((*self.shape, *coefficients.shape[1:]))
        dense[*self.indices] = coefficients
        return along_axes(matrices, dense)

    def at(self, coefficients: Array, places: Mapping[str, Array]) -> Array:
        first, second, third = (self.cosines(i, places[name]) for i, name in enumerate(self.box))
        planes = zip(first.T, self.on_grid(coefficients, []), strict=True)
        return np.sum([f * np.sum(second @ plane * third, axis=1) for f, plane in planes], axis=0)

    def normal_equations(self, places: Mapping[str, Array], values: Array) -> tuple[Array, Array]:
        """ΦᵀΦ and Φᵀy for readings y, where Φ holds the modes at their places.

        As 2 cos a cos b = cos(a + b) + cos(a - b), ΦᵀΦ follows from the sums of cosines of up to
        twice the frequency. That is a hundred times less work than the product.
        """
        first, second, third = (
            self.cosines(i, places[name], count=2 * size)
            for i, (name, size) in enumerate(zip(self.box, self.shape, strict=True))
        )
        sums = np.array([(second * factor[:, None]).T @ third for factor in first.T])
        weighted = first.T[: self.shape[0]] * values
        moments = np.array([(second * factor[:, None]).T @ third for factor in weighted])
        products = []
        for size in self.shape:
            i, j, unit = *np.indices((size, size)), np.eye(2 * size)
            products.append((unit[i + j] + unit[abs(i - j)]) / 2)
        return _contracted([(products, sums)], self.indices, self.indices), moments[*self.indices]


class TestFunctions:
    """Orthonormal sums of sin(πx) sin(jπx) along each axis, on a grid of midpoints.

    They vanish at the edges, where the field is least known. `indices` holds j - 1.
    """

    def __init__(self, modes: Modes) -> None:
        self.modes = modes
        self.indices = _ellipsoid(np.maximum(ROW_SHARE * modes.highest, FEWEST_ROWS))
        self.count = self.indices.shape[1]
        self.nodes: dict[str, Array] = {}
        self._weights = []
        for (name, (low, high)), highest, last in zip(
            modes.box.items(), modes.highest, self.indices.max(axis=1), strict=True
        ):
            # Enough that a product of two modes does not alias onto a test function.
            size = math.ceil(highest + last / 2) + EXTRA_MODES
            fractions = (np.arange(size) + 0.5) / size
            self.nodes[name] = low + (high - low) * fractions
            sines = np.sin(np.pi * np.outer(fractions, np.arange(1, last + 2)))
            self._weights.append(np.linalg.qr(sines[:, :1] * sines)[0].T / math.sqrt(size))
        self.shape = tuple(map(len, self.nodes.values()))
        self._cosines = cache(lambda i, n: modes.cosines(i, list(self.nodes.values())[i], n))

    def field(self, coefficients: Array, orders: Sequence[int]) -> Array:
        """A derivative of a sum of modes, at the nodes."""
        return self.modes.on_grid(coefficients, [self._cosines(*o) for o in enumerate(orders)])

    def averages(self, values: Array) -> Array:
        return along_axes(self._weights, np.broadcast_to(values, self.shape))[*self.indices]

    def linear_rows(self, factors: Mapping[tuple[int, ...], Array]) -> Array:
        """From a field's coefficients to the averages of Σ factor · derivative, by its orders."""
        parts = []
        for orders, factor in factors.items():
            pairs = zip(self._weights, enumerate(orders), strict=True)
            products = [weights[:, None] * self._cosines(*order).T for weights, order in pairs]
            parts.append((products, np.broadcast_to(factor, self.shape)))
        return _contracted(parts, self.indices, self.modes.indices)


def _ellipsoid(semi_axes: Array) -> Array:
    """The whole numbers from zero that lie within it, of shape (axes, count), in sorted order."""
    indices = np.indices([math.ceil(length) for length in semi_axes]).reshape(len(semi_axes), -1)
    return indices[:, np.square(indices / semi_axes[:, None]).sum(axis=0) < 1]


def _contracted(parts: Sequence[tuple[list[Array], Array]], rows: Array, columns: Array) -> Array:
    """The matrix Σ over parts (A, g) and nodes n of g[n] Π A[axis][row, column, n].

    Rows and columns have an index along each axis. The sums are taken one axis at a time.
    """
    stages: dict[bytes, tuple[Array, Array]] = {}
    for (first, *others), values in parts:
        stage = along_axes([None, *(m.reshape(-1, m.shape[-1]) for m in others)], values)
        if (key := first.tobytes()) in stages:
            stage += stages[key][1]
        stages[key] = first, stage
    leading = np.concatenate([first for first, _ in stages.values()], axis=-1)
    stacked = np.concatenate([stage.reshape(len(stage), -1) for _, stage in stages.values()])
    shape = (leading.shape[1], *others[0].shape[:2], *others[1].shape[:2])
    across = np.ravel_multi_index((columns[0], 0, columns[1], 0, columns[2]), shape)
    down = np.ravel_multi_index((0, rows[1], 0, rows[2], 0), shape)
    matrix = np.empty((rows.shape[1], columns.shape[1]))
    for index, factors in enumerate(leading):
        own = rows[0] == index
        matrix[own] = (factors @ stacked).take(down[own, None] + across)
    return matrix

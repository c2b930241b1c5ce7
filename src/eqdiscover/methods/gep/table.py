"""The rows that a search sees."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import sympy

from eqdiscover.algebra.symbols import symbol_names
from eqdiscover.arrays import Array
from eqdiscover.errors import UserError
from eqdiscover.features.base import Features, columns

MOST_ROWS = 1 << 18
FEWEST_ROWS = 5


@dataclass(frozen=True)
class Table:
    """Finite values in the user's units and in random order, with one column per terminal.

    `columns` has the shape (terminals, rows). `excluded` maps terms that may not be reported to
    their values, and `points` holds the plain symbols.
    """

    terminals: tuple[sympy.Expr, ...]
    columns: Array
    target: Array
    excluded: dict[sympy.Expr, Array] = field(default_factory=dict)
    points: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def sample(
        cls,
        features: Features,
        target: sympy.Expr,
        terminals: Sequence[sympy.Expr],
        excluded: Sequence[sympy.Expr],
        rng: np.random.Generator,
    ) -> "Table":
        expressions = [target, *terminals, *excluded]
        points = features.sample(symbol_names(expressions), MOST_ROWS, rng)
        count = len(next(iter(points.values())))
        values = columns(expressions, points, count).T
        needed = 1 + len(terminals)
        rows = rng.permutation(np.flatnonzero(np.isfinite(values[:needed]).all(axis=0)))
        if len(rows) < FEWEST_ROWS:
            raise UserError(
                f"the target and GEP's terminals are all finite in only {len(rows)} rows. "
                "Give more data, or change method.terminals."
            )
        values = values[:, rows]
        points = {name: column[rows] for name, column in points.items()}
        others = dict(zip(excluded, values[needed:], strict=True))
        return cls(tuple(terminals), values[1:needed], values[0], others, points)

    def __len__(self) -> int:
        return len(self.target)

    @cached_property
    def scales(self) -> Array:
        return np.array([root_mean_square(column) for column in self.columns])

    @cached_property
    def positive(self) -> tuple[int, ...]:
        """The columns that can take any exponent."""
        return tuple(np.flatnonzero(self.columns.min(axis=1) > 0).tolist())

    def scaled(self, rows: Array | slice) -> tuple[Array, Array, float]:
        """Some rows: the terminals over their scales, the target at unit norm, and its norm."""
        target = self.target[rows]
        norm = root_mean_square(target) * np.sqrt(len(target))
        scaled = np.ascontiguousarray(self.columns[:, rows] / self.scales[:, None])
        return scaled, target / norm, float(norm)

    def informative_rows(self, count: int, rng: np.random.Generator) -> Array:
        """A sample in which rare extremes of the terminals, such as a shock, get their share."""
        if count >= len(self):
            return np.arange(len(self))
        pool = (
            rng.integers(len(self), size=32 * count)
            if len(self) > 32 * count
            else np.arange(len(self))
        )
        chances = 1 + np.mean((self.columns[:, pool] / self.scales[:, None]) ** 2, axis=0)
        return rng.choice(pool, count, replace=False, p=chances / chances.sum())


def root_mean_square(values: Array) -> float:
    """Safe from overflow and underflow, and 1 for a column of zeros."""
    peak = np.abs(values).max()
    return float(peak * np.sqrt(np.mean((values / peak) ** 2))) if peak else 1.0

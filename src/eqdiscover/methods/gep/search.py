"""What the two kinds of search have in common."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import sympy


class Formula(NamedTuple):
    """A point of the front. `error` is the fraction of the target's square that it leaves."""

    terms: tuple[sympy.Expr, ...]
    coefficients: tuple[float, ...]
    size: int
    error: float


class Generation(NamedTuple):
    """The errors of a generation's fittest and median members, and of the best formula so far."""

    fittest: float
    median: float
    record: float


class Search(Protocol):
    """A search that can be stopped after any generation."""

    def generations(self) -> Iterator[Generation]:
        """Evolve until there is no reason to go on."""
        ...

    def front(self) -> list[Formula]:
        """Ever larger and more accurate formulas, as far as size is worth its price."""
        ...

    def runners_up(self) -> list[Formula]:
        """Other formulas that are nearly as good as the last of the front."""
        ...

    def pool(self) -> list[sympy.Expr]:
        """Evolved terms that the judge may add to a formula, or swap in."""
        ...

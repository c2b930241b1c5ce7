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

    def pool(self) -> list[sympy.Expr]:
        """Other evolved terms, which are worth trying beside those of the front."""
        ...

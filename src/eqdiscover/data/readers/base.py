"""What the readers share: their options, limits and intermediate records."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Run
from eqdiscover.errors import UserError

MAX_TEXT_BYTES = 2 * 10**9
MAX_VALUES = 5 * 10**8
MAX_FIELDS = 100


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Which columns or variables are which, and how text is written. None means: work it out.

    `target` is the left-hand side asked for. Where it needs no derivative, any table will do.
    """

    time: str | None = None
    space: Sequence[str] | None = None
    fields: Sequence[str] | None = None
    given: Sequence[str] = ()
    run: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    step: float | None = None
    header: int | None = None
    target: str | Sequence[str] = "auto"

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma"):
            raise UserError(f"problem.decimal is {self.decimal}; give point or comma.")
        if self.step is not None and not (isinstance(self.step, Real) and 0 < self.step < math.inf):
            raise UserError(f"problem.step is {self.step}; give a positive number.")
        for key in ("space", "fields", "given"):
            if isinstance(names := getattr(self, key), str):
                object.__setattr__(self, key, [names])


class Variable(NamedTuple):
    """An array from a file, with the names of its dimensions if the file has them."""

    values: Array
    dimensions: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Layout:
    """The runs of one source, with fields still under the user's names.

    `axes` maps t, x, y and z to the user's names. With `open_order`, time and space have the same
    length and nothing in the source tells them apart.
    """

    runs: Sequence[Run]
    axes: Mapping[str, str]
    open_order: bool = False


def check_size(count: int) -> None:
    if count > MAX_VALUES:
        raise UserError(
            f"it holds {count:.3g} values, and the limit is {MAX_VALUES:.0e}. "
            "Save a coarser or smaller part of the data."
        )

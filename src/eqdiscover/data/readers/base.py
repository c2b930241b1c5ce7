"""What the readers share: their options, limits and intermediate records."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Run
from eqdiscover.errors import UserError, require_whole
from eqdiscover.model.written import statements

MAX_TEXT_BYTES = 2 * 10**9
MAX_VALUES = 5 * 10**8
MAX_FIELDS = 100

Columns = Mapping[str, Array]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Which columns or variables are which, and how text is written. None means: work it out."""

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
    model: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, "point", "comma"):
            raise UserError(f"problem.decimal is {self.decimal}; give point or comma.")
        if self.step is not None and not (isinstance(self.step, Real) and 0 < self.step < math.inf):
            raise UserError(f"problem.step is {self.step}; give a positive number.")
        if self.step and self.time not in (None, "none"):
            raise UserError("problem.step is for data with no time. Drop it, or problem.time.")
        if self.header is not None:
            require_whole("problem.header", self.header, 0)
        if self.model is not None:
            object.__setattr__(self, "target", [left for left, _ in statements(self.model)])
        for key in ("space", "fields", "given"):
            if isinstance(names := getattr(self, key), str):
                object.__setattr__(self, key, [names])

    @property
    def chosen(self) -> tuple[str, ...]:
        """The names that the user gave as fields."""
        return (*(self.fields or ()), *self.given)

    @property
    def asked(self) -> set[str]:
        """The symbols in the left-hand sides. Where all are columns, any table will do."""
        return set(re.findall(r"(?<![\w.])[^\W\d]\w*+(?!\s*\()", str(self.target))) - {"pi"}


@dataclass(frozen=True)
class Table:
    """Columns of numbers, and of text as codes. `period` is that of a clock with no date."""

    columns: Columns
    texts: Columns = field(default_factory=dict)
    time: str | None = None
    period: float | None = None


@dataclass(frozen=True)
class Variable:
    """An array, with the name of each dimension that has one, and its CF attributes."""

    values: Array
    dimensions: tuple[str | None, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)


Variables = Mapping[str, Variable]


@dataclass(frozen=True)
class Layout:
    """Runs under the user's names. `tied` lists the axes that only their order tells apart.

    `moment` is the one time of a source that has no time axis, if it gives one.
    """

    runs: Sequence[Run]
    axes: Mapping[str, str]
    units: Mapping[str, str] = field(default_factory=dict)
    tied: Sequence[str] = ()
    moment: float | None = None


def check_size(count: int) -> None:
    if count > MAX_VALUES:
        raise UserError(f"it holds {count:.3g} values; the limit is {MAX_VALUES:.0e}. Save a part.")

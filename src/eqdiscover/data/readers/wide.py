"""Wide tables, which have one column per position or per time, made long."""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.readers.base import ReadOptions
from eqdiscover.data.readers.names import axis_name, find, identifier, is_label, is_run_name
from eqdiscover.errors import UserError
from eqdiscover.model.symbols import AXES

FEWEST_COLUMNS = 4
MOST_NUMBERED_FIELDS = 16
_HEADING = re.compile(r"(.*?)([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)([^\d-]*)")


def lengthen(
    columns: Mapping[str, Array], options: ReadOptions, notes: list[str]
) -> Mapping[str, Array]:
    """Columns headed `0.5`, `x=0.5` or `u(0.5)` as one long field each. Others pass unchanged."""
    families = _families(columns)
    if not families:
        return columns
    headings = {name for family in families.values() for name in family}
    rest = {name: values for name, values in columns.items() if name not in headings}
    down, name, across = _directions(rest, list(families), options, notes)
    positions = np.array(sorted({p for family in families.values() for p in family.values()}))
    count = len(rest[down])
    long = {name: np.repeat(rest[down], len(positions)), across: np.tile(positions, count)}
    for other, values in rest.items():
        if is_run_name(other) or other == options.run:
            long[other] = np.repeat(values, len(positions))
        elif other != down and not is_label(other):
            notes.append(f"The column '{other}' has no position in its heading, and is left out.")
    for prefix, family in families.items():
        block = np.full((count, len(positions)), np.nan, np.result_type(*map(columns.get, family)))
        for heading, position in family.items():
            block[:, np.searchsorted(positions, position)] = columns[heading]
        long[_field(prefix)] = block.ravel()
    notes.append(f"The table is wide: '{name}' runs down it, and the headings give {across}.")
    return long


def _families(columns: Mapping[str, Array]) -> dict[str, dict[str, float]]:
    """The position of each column, by the text before its number. `x1, x2, x3` are fields."""
    families: dict[str, dict[str, float]] = defaultdict(dict)
    for name in columns:
        if (match := _HEADING.fullmatch(name.replace("−", "-"))) and not is_label(name):
            families[match[1]][name] = float(match[2].replace(",", "."))

    def is_wide(prefix: str, positions: list[float]) -> bool:
        counted = set(np.diff(sorted(positions))) == {1}
        is_named = prefix.rstrip("_ ").isidentifier() and not prefix.endswith("=")
        fewest = MOST_NUMBERED_FIELDS + 1 if counted and is_named else FEWEST_COLUMNS
        return len(positions) >= fewest

    return {key: group for key, group in families.items() if is_wide(key, list(group.values()))}


def _directions(
    rest: Mapping[str, Array], prefixes: list[str], options: ReadOptions, notes: list[str]
) -> tuple[str, str, str]:
    """The column that runs down the table, the name to give it, and the name of the headings."""
    if not rest:
        raise UserError("this wide table has no column of times. Add one headed t.")
    if options.time is not None:
        down = find(options.time, rest, "time")
        return down, down, "x"
    corner = {re.split(r"[\\/]", name)[0]: name for name in rest}
    for axis in AXES:
        if found := axis_name(axis, corner):
            return corner[found], found, "x" if axis == "t" else "t"
    if options.space:
        down = find(options.space[0], rest, "space")
        return down, down, "t"
    down = next(iter(rest))
    if any(axis_name("t", _words(prefix)) == "t" for prefix in prefixes):
        return down, "x", "t"
    notes.append("The first column is taken as time. If it holds positions, head it x.")
    return down, "t", "x"


def _words(prefix: str) -> list[str]:
    return [word for word in re.split(r"[\W_]+", prefix) if word and word != "at"]


def _field(prefix: str) -> str:
    """The field's name in a heading such as `u(x=`, or u where it names only the coordinate."""
    words = [w for w in _words(prefix) if w == "T" or not any(axis_name(a, [w]) for a in AXES)]
    return identifier("_".join(words)) or "u"

"""Wide tables, which have one column per position or per time, made long."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from eqdiscover.data.readers.base import Columns, ReadOptions, Table
from eqdiscover.data.readers.names import (
    axis_name,
    axis_rank,
    find,
    identifier,
    is_label,
    is_run_name,
)
from eqdiscover.errors import UserError

FEWEST_COLUMNS = 4
MOST_CHANNELS = 8
MOST_NUMBERED_FIELDS = 16
_HEADING = re.compile(r"(.*?)([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)([^\d-]*)")


def lengthen(table: Table, options: ReadOptions, notes: list[str]) -> tuple[Table, ReadOptions]:
    """Columns headed `0.5`, `x=0.5` or `u(0.5)` as one long field each. Others pass unchanged."""
    families: dict[str, dict[str, float]] = defaultdict(dict)
    for name in table.columns:
        if (match := _HEADING.fullmatch(name.replace("−", "-"))) and not is_label(name):
            families[match[1]][name] = float(match[2].replace(",", "."))
    families = {
        key: group for key, group in families.items() if _is_wide(key, group, table, options)
    }
    if not families:
        return table, options
    rest = {n: v for n, v in table.columns.items() if all(n not in f for f in families.values())}
    down, across = _directions(rest, list(families), options)
    positions = np.unique([p for family in families.values() for p in family.values()])
    count = len(next(iter(table.columns.values())))
    long = {across: np.tile(positions, count)}
    for name, values in rest.items():
        if name in (down, options.run, *options.given) or is_run_name(name):
            long[name] = np.repeat(values, len(positions))
        else:
            notes.append(f"The column '{name}' has no position in its heading, and is left out.")
    for prefix, family in families.items():
        block = np.full(
            (count, len(positions)), np.nan, np.result_type(*map(table.columns.get, family))
        )
        for heading, position in family.items():
            block[:, np.searchsorted(positions, position)] = table.columns[heading]
        words = [w for w in _words(prefix) if w == "T" or not any(axis_rank(a, w) for a in "txyz")]
        long[identifier("_".join(words)) or "u"] = block.ravel()
    notes.append(f"The headings give {across}. If the columns are fields, set problem.space=[].")
    texts = {name: np.repeat(codes, len(positions)) for name, codes in table.texts.items()}
    time, place = (across, str(down)) if across == "t" else (down, across)
    return replace(table, columns=long, texts=texts), replace(options, time=time, space=[place])


def _is_wide(prefix: str, family: dict[str, float], table: Table, options: ReadOptions) -> bool:
    """Whether headings are positions. A few that count, such as `x1, x2, x3, x5`, are fields."""
    chosen = {identifier(str(name)) for name in options.chosen}
    if len(family) < FEWEST_COLUMNS or (options.space is not None and not options.space):
        return False
    if chosen & set(map(identifier, family)) or len(set(family.values())) < len(family):
        return False
    positions, example = np.sort(list(family.values())), list(family)[1]
    is_told = options.space and options.space[0] not in table.columns
    is_named = prefix.rstrip("_ ").isidentifier()
    if (
        is_named
        and not (positions % 1).any()
        and len(family) <= MOST_NUMBERED_FIELDS
        and not is_told
    ):
        return False
    if is_named and positions.max() <= 0:
        raise UserError(
            f"in headings such as '{example}', the dash may be a sign. "
            "Write u(0.5) or u(-0.5), or set problem.space=[]."
        )
    if (
        not prefix
        and len(family) <= MOST_CHANNELS
        and set(np.diff(positions)) == {1}
        and not options.space
    ):
        raise UserError(
            f"headings such as '{example}' may be positions or number fields. "
            "Set problem.space=[x] or problem.space=[]."
        )
    return True


def _directions(rest: Columns, prefixes: list[str], options: ReadOptions) -> tuple[str | None, str]:
    """The column that runs down the table, and the coordinate that the headings give."""
    corner = {re.split(r"[\\/]", name)[0]: name for name in rest}
    if options.time not in (None, "none"):
        return find(options.time, rest, "time"), "x"
    if options.step:
        return None, "x"
    if options.space and options.space[0] in rest:
        return options.space[0], "t"
    for axis in "txyz":
        if found := axis_name(axis, corner):
            return corner[found], "x" if axis == "t" else "t"
    if not rest:
        raise UserError("this wide table has no column of times. Add one, or set problem.step.")
    down, words = next(iter(rest)), [word for prefix in prefixes for word in _words(prefix)]
    for axis in "xt":
        if any(axis_rank(axis, word) > 1 for word in words):
            return down, axis
    raise UserError(
        f"in this wide table, '{down}' may hold times or positions. "
        f"Set problem.time={down} or problem.space=[{down}]."
    )


def _words(prefix: str) -> list[str]:
    return [word for word in re.split(r"[\W_]+", prefix) if word and word != "at"]

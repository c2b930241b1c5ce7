"""A table's cells, from the results of its runs."""

import json
import math
import statistics
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from eqdiscover.algebra.equation import Equation, number_text, text
from eqdiscover.algebra.symbols import Variables
from eqdiscover.errors import UserError
from eqdiscover.papers.tables.lists import Overrides, Query, Table, folder_name
from eqdiscover.report.places import RESULT
from eqdiscover.report.record import Record, from_record
from eqdiscover.report.typeset import latex, latex_text

EQUATION_DIGITS = 5
PERCENTAGES = ("truth.max_relative_error",)


class Cell(NamedTuple):
    markdown: str
    latex: str


def filled(table: Table, folder: Path) -> list[list[Cell]]:
    """The headings, the truth where equations are shown, and then the rows."""
    records = {run: record for run in table.runs() if (record := _record(folder, run))}
    first = from_record(next(iter(records.values()))) if records else None
    paths = [] if table.across else list(table.columns.values())
    width = len(table.headings) + 1
    rows = [[_words(heading) for heading in ("", *table.headings)]]
    if first and first.result.truth and "equation" in paths:
        truth = _equations(first.result.truth.equations, first.data.variables)
        rows.append([_words("Truth"), *(truth if p == "equation" else _words("") for p in paths)])
    for row in table.rows:
        cells = [_measured(query, records) for query in table.queries(row)]
        cells += [_quoted(entry, first.data.variables if first else None) for entry in row.cells]
        rows.append([_words(row.label), *cells, *[_words("")] * width][:width])
    return rows


def _record(folder: Path, run: Overrides) -> Record | None:
    file = folder / folder_name(run) / RESULT
    return json.loads(file.read_bytes()) if file.exists() else None


def _measured(query: Query, records: dict[Overrides, Record]) -> Cell:
    """Over several runs: the successes, the runs for each, a median, or the median equation."""
    if not all(run in records for run in query.runs):
        return _words("not run")
    found = [records[run] for run in query.runs]
    if query.path == "equation":
        report = from_record(sorted(found, key=_badness)[(len(found) - 1) // 2])
        return _equations(report.result.equations, report.data.variables)
    if query.path == "runs_needed":
        right = sum(bool(_at(record, "truth.terms_match")) for record in found)
        return _words(number_text(len(found) / right, 3) if right else f"over {len(found)}")
    values = [value for record in found if (value := _at(record, query.path)) is not None]
    if not values:
        return _words("")
    if isinstance(values[0], bool):
        return _words(
            f"{sum(values)} of {len(found)}" if found[1:] else "yes" if values[0] else "no"
        )
    if isinstance(values[0], int | float):
        median = statistics.median_high(values + [math.inf] * (len(found) - len(values)))
        as_percentage = f"{float(f'{100 * median:.2g}'):g}%"
        return _words(as_percentage if query.path in PERCENTAGES else number_text(median, 3))
    counts = Counter(map(str, values)).most_common()
    return _words(", ".join(f"{word} ({count})" if counts[1:] else word for word, count in counts))


def _badness(record: Record) -> tuple[bool, float]:
    error = _at(record, "truth.max_relative_error")
    return not _at(record, "truth.terms_match"), math.inf if error is None else error


def _at(value: Any, path: str) -> Any:
    for step in path.split("."):
        if isinstance(value, list):
            value = dict(enumerate(value)).get(int(step))
        elif value is not None:
            value = value.get(step)
    return value


def _quoted(entry: Any, variables: Variables | None) -> Cell:
    """A paper's figure as it stands, typeset if it is an equation."""
    if " = " not in str(entry):
        return _words("" if entry is None else str(entry))
    try:
        typeset = f"${latex(Equation.from_text(entry), variables or Variables((), ()))}$"
    except UserError:
        typeset = latex_text(entry)
    return Cell(f"`{entry}`".replace("|", "\\|"), typeset)


def _equations(equations: tuple[Equation, ...], variables: Variables) -> Cell:
    digits = EQUATION_DIGITS
    return Cell(
        "<br>".join(f"`{text(e.lhs, digits)} = {e.rhs_text(digits)}`" for e in equations),
        ", ".join(f"${latex(equation, variables, digits)}$" for equation in equations),
    )


def _words(words: str) -> Cell:
    return Cell(words.replace("|", "\\|"), latex_text(words))

"""The table of coefficients, for people and as CSV."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from eqdiscover.model.equation import number_text, text
from eqdiscover.report.record import Record, plain, term_records
from eqdiscover.result import Result

DIGITS = 6
_SHOWN_DIGITS = {"coefficient": DIGITS, "std": 2, "true": DIGITS, "relative_error": 2}


def columns(result: Result) -> list[str]:
    return ["lhs", "term", "coefficient", "std"] + ["true", "relative_error"] * bool(result.truth)


def records(result: Result) -> list[Record]:
    return [
        {"lhs": text(equation.lhs)} | record
        for equation in result.equations
        for record in term_records(equation, result.truth)
    ]


def shown(result: Result) -> tuple[list[str], list[list[str]]]:
    """The headings and rounded cells. One equation needs no column for its left-hand side."""
    keys = columns(result)[len(result.equations) == 1 :]
    rows = [
        record | {"term": text(term, DIGITS)}
        for record, term in zip(
            records(result), (t for e in result.equations for t in e.terms), strict=True
        )
    ]
    cells = [[_cell(row[key], _SHOWN_DIGITS.get(key)) for key in keys] for row in rows]
    return [key.replace("_", " ") for key in keys], cells


def csv_text(keys: Sequence[str], rows: Sequence[Record]) -> str:
    """CSV in full precision, in which a spreadsheet finds no formula."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_inert, keys))
    writer.writerows([_inert(row.get(key)) for key in keys] for row in plain(rows))
    return buffer.getvalue()


def _cell(value: Any, digits: int | None) -> str:
    if value is None:
        return ""
    return str(value) if digits is None else number_text(value, digits)


def _inert(value: Any) -> Any:
    if not (isinstance(value, str) and value.startswith(("=", "+", "-", "@"))):
        return value
    try:
        return float(value)
    except ValueError:
        return f"'{value}"

"""The tables of coefficients and constants, for people and as CSV."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from eqdiscover.algebra.equation import DIGITS, earned_digits, number_text, round_to, text
from eqdiscover.report.record import Record, plain, term_records
from eqdiscover.result import Result

STD_DIGITS = 2


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]


def columns(result: Result) -> list[str]:
    return ["lhs", "term", "coefficient", "std"] + ["true", "relative_error"] * bool(result.truth)


def records(result: Result) -> list[Record]:
    return [
        {"lhs": text(equation.lhs)} | record
        for equation in result.equations
        for record in term_records(equation, result.truth)
    ]


def tables(result: Result) -> list[Table]:
    """The coefficients, the shared constants, and those that differ by run, where there are any."""
    shared = {n: c for n, c in result.constants.items() if not isinstance(c.value, tuple)}
    by_run = {n: c for n, c in result.constants.items() if n not in shared}
    found = [_coefficient_table(result), _constant_table(shared), _run_table(by_run)]
    return [table for table in found if table.rows]


def csv_text(keys: Sequence[str], rows: Sequence[Record]) -> str:
    """CSV in full precision, in which a spreadsheet finds no formula."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_inert, keys))
    writer.writerows([_inert(row.get(key)) for key in keys] for row in plain(rows))
    return buffer.getvalue()


def _coefficient_table(result: Result) -> Table:
    """One equation needs no column for its left-hand side."""
    keys = columns(result)[len(result.equations) == 1 :]
    terms = (term for equation in result.equations for term in equation.rounded().terms)
    rows = []
    for record, term in zip(records(result), terms, strict=True):
        cells = {
            "lhs": record["lhs"],
            "term": text(term, DIGITS),
            "coefficient": _value(record["coefficient"], record["std"]),
            "std": _number(record["std"], STD_DIGITS),
            "true": _number(record.get("true"), DIGITS),
            "relative_error": _number(record.get("relative_error"), STD_DIGITS),
        }
        rows.append([cells[key] for key in keys])
    return Table([key.replace("_", " ") for key in keys], rows)


def _constant_table(constants: Mapping[str, Any]) -> Table:
    rows = [[n, _value(c.value, c.std), _number(c.std, STD_DIGITS)] for n, c in constants.items()]
    return Table(["constant", "value", "std"], rows)


def _run_table(constants: Mapping[str, Any]) -> Table:
    cells = [list(map(_with_std, constant.value, constant.std)) for constant in constants.values()]
    rows = [[str(run), *row] for run, row in enumerate(zip(*cells, strict=True), start=1)]
    return Table(["run", *constants], rows)


def _with_std(value: float, std: float) -> str:
    return " ± ".join(filter(None, [_value(value, std), _number(std, STD_DIGITS)]))


def _value(value: float, std: float | None) -> str:
    """A value down to the last digit that is shown of its `std`."""
    return _number(value, min(earned_digits(value, std or 0.0) + STD_DIGITS - 1, DIGITS))


def _number(value: float | None, digits: int) -> str:
    if value is None or math.isnan(value):
        return ""
    return number_text(round_to(value, digits), DIGITS)


def _inert(value: Any) -> Any:
    if not (isinstance(value, str) and value.startswith(("=", "+", "-", "@"))):
        return value
    try:
        return float(value)
    except ValueError:
        return f"'{value}"

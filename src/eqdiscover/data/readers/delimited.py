"""Text tables: finding the delimiter, the header and the decimal mark, for pandas to read."""

import csv
import re
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd

from eqdiscover.data.readers.base import MAX_TEXT_BYTES, ReadOptions
from eqdiscover.data.readers.cells import MISSING
from eqdiscover.data.readers.names import axis_name
from eqdiscover.errors import UserError

SAMPLE_LINES = 300
WHITESPACE = r"\s+"
_DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)
_VALUE = re.compile(r"[-+−(]?[.,]?\d[-+−\d.,:/'\s()%eEdDjTZ]*([AaPp][Mm]|UTC)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")

Row = list[str]


def read_delimited(path: Path, options: ReadOptions) -> tuple[pd.DataFrame, str]:
    """The table under its header, with repeated names kept, and the decimal mark."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise UserError(
            f"text tables stop at {MAX_TEXT_BYTES / 1e9:g} GB. Save the data as .npz or NetCDF."
        )
    with path.open("rb") as file:
        encoding = "utf-16" if file.read(2) in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    with path.open(encoding=encoding, errors="replace") as file:
        lines = [line.rstrip("\n") for line in islice(file, SAMPLE_LINES)]
    if any("\0" in line for line in lines):
        raise UserError("it is no text table, .npz, .mat, NetCDF or HDF5. Save it as one of those.")
    delimiter = max(_DELIMITERS, key=lambda candidate: _regularity(_rows(lines, candidate)))
    rows = _rows(lines, delimiter)
    start = _first_data_row(rows)
    header = (
        rows[options.header - 1] if options.header else _header(rows[:start], _usual_width(rows))
    )
    decimal = _decimal_mark(rows[start:], options)
    try:
        frame = pd.read_csv(
            path,
            sep=delimiter,
            decimal=decimal,
            header=None,
            names=range(max(len(header), *map(len, rows[start:]))),
            skiprows=start,
            comment="#" if any(line.startswith("#") for line in lines[start:]) else None,
            encoding=encoding,
            encoding_errors="replace",
            skipinitialspace=True,
            na_values=MISSING,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise UserError(f"its rows are uneven ({cause}). Give each the same columns.") from None
    if frame.iloc[:, len(header) :].count().sum() > len(frame) / 2:
        raise UserError(
            "its rows have more cells than its header. Name every column; with decimal commas, "
            "separate the columns by semicolons."
        )
    return frame.iloc[:, : len(header)].set_axis(header, axis="columns"), decimal


def _rows(lines: list[str], delimiter: str) -> list[Row]:
    if delimiter == WHITESPACE:  # a unit in brackets belongs to the name before it
        pattern = r'"[^"]*"|[^\s#]+(?:\s+(?:\(\D.*?\)|\[.*?\]))?'
        return [[cell.strip('"') for cell in re.findall(pattern, line)] for line in lines]
    cells = (csv.reader([line], delimiter=delimiter, skipinitialspace=True) for line in lines)
    try:
        return [[cell.strip() for cell in next(row, [])] for row in cells]
    except csv.Error:  # one huge cell: this is not the delimiter
        return []


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if any(map(_is_value, row)))
    return widths.most_common(1)[0][0] if widths else 0


def _regularity(rows: list[Row]) -> tuple[bool, bool, int]:
    """The right delimiter cuts the data into several columns, and the header into as many."""
    width = _usual_width(rows)
    headed = any(len(row) == width and not all(map(_is_value, row)) for row in rows)
    return width > 1, headed, width > 0


def _first_data_row(rows: list[Row]) -> int:
    width = _usual_width(rows)
    if not width:
        raise UserError("it holds no rows of numbers. Give a header, such as t,x,u, and the data.")
    full = [row for row in rows if len(row) == width and any(map(_is_value, row))]
    numerical = [k for k in range(width) if 2 * sum(_is_value(row[k]) for row in full) > len(full)]
    for index, row in enumerate(rows):
        cells = [row[k] for k in numerical if k < len(row)]
        words = sum(
            not (_is_value(cell) or cell.lower() in ("", "nan", *MISSING)) for cell in cells
        )
        enough = 2 * len(cells) > len(numerical) and sum(map(bool, row)) >= min(width, 2)
        if enough and _is_value(cells[0]) and 2 * words < len(cells):
            return index
    raise UserError("it has no column of numbers. Give a header, such as t,x,u, and the data.")


def _header(above: list[Row], width: int) -> Row:
    """Of the rows above the data, the header: not a title, a remark or a row of units."""
    above = [[row[0].lstrip("#% "), *row[1:]] for row in above if any(row)]
    fullest = max((sum(map(bool, row)) for row in above), default=0)
    candidates = [row for row in above if sum(map(bool, row)) >= min(fullest, width - 1)]
    if 2 * fullest < width:
        raise UserError("it has no header. Add a first line that names the columns, such as t,x,u.")

    def merit(row: Row) -> tuple[bool, int, bool]:
        axes = sum(axis_name(axis, row) is not None for axis in "tx")
        return len(row) == width, axes, not any(cell.startswith(("(", "[")) for cell in row)

    header = max(reversed(candidates), key=merit)
    if len(header) == width - 1 and all(map(_is_value, header)):
        return ["", *header]  # a wide table with no corner cell
    return header


def _decimal_mark(rows: list[Row], options: ReadOptions) -> str:
    """The last mark in a number is the decimal one, unless it could be grouping thousands."""
    if options.decimal:
        return "," if options.decimal == "comma" else "."
    numbers = [c for row in rows for c in row if re.fullmatch(r"[-+−]?[\d.,]+([eE][-+]?\d+)?", c)]
    marked = [(cell, max(".,", key=cell.rfind)) for cell in numbers if set(cell) & set(".,")]
    votes = Counter(m for cell, m in marked if cell.count(m) == 1 and not _GROUPED.fullmatch(cell))
    if votes:
        return votes.most_common(1)[0][0]
    doubtful = next((cell for cell, mark in marked if mark == ","), None)
    if doubtful:
        raise UserError(
            f"the comma in '{doubtful}' may mark decimals or thousands. "
            "Set problem.decimal=comma or problem.decimal=point."
        )
    return "."

"""The lines of a text table as cells, and the one rule that finds its header."""

import csv
import re
from collections import Counter

from eqdiscover.data.readers.cells import MISSING
from eqdiscover.data.readers.names import axis_rank, unit
from eqdiscover.errors import UserError

COMMENT = r"[#%](?!N/A|DIV|VALUE|\d).*"  # but no spreadsheet's error, nor a label such as #1
_VALUE = re.compile(r"[-+−('$]?[.,]?\d[-+−\d.,:/'\s()%eEdDjiTZ]*([AaPp][Mm]|UTC)?")

Row = list[str]


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


def cells_of(line: str, delimiter: str) -> Row:
    if delimiter == " ":  # a unit in brackets belongs to the name before it
        cells = re.findall(r'"[^"]*"|[^\W\d]\S*\s+(?:\(.*?\)|\[.*?\])|\S+', line)
    else:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    cells = [cell.strip('" \t') for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_header(
    lines: list[str], delimiter: str, sample: list[Row], line: int | None, notes: list[str]
) -> tuple[int, Row]:
    """The index of the first line of data, and the columns' names, from `line` if it is given.

    The header is in the last block of lines above the data that have a cell for each column.
    """
    width = Counter(map(len, sample)).most_common(1)[0][0]
    if line == 0:
        return 0, [f"c{k + 1}" for k in range(width)]
    start = _first_data_line(lines, delimiter, [row for row in sample if len(row) == width], line)
    rows = [_names(text, delimiter, width) for text in lines[: start + 1]]
    above = [index for index in range(start) if _fits(rows[index], delimiter, width)]
    block = [index for k, index in enumerate(above) if above[-1] - index == len(above) - 1 - k]
    is_short = start > 0 and len(rows[start - 1]) == width - 1
    has_row_names = is_short and _starts_with_row_name(lines[start - 1], lines[start])
    if line or (has_row_names and not any(axis_rank("t", c) for i in block for c in rows[i])):
        chosen = (line or start) - 1
    elif block:
        chosen = max(block, key=lambda index: (_merit(rows[index]), index))
    elif len(rows[start]) == width - 1 or not rows[start][0]:  # a wide table with no corner
        chosen, start = start, start + 1
    else:
        raise UserError(
            f"it has no header of {width} names above '{lines[start][:40]}'. Give its line as "
            "problem.header, or 0 if there is none. Decimal commas need semicolons between cells."
        )
    header = rows[chosen]
    # Under the header, a row with a stray word is data too.
    start = next((k for k in range(chosen + 1, start) if any(map(is_value, rows[k]))), start)
    if len(header) == width - 1 and (has_row_names or all(map(is_value, header))):
        header = ["", *header]
    if not _fits(header, delimiter, width):
        raise UserError(f"line {chosen + 1} has {len(header)} names for {width} columns.")
    if skipped := sum(bool(text.strip()) for text in lines[:start]) - 1:
        notes.append(f"The header is line {chosen + 1}. Other lines above the data: {skipped}.")
    return start, _with_units(header, rows[chosen + 1]) if chosen + 1 < start else header


def _first_data_line(lines: list[str], delimiter: str, sample: list[Row], line: int | None) -> int:
    """The first line with no word in any column that mostly holds values."""
    columns = enumerate(zip(*sample, strict=True))
    numerical = [k for k, column in columns if 2 * sum(map(is_value, column)) > len(column)]
    for index in range(line or 0, len(lines)):
        row = [] if re.match(COMMENT, lines[index]) else cells_of(lines[index], delimiter)
        cells = [row[k] for k in numerical if k < len(row) and row[k].lower() not in MISSING]
        if 2 * len(row) > len(sample[0]) and cells and all(map(is_value, cells)):
            return index
    raise UserError("it has no column of numbers. Give a header, such as t,x,u, and the data.")


def _starts_with_row_name(header: str, first: str) -> bool:
    """R numbers its rows from 1 or names them, and pandas from 0. Neither heads that column."""
    return bool(re.match(r'"|[^\W\d]|\s*1\s', first)) or (header[:1], first[:2]) == (" ", "0 ")


def _names(line: str, delimiter: str, width: int) -> Row:
    quoted = re.findall(r'"([^"]*)"', line)  # as in VARIABLES = "t" "u"
    return quoted if len(quoted) == width else cells_of(line.lstrip("#% "), delimiter)


def _fits(row: Row, delimiter: str, width: int) -> bool:
    """Between spaces, a name too many would shift the rest. Elsewhere its column is just empty."""
    is_long = len(row) == width or (len(row) > width and delimiter != " ")
    return is_long and 2 * sum(map(bool, row)) >= width


def _merit(row: Row) -> tuple[bool, bool, int, bool]:
    """Names are distinct, are no numbers, include time, and are not units in brackets."""
    cells = [cell for cell in row if cell]
    time = max(axis_rank("t", cell) for cell in cells)
    is_words = not any(map(is_value, cells))
    return len(set(cells)) == len(cells), is_words, time, cells[-1][0] not in "(["


def _with_units(header: Row, below: Row) -> Row:
    if len(below) != len(header) or any(is_value(cell) or "=" in cell for cell in header + below):
        return header
    pairs = zip(header, below, strict=True)
    return [f"{n} ({u.strip('()[]')})" if n and u and not unit(n) else n for n, u in pairs]

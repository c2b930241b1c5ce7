"""Text tables: finding the delimiter and the decimal mark, for pandas to read."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice

import pandas as pd
from charset_normalizer import from_bytes

from eqdiscover.data.readers.base import MAX_TEXT_BYTES, ReadOptions
from eqdiscover.data.readers.cells import MISSING
from eqdiscover.data.readers.header import COMMENT, Row, cells_of, find_header, is_value
from eqdiscover.errors import UserError

HEAD_LINES = 5000
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_DECIMAL = r"[-+]?\d+,\d+([eE][-+]?\d+)?"
_SPACED_DECIMALS = re.compile(rf'[\d"]\s+{_DECIMAL}(\s|$)|^\s*{_DECIMAL}\s+[-+"\d]')


def read_delimited(
    data: bytes, options: ReadOptions, notes: list[str]
) -> tuple[pd.DataFrame, ReadOptions]:
    """The table under its header, with repeated names kept, and the options with its decimals."""
    if len(data) > MAX_TEXT_BYTES:
        raise UserError(f"text stops at {MAX_TEXT_BYTES / 1e9:g} GB. Save it as .npz or Parquet.")
    if not data.isascii():
        data = str(from_bytes(data, cp_isolation=_ENCODINGS, threshold=100).best()).encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    lines = [line.decode().removesuffix("\n") for line in islice(io.BytesIO(data), HEAD_LINES)]
    if not any(map(str.strip, lines)):
        raise UserError("the file is empty. Give one that holds the data.")
    if any("\0" in line for line in lines[:10]):
        raise UserError("it is no text table, workbook, Parquet, .npz, .mat, NetCDF or HDF5 file.")
    body = [line for line in lines[options.header or 0 :] if re.match(rf"(?!{COMMENT}).*\d", line)]
    sample = body[:: len(body) // 100 + 1]
    try:
        delimiter = _delimiter(sample)
        rows = [row for line in sample if any(map(is_value, row := cells_of(line, delimiter)))]
        if not rows:
            raise UserError("it holds no rows of numbers. Give a header, such as t,x,u, and data.")
        start, header = find_header(lines, delimiter, rows, options.header, notes)
    except csv.Error as error:
        raise UserError(f"it is no table ({error}). Give one row to a line.") from None
    options = replace(options, decimal=options.decimal or _decimal_mark(rows))
    above = sum(len(line.encode()) + 1 for line in lines[:start])
    if any(data.find(mark, above) >= 0 for mark in b'#%"'):
        data, above = _without_remarks(data[above:].decode(), delimiter, len(header), notes), 0
    stream = io.BytesIO(data)
    stream.seek(above)
    widest = max(len(line.split(delimiter.strip(" ") or None)) for line in ["", *lines[start:]])
    try:
        frame = pd.read_csv(
            stream,
            sep=r"\s+" if delimiter == " " else delimiter,
            decimal="," if options.decimal == "comma" else ".",
            names=range(max(len(header), widest)),
            skipinitialspace=True,
            na_values=MISSING,
            low_memory=False,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        raise UserError(f"its rows do not fit the header {', '.join(header[:8])}.") from None
    if surplus := frame.iloc[:, len(header) :].count().sum():
        notes.append(f"{surplus} cells beyond the header's last column are left out.")
    return frame.iloc[:, : len(header)].set_axis(header, axis="columns"), options


def _delimiter(sample: list[str]) -> str:
    """The first mark that cuts values out of most lines. In `0,5 1,5` the commas are decimal."""
    for mark in "\t;|,":
        lines = [line for line in sample if mark in line]
        if mark == ",":
            lines = [line for line in lines if not _SPACED_DECIMALS.search(line)]
        if 2 * sum(any(map(is_value, cells_of(line, mark))) for line in lines) > len(sample):
            return mark
    return " "


def _without_remarks(text: str, delimiter: str, width: int, notes: list[str]) -> bytes:
    """Drop lines of comment, and any quotation mark that would swallow the rows after it."""
    if "#" in text or "%" in text:
        text, count = re.subn(f"(?m)^{COMMENT}", "", text)
        if count:
            notes.append(f"Lines of comment among the rows are left out: {count}.")
    if '"' in text:
        row = f'(?:[^"\n{delimiter}]*+[{delimiter}]){{{max(width - 1, 1)}}}'
        quotation = f'"(?:[^"\n]++|\n(?!{row}))*+"'
        text = re.sub(f'({quotation})|"', r"\1", text)
    return text.encode()


def _decimal_mark(rows: list[Row]) -> str:
    """The last mark in a number is the decimal one, unless it could be grouping thousands."""
    numbers = [c for row in rows for c in row if re.fullmatch(r"[-+−]?[\d.,]+([eE][-+]?\d+)?", c)]
    marked = [(cell, max(".,", key=cell.rfind)) for cell in numbers if set(cell) & set(".,")]
    grouped = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
    votes = Counter(m for cell, m in marked if cell.count(m) == 1 and not grouped.fullmatch(cell))
    if not votes and (doubtful := next((cell for cell, mark in marked if mark == ","), None)):
        raise UserError(
            f"the comma in '{doubtful}' may mark decimals or thousands. "
            "Set problem.decimal=comma or problem.decimal=point."
        )
    return "comma" if votes[","] > votes["."] else "point"

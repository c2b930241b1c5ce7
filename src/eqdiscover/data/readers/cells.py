"""The columns of a DataFrame as numbers, whether they hold numbers, text or timestamps."""

import re
import unicodedata
import warnings

import numpy as np
import pandas as pd

from eqdiscover.arrays import Array
from eqdiscover.data.readers.base import ReadOptions
from eqdiscover.data.readers.coordinates import as_numbers
from eqdiscover.data.readers.names import axis_name, find, identifier, is_run_name
from eqdiscover.errors import UserError

MISSING = ("na", "n/a", "null", "none", "missing", "-", "--", "?", ".", "#n/a")
_DATE = r"(\d{1,4}[-/. ](\d\d?|[A-Za-z]+)[-/. ]\d{1,4}|[A-Za-z]+ \d\d?,? \d{4})(\D.*)?|\d{4}-\d\d"
_CLOCK = r"(\d+ days? )?\d+:\d\d(:\d\d([.,]\d+)?)?"


def columns_of(
    frame: pd.DataFrame, options: ReadOptions, notes: list[str], decimal: str = "."
) -> dict[str, Array]:
    """The numerical columns by name. An index counts as columns if it has names or is a time."""
    index = frame.index
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.name is None:
        frame = frame.rename_axis("time")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    frame = _with_joined_timestamp(frame.dropna(how="all").rename(columns=str))
    run = options.run and find(options.run, frame.columns, "run")
    columns: dict[str, Array] = {}
    for name, cells in frame.items():
        if cells.isna().all():
            if name:
                notes.append(f"The column '{name}' is empty, and is left out.")
        elif name in columns:
            raise UserError(f"two columns are named '{name}'. Give each its own name.")
        elif name == run if run else is_run_name(name):
            columns[name] = np.where(cells.isna(), np.nan, pd.factorize(cells, sort=True)[0])
        elif (values := _values(name, cells, options, notes, decimal)) is not None:
            columns[name] = values
        else:
            notes.append(f"The column '{name}' holds text, and is left out.")
    return columns


def number(text: str, decimal: str = ".") -> float | complex:
    """A number as people and spreadsheets write it, or NaN."""
    text = unicodedata.normalize("NFKC", text).strip().lstrip("'")
    thousands = "," if decimal == "." else r"\."
    text = re.sub(rf"(?<=\d)[{thousands}'\s](?=\d{{3}}(\D|$))", "", text)
    text = text.translate({0x2212: "-", ord("D"): "e", ord("d"): "e", ord(","): "."})
    text = re.sub(r"^\(([\d.]+)\)$|^([\d.]+)-$", r"-\1\2", text)  # an accountant's negatives
    try:
        value = complex(re.sub(r"(?<=\d)i", "j", text.removesuffix("%")))
    except ValueError:
        return np.nan
    value /= 100 if text.endswith("%") else 1
    return value if value.imag else value.real


def _with_joined_timestamp(frame: pd.DataFrame) -> pd.DataFrame:
    """A logger's separate columns for the date and the time of day, as one."""
    by_word = {identifier(name).lower(): name for name in frame.columns}
    date, clock = by_word.get("date"), by_word.get("time")
    if date and clock and frame.columns.is_unique and _mostly(frame[clock].astype(str), _CLOCK):
        joined = frame[date].astype(str) + " " + frame[clock].astype(str)
        return frame.drop(columns=date).assign(**{clock: joined})
    return frame


def _values(
    name: str, cells: pd.Series, options: ReadOptions, notes: list[str], decimal: str
) -> Array | None:
    if cells.dtype.kind in "biufc":
        kind = complex if cells.dtype.kind == "c" else float
        return cells.to_numpy(dtype=kind, na_value=np.nan)
    if cells.dtype.kind not in "mM":
        # Each distinct text is read once, as coordinates repeat theirs many times.
        codes, distinct = pd.factorize(cells)
        texts = pd.Series(distinct).astype(str).str.strip()
        if _mostly(texts, _CLOCK):
            clocks = texts.str.replace(",", ".").str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
            times = pd.to_timedelta(clocks, errors="coerce")
        elif (options.date_format and axis_name("t", [name])) or _mostly(texts, _DATE):
            times = _timestamps(texts, options.date_format)
        else:
            return _numbers(name, texts, codes, notes, decimal)
        cells = times.reindex(codes)
    notes.append(f"The times in '{name}' count in seconds from the first.")
    return as_numbers((cells - cells.min()).to_numpy())


def _numbers(
    name: str, texts: pd.Series, codes: Array, notes: list[str], decimal: str
) -> Array | None:
    parsed = np.array([*(number(text, decimal) for text in texts), np.nan])
    blank = np.append(texts.str.lower().isin(["", "nan", *MISSING]), True)
    unread = (np.isnan(parsed) & ~blank)[codes]
    if unread.sum() >= np.isfinite(parsed[codes]).sum():
        return None
    if unread.any():
        example = texts[codes[unread.argmax()]][:30]
        notes.append(f"In '{name}', {unread.sum()} cells such as '{example}' count as missing.")
    return parsed[codes]


def _timestamps(texts: pd.Series, date_format: str | None) -> pd.Series:
    def parsed(**how: object) -> pd.Series:
        with warnings.catch_warnings(action="ignore"):  # pandas warns of each format it infers
            return pd.to_datetime(texts, errors="coerce", utc=True, **how)

    if date_format:
        readings = [parsed(format=date_format)]
    elif _mostly(texts, r"\d{4}\D.*"):
        readings = [parsed(format="ISO8601")]
    else:
        readings = sorted([parsed(dayfirst=True), parsed(dayfirst=False)], key=pd.Series.count)
    best, other = readings[-1], readings[0]
    if best.count() == other.count() and not (best - best.min()).equals(other - other.min()):
        raise UserError(
            f"in dates such as '{texts[0]}', the day or the month may come first. "
            "Set problem.date_format, such as problem.date_format='%d/%m/%Y %H:%M'."
        )
    unread = texts[best.isna() & texts.str.fullmatch(_DATE)]
    if len(unread) or not best.count():
        raise UserError(
            f"cannot read the time '{[*unread, texts[0]][0]}'. Write all times in one way, and "
            "set problem.date_format, such as problem.date_format='%d/%m/%Y %H:%M'."
        )
    return best


def _mostly(texts: pd.Series, pattern: str) -> bool:
    return bool(texts.head(50).str.fullmatch(pattern).mean() > 0.5)

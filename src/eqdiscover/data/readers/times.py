"""Dates, times of day and stopwatch readings as seconds."""

import numpy as np
import pandas as pd

from eqdiscover.data.readers.base import ReadOptions
from eqdiscover.data.readers.names import axis_name, find, identifier
from eqdiscover.errors import UserError

_DATE = r"(\d{1,4}[-/. ](\d\d?|[A-Za-z]+)[-/. ]\d{1,4}|[A-Za-z]+ \d\d?,? \d{4})(\D.*)?|\d{4}-\d\d"
_CLOCK = r"-?(\d+ days?,? )?\d+:\d\d(:\d\d)?([.,]\d+)?( ?[AaPp][Mm])?"
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_ADVICE = "Set problem.date_format, such as problem.date_format='%d/%m/%Y %H:%M'."
# Between them, these change their clocks at the local times that most of the world does.
_ZONES = "Europe/London Europe/Berlin Europe/Athens America/New_York Australia/Sydney NZ"


def in_seconds(
    frame: pd.DataFrame, options: ReadOptions, notes: list[str]
) -> tuple[pd.DataFrame, str | None, float | None]:
    """The table with its timestamps in seconds, their column, and the period of a bare clock."""
    if options.time == "none" or options.step:
        return frame, None, None
    free = [name for name in frame if name not in options.chosen]
    stamped = [name for name in free if _is_stamped(frame[name])]
    name = find(options.time, frame.columns, "time") if options.time else axis_name("t", free)
    if stamped and (name is None or (identifier(name) == "T" and not options.time)):
        name = stamped[0]
    parts = {word: n for n in free if (word := identifier(n).lower().removesuffix("s")) in _PARTS}
    parts = {word: n for word, n in parts.items() if frame[n].dtype.kind in "iuf"}
    clocks = [n for n in stamped if _mostly(frame[n], _CLOCK)]
    dates = [n for n in stamped if n not in clocks]
    if name in stamped and len(clocks) == len(dates) == 1:
        days = frame[dates[0]].astype(str).str.removesuffix(" 00:00:00")
        if not _mostly(days, ".*:.*"):  # a logger's columns for the date and the time of day
            joined = days + " " + frame[clocks[0]].astype(str)
            frame = frame.drop(columns=stamped)
            frame[name] = joined
    elif {"year", "month"} <= parts.keys() and name in parts.values() and not options.time:
        numbers = {"day": 1} | {word: frame[column] for word, column in parts.items()}
        name = "date"
        frame = frame.drop(columns=parts.values())
        frame[name] = pd.to_datetime(pd.DataFrame(numbers), errors="coerce")
    if name is None and options.date_format:
        raise UserError("problem.date_format is set, but no column is time. Set problem.time.")
    if name is None or (read := _read(frame[name], options.date_format)) is None:
        return frame, None, None
    values, period = read
    is_daily = name in dates and values.dtype.kind == "M" and not values.dt.hour.any()
    if is_daily and "hour" in parts and frame[parts["hour"]].max() <= 24:
        for word in parts.keys() & _PARTS[3:]:  # the time of day, in columns beside the date
            values = values + pd.to_timedelta(frame[parts[word]], word)
            frame = frame.drop(columns=parts[word])
    notes.append(f"The times in '{name}' count in seconds from the first.")
    origin = values.min() if period is None else pd.Timedelta(0)
    frame = frame.copy(deep=False)
    frame[name] = (values - origin) / pd.Timedelta(1, "s")
    return frame, name, period


def _read(cells: pd.Series, date_format: str | None) -> tuple[pd.Series, float | None] | None:
    """A column of timestamps or durations, and a bare clock's period. None if it holds neither."""
    if _mostly(cells, r"\d{8,}"):
        cells = pd.to_numeric(cells, errors="coerce")
    if cells.dtype.kind in "iuf":
        if not (date_format := date_format or _packed_format(cells)):
            return None
        width = len(pd.Timestamp(2000, 1, 1).strftime(date_format))
        cells = cells.astype(str).str.removesuffix(".0").str.zfill(width)
    period = None
    if cells.dtype.kind not in "mM":
        codes, distinct = pd.factorize(cells)
        texts = pd.Series(distinct.astype(str), dtype=object).str.strip()
        if _mostly(texts, _CLOCK) and (not date_format or date_format[:2] in ("%H", "%I", "%M")):
            values, period = _clocks(texts, date_format)
        elif date_format or _mostly(texts, _DATE):
            values = _dates(texts, date_format)
        else:
            return None
        unread = texts[values.isna() & texts.str.fullmatch(f"{_DATE}|{_CLOCK}")]
        if len(unread) or 2 * values.count() < len(texts):
            raise UserError(f"cannot read the time '{[*unread, texts[0]][0]}'. {_ADVICE}")
        cells = values.reindex(codes).set_axis(cells.index)
        if period is None and not _mostly(texts, r".*:.*(Z|UTC|GMT|[-+]\d\d:?\d\d)"):
            cells = cells.dt.tz_localize(None)
    if cells.dtype.kind == "M" and cells.dt.tz is None:
        _check_clock_changes(cells)
    return cells, period


def _packed_format(numbers: pd.Series) -> str | None:
    """The format of numbers such as 20240131 or 202401311200, if every one is such a date."""
    if not 1e7 < numbers.min() < 1e14 or (numbers.dropna() % 1).any():
        return None
    digits = numbers.dropna().astype("int64").astype(str)
    if not _mostly(digits, r"(19|20)(\d\d){3,6}"):
        return None
    date_format = "%Y%m%d%H%M%S"[: len(digits.iloc[0]) - 2]
    return date_format if _parsed(digits, date_format).notna().all() else None


def _clocks(texts: pd.Series, date_format: str | None) -> tuple[pd.Series, float]:
    """Durations, and the seconds after which the clock starts again. `1:02.5` is in minutes."""
    texts = texts.str.replace(r"(?<=\d),(?=\d)", ".", regex=True)
    if _mostly(texts, ".*[Mm]"):
        return _time_of_day(" " + texts), 86400
    short = texts[texts.str.count(":") == 1]
    if len(short) and not date_format and not short.str.contains(".", regex=False).any():
        raise UserError(
            f"in times such as '{short.iloc[-1]}', the first part may be minutes or hours. "
            "Set problem.date_format='%M:%S' or problem.date_format='%H:%M'."
        )
    in_minutes = (date_format or "%M").startswith("%M")
    whole = short.str.replace("^(-?)", r"\g<1>0:", regex=True) if in_minutes else short + ":00"
    texts.update(whole)
    values = pd.to_timedelta(texts.where(texts.str.fullmatch(_CLOCK)), errors="coerce")
    return values, 3600 if in_minutes and len(short) == len(texts) else 86400


def _time_of_day(texts: pd.Series) -> pd.Series:
    return _parsed("2000-01-01" + texts, "mixed") - pd.Timestamp(2000, 1, 1, tz="UTC")


def _dates(texts: pd.Series, date_format: str | None) -> pd.Series:
    """Of the orders of day, month and year, the one that reads most dates, and in order."""
    if date_format:
        return _parsed(texts, date_format)
    texts = texts.where(texts.str.fullmatch(_DATE)).str.replace(" UTC", "Z")
    parts = texts.str.extract(r"^(\d\d?)[-/. ](\d\d?)[-/. ](\d{4}|\d\d)(.*)")
    if 2 * parts[0].count() < texts.count():
        return _parsed(texts, "mixed")
    days = parts[0] + " " + parts[1] + " " + parts[2]
    clock = _time_of_day(parts[3])
    orders = ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d")

    def merit(reading: pd.Series) -> tuple[int, bool]:
        return reading.count(), reading.dropna().is_monotonic_increasing

    readings = [_parsed(days, order) + clock for order in orders]
    best, *others = sorted(readings, key=merit, reverse=True)
    for other in others:
        if merit(other) == merit(best) and not (best - best.min()).equals(other - other.min()):
            raise UserError(
                f"in dates such as '{texts[0]}', the order of the parts is open. {_ADVICE}"
            )
    return best


def _parsed(texts: pd.Series, date_format: str) -> pd.Series:
    try:
        return pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    except ValueError as error:
        raise UserError(f"problem.date_format is not a strptime format: {error}") from None


def _check_clock_changes(stamps: pd.Series) -> None:
    """Refuse local times that skip or repeat just the hour that a change of clocks does."""
    counts = stamps.dt.floor("h").value_counts()
    hours = counts.index + pd.Timedelta(1, "h")
    earlier, before, during, after = (
        counts.reindex(hours + pd.Timedelta(k, "h"), fill_value=0).to_numpy() for k in range(-2, 2)
    )
    odd = hours[(earlier * after > 0) & (2 * np.abs(during - before) > before)]
    for zone in _ZONES.split() if len(odd) else ():
        if len(changed := odd[odd.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").isna()]):
            raise UserError(
                f"an hour is skipped or repeated at {changed[0]}, where the clocks change. "
                "Give the times in UTC or with their offsets, as in 2024-03-31T01:00Z."
            )


def _is_stamped(cells: pd.Series) -> bool:
    return cells.dtype.kind in "mM" or _mostly(cells, f"{_DATE}|{_CLOCK}")


def _mostly(cells: pd.Series, pattern: str) -> bool:
    if cells.dtype.kind != "O":
        return False
    return bool(cells.dropna().head(50).astype(str).str.strip().str.fullmatch(pattern).mean() > 0.5)

"""The columns of a DataFrame as numbers, whether they hold numbers, text or timestamps."""

import re
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd

from eqdiscover.data.readers import times
from eqdiscover.data.readers.base import ReadOptions, Table
from eqdiscover.data.readers.names import axis_rank, identifier, is_label, is_run_name
from eqdiscover.errors import UserError

MISSING = ("", "nan", "na", "n/a", "null", "none", "missing", "-", "--", "?", ".", "#n/a")


def table_of(frame: pd.DataFrame, options: ReadOptions, notes: list[str]) -> Table:
    """The columns by name. An index counts as columns if it has names or is a time."""
    if isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex) and frame.index.name is None:
        frame = frame.rename_axis("time")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    names = [str(name) or f"column_{k + 1}" for k, name in enumerate(frame.columns)]
    frame = frame.set_axis(names, axis="columns").reset_index(drop=True)
    filled = frame.notna()
    notes += [f"The column '{n}' is empty, and is left out." for n in frame.columns[~filled.any()]]
    frame = frame.loc[:, filled.any().to_numpy()]
    if not options.step and not filled.all().any():  # with a step, an empty row still takes time
        frame = frame.dropna(how="all")
    _check_names(frame)
    while len(frame) > 1 and _ends_in_summary(frame):
        notes.append("A last row of totals or means is left out.")
        frame = frame.iloc[:-1]
    frame, time, period = times.in_seconds(frame, options, notes)
    frame = _pivoted(frame, replace(options, time=time or options.time), notes)
    _check_names(frame)
    columns, texts, words = {}, {}, {}
    for name, cells in frame.items():
        if cells.dtype.kind in "biufc":
            kind = complex if cells.dtype.kind == "c" else float
            columns[name] = cells.to_numpy(kind, na_value=np.nan)
            continue
        # Each distinct text is read once, as coordinates repeat theirs many times.
        codes, distinct = pd.factorize(cells)
        numbers = [_number(str(text), options.decimal) for text in distinct]
        values = np.array([*numbers, np.nan])[codes]
        is_blank = np.array([*(str(text).strip().lower() in MISSING for text in distinct), True])
        unread = np.isnan(values) & ~is_blank[codes]
        if unread.sum() >= np.isfinite(values).sum():
            labels = pd.factorize(distinct.astype(str).str.strip())[0]
            texts[name] = np.append(labels, np.nan)[codes]
            continue
        columns[name], words[name] = values, cells.where(unread)
        if unread.any():
            example = " ".join(str(cells.iloc[unread.argmax()]).split())[:30]
            notes.append(f"In '{name}', {unread.sum()} cells such as '{example}' count as missing.")
    _check_one_header(pd.DataFrame(words).iloc[:-2], list(frame.columns))
    return Table(columns, texts, time, period)


def _check_names(frame: pd.DataFrame) -> None:
    if not frame.columns.is_unique:
        name = frame.columns[frame.columns.duplicated()][0]
        raise UserError(f"two columns are named '{name}'. Rename one, or set problem.header.")


def _ends_in_summary(frame: pd.DataFrame) -> bool:
    last = {name: str(cell).strip(" :").lower() for name, cell in frame.iloc[-1].items()}
    marked = [name for name, word in last.items() if word in ("total", "sum", "mean", "average")]
    return any((frame[name] == frame[name].iloc[-1]).sum() == 1 for name in marked)


def _number(text: str, decimal: str | None) -> float | complex:
    """A number as people and spreadsheets write it, or NaN."""
    text = unicodedata.normalize("NFKC", text).strip().lstrip("'")
    thousands = r"\." if decimal == "comma" else ","
    text = re.sub(rf"(?<=\d)[{thousands}'\s](?=\d{{3}}(\D|$))", "", text)
    text = text.translate({0x2212: "-", ord("D"): "e", ord("d"): "e", ord(","): "."})
    text = re.sub(r"^\(([\d.]+)\)$|^([\d.]+)-$", r"-\1\2", text)  # an accountant's negatives
    try:
        value = complex(re.sub(r"(?<=\d)i", "j", text.removesuffix("%")))
    except ValueError:
        return np.nan
    value /= 100 if text.endswith("%") else 1
    return value if value.imag else value.real


def _check_one_header(words: pd.DataFrame, names: list[str]) -> None:
    """Refuse a row of other names among the numbers: the columns below it may be other ones."""
    for _, row in words.dropna().drop_duplicates().iterrows() if words.shape[1] > 1 else ():
        cells = [identifier(str(cell)) for cell in row]
        if len(set(cells)) == len(cells) and cells != [identifier(name) for name in words]:
            raise UserError(
                f"a second header, {', '.join(cells[:6])}, follows {row.name} rows under "
                f"{', '.join(names[:6])}. Give each table its own file, or set problem.header."
            )


def _pivoted(frame: pd.DataFrame, options: ReadOptions, notes: list[str]) -> pd.DataFrame:
    """Rows such as `t, variable, value` as a column for each variable."""
    value = next((name for name in frame if identifier(name).lower() == "value"), None)
    if value is None or value in options.chosen:
        return frame
    named = {identifier(str(name)) for name in (options.time, options.run, *(options.space or ()))}
    keys = [name for name in frame if is_run_name(name) or any(axis_rank(a, name) for a in "txyz")]
    keys += [name for name in frame if identifier(name) in named and name not in keys]
    texts = [name for name in frame if frame[name].dtype.kind == "O" and not is_label(name)]
    labels = [name for name in texts if name not in (*keys, value)]
    if not (keys and labels and frame.duplicated(keys).any() and frame[labels[0]].nunique() > 1):
        return frame
    notes.append(f"Each name in '{labels[0]}' is a field. If they are runs, set problem.run.")
    notes += [f"The column '{n}' is left out." for n in frame if n not in (*keys, labels[0], value)]
    repeat = frame.groupby([*keys, labels[0]], dropna=False).cumcount()
    rows = frame.groupby([*keys, repeat], sort=False, dropna=False).ngroup()
    fields = frame.set_index(rows).pivot(columns=labels[0], values=value)
    fields = fields[frame[labels[0]].dropna().unique()].rename(columns=str)
    return pd.concat([frame[keys].groupby(rows).first(), fields], axis="columns")

"""Users' names: which column or variable is what, and the identifier that each one becomes."""

import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from eqdiscover.algebra.symbols import AXES
from eqdiscover.arrays import Array
from eqdiscover.data.readers.base import Columns, ReadOptions
from eqdiscover.errors import UserError, unknown_name

_WORDS = {
    "t": "time times tt tspan t_eval timestamp datetime date_time date elapsed elapsed_time "
    "sec secs seconds minutes hour hours day days week weeks month year years",
    "x": "xx position positions pos distance location lon longitude",
    "y": "yy lat latitude",
    "z": "zz depth",
}
_RUNS = (
    "(runs?|traj(ectory|ectories)?|trial|experiment|rep(licate)?|realization|member|subject"
    "|patient|participant|individual)(_?id)?|id"
)
_LABELS = (
    r"index|idx|row(_?names)?|id|(time_?)?step|frame|iter(ation)?|(unnamed|column)_\d+"
    "|(sensor|station|probe|node)(_?id)?"
)
_UNITS = "s|sec|seconds|ms|us|ns|min|minutes|h|hr|hours|d|days|m|km|cm|mm|um|nm"
_TRAILING_UNIT = re.compile(r"(?<=\S)\s*(\(.*\)|\[.*\]|(/|\sin\s).*)\s*$")


@dataclass(frozen=True)
class Roles:
    """The user's names by role. `space` is only a guess from the names unless the user gave it."""

    time: str | None
    space: list[str]
    others: list[str]


def identifier(name: str) -> str:
    """`temp (°C)` and `temp %` become `temp`, and `lambda` becomes `lambda_`."""
    return _word(_TRAILING_UNIT.sub("", name.strip()))


def _word(text: str) -> str:
    characters = (c if f"_{c}".isidentifier() else " " for c in unicodedata.normalize("NFKC", text))
    word = "_".join("".join(characters).split())
    if word and not word.isidentifier():
        word = f"f{word}"
    return f"{word}_" if keyword.iskeyword(word) else word


def unit(name: str) -> str:
    """The unit in a name such as `t (ms)`, `time_ms` or `hours`, or else an empty string."""
    found = _TRAILING_UNIT.search(name) or re.search(f"((?<=_)({_UNITS})|[Mm]inutes|hours)$", name)
    return found[0].strip(" ()[]/").removeprefix("in ") if found else ""


def find(name: object, known: Collection[str], key: str) -> str:
    """The column or variable that the user means, with or without its unit and letter case."""
    for form in (str, _word, identifier, lambda text: identifier(text).lower()):
        matches = [candidate for candidate in known if form(candidate) == form(str(name))]
        if len(matches) > 1:
            raise UserError(f"'{name}' in problem.{key} may be {' or '.join(matches)}. Say which.")
        if matches:
            return matches[0]
    raise unknown_name(f"name in problem.{key}", str(name), known)


def axis_rank(axis: str, name: str) -> int:
    """How plainly a name means an axis, from 0: most its letter, then a word, then its capital."""
    spellings = [axis, *_WORDS[axis].split()][::-1]
    word = identifier(name)
    bare = re.sub(f"_({_UNITS}|utc|grid|coord(inate)?|vec)$", "", word, flags=re.IGNORECASE)
    if bare.lower() not in spellings:
        return 0
    return 1 if bare == axis.upper() else 2 * spellings.index(bare.lower()) + 2 + (word == bare)


def axis_name(axis: str, known: Iterable[str]) -> str | None:
    candidates = (name for name in known if axis_rank(axis, name))
    return max(candidates, key=lambda name: axis_rank(axis, name), default=None)


def is_run_name(name: str) -> bool:
    return bool(re.fullmatch(_RUNS, identifier(name).lower()))


def is_label(name: str) -> bool:
    """Whether a column only numbers the rows or the sensors."""
    return bool(re.fullmatch(_LABELS, identifier(name).lower()))


def assign_roles(known: Columns, options: ReadOptions) -> Roles:
    fields = [find(name, known, "fields") for name in options.fields or ()]
    fields += [find(name, known, "given") for name in options.given]
    space = [find(name, known, "space") for name in options.space or ()]
    time = None if options.time in (None, "none") else find(options.time, known, "time")
    chosen = [*dict.fromkeys(fields), *space, *filter(None, [time])]
    if len(set(chosen)) < len(chosen):
        raise UserError("one name has two roles. Check problem.time, .space, .fields and .given.")
    free = [name for name in known if name not in chosen]
    if options.time is None:
        time = _time_name({name: known[name] for name in free}, options)
    if options.space is None:
        space = [name for axis in AXES[1:] if (name := axis_name(axis, free))]
    others = [name for name in known if name not in (time, *space)]
    return Roles(time, space, others if options.fields is None else [*dict.fromkeys(fields)])


def _time_name(known: Columns, options: ReadOptions) -> str | None:
    """`T` may be a temperature: it is time only beside `X`, or as the most regular of all."""
    name, words = axis_name("t", known), {identifier(name) for name in known}
    if name and axis_rank("t", name) > 1:
        return name
    if options.asked <= words:
        return None
    compounds = [n for n in known if "time" in identifier(n).lower().split("_") and not is_label(n)]
    if len(compounds) == 1:
        return compounds[0]
    if name is None or "X" in words:
        return name
    rivals = [0]
    for other in known.keys() - {name}:  # a position is as regular as time, and is no rival
        is_position = any(axis_rank(axis, other) for axis in "xyz")
        rivals.append(min(_regularity(known[other]), 1 if is_position else 2))
    return name if _regularity(known[name]) > max(rivals) else None


def _regularity(values: Array) -> int:
    """2 for a column that repeats as a grid's does or rises evenly, 1 if it rises, or else 0."""
    if values.ndim != 1 or len(values) < 2:
        return 0
    counts, steps = np.unique(values, return_counts=True)[1], np.diff(values.real)
    if len(counts) > 1 and 2 < counts.max() <= 1.5 * counts.min():
        return 2
    if np.mean(steps > 0) < 0.75:
        return 0
    return 1 + int(np.mean(np.isclose(steps, np.nanmedian(steps), rtol=0.02, atol=0)) > 0.75)


def letters(time: str | None, space: Sequence[str]) -> dict[str, str]:
    """The user's name for each axis in the order t, x, y, z. Those three letters keep their own."""
    if len(space) > 3:
        raise UserError(f"there are {len(space)} space axes; name at most 3 in problem.space.")
    own = {identifier(name).lower(): name for name in space}
    axes = {axis: name for axis, name in own.items() if axis in AXES[1:]}
    unused = [axis for axis in AXES[1:] if axis not in axes]
    axes |= zip(unused, [name for name in space if name not in axes.values()], strict=False)
    return ({} if time is None else {"t": time}) | dict(sorted(axes.items()))


def field_names(originals: Sequence[str], axes: Collection[str]) -> dict[str, str]:
    """An identifier for each field, which no axis, other field or derivative has."""
    short = [identifier(name) or "f" for name in originals]
    words = [_word(n) if short.count(s) > 1 else s for n, s in zip(originals, short, strict=True)]
    if "u" not in words:
        words = ["u" if word.lower() in ("usol", "uu") else word for word in words]
    names: dict[str, str] = {}
    for original, word in sorted(zip(originals, words, strict=True)):
        stem, _, suffix = word.rpartition("_")
        if stem in words and suffix and set(suffix) <= set(axes):
            word = stem + suffix
        name, count = word or "f", 1
        while name in axes or name in names.values() or (name != original and name in originals):
            count += 1
            name = f"{word or 'f'}{count}"
        names[original] = name
    return {original: names[original] for original in originals}

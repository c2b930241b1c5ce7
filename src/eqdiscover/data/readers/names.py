"""Users' names: which column or variable is what, and the identifier that each one becomes."""

import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from eqdiscover.data.readers.base import ReadOptions
from eqdiscover.errors import UserError, unknown_name
from eqdiscover.model.symbols import AXES

_WORDS = {
    "t": "time times tt tspan t_eval timestamp datetime date_time date elapsed elapsed_time "
    "seconds minutes hours day days month year years",
    "x": "xx position positions pos distance location lon longitude",
    "y": "yy lat latitude",
    "z": "zz depth",
}
_RUN_WORDS = (
    "run runs run_id trajectory traj trial experiment replicate realization member subject "
    "subject_id patient patient_id participant individual id"
)
_LABELS = re.compile(
    r"(|index|idx|row|id|step|frame|iter|iteration|unnamed_\d+|(sensor|station|probe|node)(_?id)?)"
)
_UNITS = "s|sec|seconds|ms|us|ns|min|h|hr|hours|d|days|m|km|cm|mm|um|nm|utc|grid|coord|vec"
_TRAILING_UNIT = re.compile(r"(?<=\S)\s*(\(.*\)|\[.*\]|(/|\sin\s).*)\s*$")


@dataclass(frozen=True)
class Roles:
    """The user's names by role. `space` is only a guess from the names unless the user gave it."""

    time: str | None
    space: list[str]
    run: str | None
    others: list[str]


def identifier(name: str) -> str:
    """`temp (°C)` and `temp %` become `temp`, and `lambda` becomes `lambda_`."""
    bare = unicodedata.normalize("NFKC", _TRAILING_UNIT.sub("", name.strip()))
    word = "_".join("".join(c if f"_{c}".isidentifier() else " " for c in bare).split())
    if word and not word.isidentifier():
        word = f"f{word}"
    return f"{word}_" if keyword.iskeyword(word) else word


def find(name: object, known: Collection[str], key: str) -> str:
    """The column or variable that the user means, with or without its unit and letter case."""
    for form in (str, identifier, lambda text: identifier(text).lower()):
        for candidate in known:
            if form(candidate) == form(str(name)):
                return candidate
    raise unknown_name(f"name in problem.{key}", str(name), known)


def axis_name(axis: str, known: Iterable[str]) -> str | None:
    """The best name for an axis: its own letter, then a word for it, then its capital."""
    spellings = [axis, *_WORDS[axis].split()]
    ranked = []
    for position, name in enumerate(known):
        word = identifier(name)
        bare = re.sub(f"_({_UNITS})$", "", word, flags=re.IGNORECASE)
        if bare == axis.upper():
            ranked.append((len(spellings), word != bare, position, name))
        elif bare.lower() in spellings:
            ranked.append((spellings.index(bare.lower()), word != bare, position, name))
    return min(ranked)[-1] if ranked else None


def is_run_name(name: str) -> bool:
    return identifier(name).lower() in _RUN_WORDS.split()


def is_label(name: str) -> bool:
    """Whether a column only numbers the rows or the sensors."""
    return bool(_LABELS.fullmatch(identifier(name).lower()))


def assign_roles(known: Collection[str], options: ReadOptions) -> Roles:
    fields = [find(name, known, "fields") for name in options.fields or ()]
    fields += [find(name, known, "given") for name in options.given]
    space = [find(name, known, "space") for name in options.space or ()]
    time = None if options.time in (None, "none") else find(options.time, known, "time")
    run = None if options.run is None else find(options.run, known, "run")
    chosen = [*dict.fromkeys(fields), *space, *filter(None, [time, run])]
    if len(set(chosen)) < len(chosen):
        raise UserError("one name has two roles. Check problem.time, .space, .fields and .given.")
    free = [name for name in known if name not in chosen]
    if options.time is None:
        time = axis_name("t", free)
    if options.space is None:
        space = [name for axis in AXES[1:] if (name := axis_name(axis, free))]
    run = run or next(filter(is_run_name, free), None)
    others = [name for name in known if name not in (time, run, *space)]
    return Roles(time, space, run, others if options.fields is None else [*dict.fromkeys(fields)])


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
    words = [identifier(name) or "f" for name in originals]
    if "u" not in words:
        words = ["u" if word.lower() in ("usol", "uu") else word for word in words]
    names: dict[str, str] = {}
    for original, word in zip(originals, words, strict=True):
        stem, _, suffix = word.rpartition("_")
        if stem in words and suffix and set(suffix) <= set(axes):
            word = stem + suffix
        name, count = word, 1
        while name in axes or name in names.values() or (name != original and name in originals):
            count += 1
            name = f"{word}{count}"
        names[original] = name
    return names

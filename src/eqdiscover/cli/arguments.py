"""The command line as people type it, rewritten in Hydra's stricter grammar."""

import os
import re
from collections.abc import Sequence

from hydra.core.override_parser.types import Quote, QuotedString

from eqdiscover.errors import UserError
from eqdiscover.presets import escaped, names

_FLAGS_WITH_VALUES = {
    *("-c", "-p", "-cp", "-cn", "-cd", "-i"),
    *("--cfg", "--package", "--config-path", "--config-name", "--config-dir", "--info"),
}
_OVERRIDE = re.compile(r"([+~]{0,2}[A-Za-z_][\w./@]*)=(.*)", re.DOTALL)
# A quote opens only at the start of an entry: elsewhere it is an apostrophe.
_TOKEN = re.compile(r"""(?<![^,\[ ])(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")|\\.|.""", re.DOTALL)
_FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")
_TEXT_KEY = re.compile(
    r"target|model|library\.(variables|extra|exclude|only|reason)|method\.terminals"
    r"|problem\.(path|time|space|fields|given|run|date_format)"
)


def for_hydra(argv: Sequence[str]) -> list[str]:
    """Put flags first, turn bare files into `problem.path`, and quote paths and expressions."""
    flags, files, overrides = [], [], []
    for previous, argument in zip(["", *argv], argv, strict=False):
        match = _OVERRIDE.fullmatch(argument)
        if argument.startswith("-") or previous in _FLAGS_WITH_VALUES:
            flags.append(argument)
        elif match and not _is_file(argument):
            overrides.append((match[1], match[2]))
        elif argument in names("problem") and not _is_file(argument):
            raise UserError(f"there is no file '{argument}'. Did you mean problem={argument}?")
        else:
            files.append(argument)
    keys = {key for key, _ in overrides}
    if files and "problem.path" in keys:
        raise UserError(f"'{files[0]}' is not key=value. Put quotes round a path that has spaces.")
    sweeping = not {"-m", "--multirun"}.isdisjoint(flags)
    rewritten = [
        f"{_key(key)}={_value(key.lstrip('+'), value, sweeping)}" for key, value in overrides
    ]
    if files:
        paths = ",".join(map(quoted, files))
        rewritten.insert(
            0, f"problem.path={paths}" if len(files) == 1 else f"problem.path=[{paths}]"
        )
    if (files or "problem.path" in keys) and "problem" not in keys:
        rewritten.insert(0, "problem=file")
    if (launcher := dict(overrides).get("hydra/launcher")) in names("hydra/resources"):
        rewritten.append(f"+hydra/resources={launcher}")  # no defaults list can see the launcher
    return flags + rewritten


def _key(key: str) -> str:
    """The names of constants are the user's, so no config file can declare them."""
    bare = key.lstrip("+")
    return f"++{bare}" if bare.partition(".")[0] == "constants" else key


def _value(key: str, value: str, sweeping: bool) -> str:
    if key in _FOLDER_KEYS:
        value = os.path.expanduser(value)  # noqa: PTH111 (no shell expands ~ after a dotted key)
        return value if value.startswith(("'", '"')) or "${" in value else quoted(value)
    if key == "problem.path" and _is_file(value):
        return quoted(value)
    if not _TEXT_KEY.fullmatch(key):
        return value
    choices = _split(value) if sweeping else [value]
    return ",".join(_text_or_list(choice, key) for choice in choices)


def _text_or_list(value: str, key: str) -> str:
    if value.startswith("[") and value.endswith("]"):
        entries = _split(value[1:-1])
    elif key.startswith("library.") and key != "library.reason" and len(_split(value)) > 1:
        entries = _split(value)
    else:
        return _text(value)
    return f"[{','.join(_text(entry) for entry in entries if entry)}]"


def _text(value: str) -> str:
    """Quote a value, unless the user has quoted or escaped it for Hydra already."""
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    is_escaped = re.search(r"\\[,()\[\]= ]", value)
    return value if is_quoted or is_escaped or value == "null" else quoted(value)


def quoted(value: str) -> str:
    return QuotedString(escaped(value), Quote.single).with_quotes()


def _split(value: str) -> list[str]:
    """Split at the commas outside brackets and quotes."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(value):
        depth += (token in ("(", "[")) - (token in (")", "]"))
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def _is_file(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(text))  # noqa: PTH111, PTH113 (Path raises on long text)

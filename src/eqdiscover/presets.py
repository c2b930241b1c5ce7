"""The built-in YAML files, read without Hydra."""

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from eqdiscover.errors import unknown_name

GROUPS = ("problem", "features", "method")


def folder(group: str) -> Path:
    """Where a group's files are. A checkout keeps its experiments beside `conf`, a wheel in it."""
    conf = Path(str(files("eqdiscover.conf")))
    if group == "experiment" and not (conf / group).is_dir():
        return conf.with_name("experiments")
    return conf / group


def escaped(text: str) -> str:
    """Text that OmegaConf reads as it stands, with no `${...}` to interpolate."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def names(group: str) -> list[str]:
    """The choices in a config group."""
    entries = folder(group).iterdir()
    return sorted(e.name.removesuffix(".yaml") for e in entries if e.name.endswith(".yaml"))


def preset(group: str, name: str) -> dict[str, Any]:
    """The keys that a choice sets in its own group, with those of the choices that it extends."""
    content, is_global = _read(group, name)
    keys: dict[str, Any] = {}
    for entry in content.pop("defaults", []):
        if isinstance(entry, str) and (base := entry.split("@")[0]) in names(group):
            keys |= preset(group, base)
    return keys | (content.get(group, {}) if is_global else content)


def overridden(group: str, name: str) -> dict[str, str]:
    """What a choice chooses in other groups, as `bnn_blr` does the features."""
    entries = [e for e in _read(group, name)[0].get("defaults", []) if isinstance(e, dict)]
    return {key.removeprefix("override /"): value for e in entries for key, value in e.items()}


def _read(group: str, name: str) -> tuple[Any, bool]:
    if name not in names(group):
        raise unknown_name(group, str(name), names(group))
    source = (folder(group) / f"{name}.yaml").read_text("utf-8")
    return OmegaConf.to_container(OmegaConf.create(source)), "@package _global_" in source

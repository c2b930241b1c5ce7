"""Problems and settings from plain mappings, for the command and the Python API alike."""

import dataclasses
import importlib
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from eqdiscover.errors import UserError, unknown_name
from eqdiscover.model.library import LibraryOptions
from eqdiscover.pipeline import Settings
from eqdiscover.presets import overridden, preset

_SCALARS: dict[Any, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (int, "a whole number"),
    float: (int | float, "a number"),
    str: (str, "text"),
    type(None): (type(None), "null"),
}
_READ_ELSEWHERE = ("problem", "device")


def settings_from(config: Mapping[str, Any]) -> Settings:
    """The pipeline's settings, from the top level of a config."""
    keys = {key: value for key, value in config.items() if key not in _READ_ELSEWHERE}
    keys["library"] = _construct(LibraryOptions, keys.get("library", {}), "library.")
    return _construct(Settings, keys, "")


def choice(method: Any, features: Any, device: str) -> dict[str, Any]:
    """The `method` and `features` parts of a config, each from a name or a name with keys."""
    method = {"name": method} if isinstance(method, str) else {"name": "auto", **method}
    features = {"name": features} if isinstance(features, str) else dict(features or {})
    features.setdefault("name", overridden("method", method["name"]).get("features", "auto"))
    config: dict[str, Any] = {"device": device}
    for group, keys in (("method", method), ("features", features)):
        config[group] = preset(group, keys.pop("name"))
        config[group] |= {"device": device} if "device" in config[group] else {}
        config[group] |= keys
    return config


def component(config: Mapping[str, Any], group: str) -> Any:
    """The dataclass that `_target_` names, with the other keys as its fields."""
    keys = dict(config)
    target = str(keys.pop("_target_", None))
    module, _, name = target.rpartition(".")
    try:
        kind = getattr(importlib.import_module(module), name, None) if module else None
    except ModuleNotFoundError as error:
        raise UserError(f"{target} needs the module {error.name}. Install it.") from None
    if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
        raise UserError(f"{group}._target_ is {target}; give the import path of a dataclass.")
    return _construct(kind, keys, f"{group}.")


def _construct(kind: type, keys: Mapping[str, Any], prefix: str) -> Any:
    annotations = {field.name: field.type for field in dataclasses.fields(kind)}
    values = {}
    for key, value in keys.items():
        if key not in annotations:
            raise unknown_name("key", prefix + key, [prefix + name for name in annotations])
        if isinstance(value, Mapping) and "_target_" in value:
            value = component(value, prefix + key)
        values[key] = _conformed(value, annotations[key], prefix + key)
    return kind(**values)


def _conformed(value: Any, annotation: Any, key: str) -> Any:
    """Check a value against an annotation made of scalars and lists. Others pass unchecked."""
    if isinstance(value, np.generic):
        value = value.item()
    is_union = typing.get_origin(annotation) in (types.UnionType, typing.Union)
    expected = []
    for option in typing.get_args(annotation) if is_union else (annotation,):
        if option in _SCALARS:
            if isinstance(value, _SCALARS[option][0]) and isinstance(value, bool) == (
                option is bool
            ):
                return value
            expected.append(_SCALARS[option][1])
        elif typing.get_origin(option) in (Sequence, list, tuple):
            if isinstance(value, list | tuple):
                return value
            expected.append("a list such as [a,b]")
        else:
            return value
    if "a list such as [a,b]" in expected and isinstance(value, str | int | float):
        return [value]
    raise UserError(f"{key} is {str(value)[:60]}; give {' or '.join(expected)}.")

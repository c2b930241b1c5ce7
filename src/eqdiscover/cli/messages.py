"""Hydra's errors as one line each, and the lists of names in the help."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from importlib.resources import files
from typing import Any

import yaml
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from eqdiscover.errors import UserError, unknown_name
from eqdiscover.presets import GROUPS, names, preset


def register_resolvers() -> None:
    OmegaConf.register_new_resolver("choices", _choices, replace=True)


def explain(error: BaseException, overrides: Sequence[str] = ()) -> str | None:
    """The message for a user's mistake, or None for a fault of ours, which keeps its traceback."""
    first_line = str(error).strip().split("\n")[0]
    match error:
        case UserError():
            return " ".join(str(error).split())
        case MissingConfigException(options=[*options], missing_cfg_file=str(missing)) if options:
            group, _, name = missing.rpartition("/")
            return str(unknown_name(group, name, options))
        case OverrideParseException():
            return (
                f"cannot read '{error.override[:80]}'. Write key=value, and quote a value that has "
                "brackets or commas twice, as in \"key='a (b)'\"."
            )
        case HydraException() if found := re.match(r"Could not override '([^']*)'", first_line):
            return _unknown_key(found[1], overrides)
        case HydraException() if first_line.startswith("Ambiguous value"):
            return f"{first_line}. Add -m to sweep over the values, or write a list as [a,b]."
        case HydraException() | OmegaConfBaseException():
            cause = str(error.__cause__ or "").split("\n")[0]
            return f"{first_line}: {cause}" if cause and cause not in first_line else first_line
        case yaml.YAMLError():
            return f"a config file is not valid YAML: {' '.join(str(error).split())}"
        case OSError():
            return f"{error}. Check the path and its permissions, or set hydra.run.dir."
        case RuntimeError() if '"srun"' in first_line:
            return (
                "there is no Slurm on this machine. Run the command on the cluster's login node, "
                "or use hydra/launcher=joblib."
            )
        case RuntimeError() if type(error).__module__.startswith("submitit"):
            cause = " ".join(str(error).split())[:300]
            return f"a task was refused or lost, as at a limit of time or memory: {cause}"
        case BrokenExecutor():
            return "a worker was killed, as for lack of memory. Lower hydra.launcher.n_jobs."
        case MemoryError():
            return "out of memory. Use a coarser or smaller part of the data, or a smaller library."
    return None


def _unknown_key(key: str, overrides: Sequence[str]) -> str:
    config = yaml.safe_load((files("eqdiscover.conf") / "config.yaml").read_text("utf-8"))
    chosen = {
        group: name for entry in config.pop("defaults")[1:] for group, name in entry.items()
    } | dict(entry.split("=", 1) for entry in overrides if "=" in entry)
    for group in GROUPS:
        if (name := str(chosen[group]).split(",")[0]) in names(group):
            config[group] = preset(group, name)
    known = {*_dotted(config), *GROUPS, "experiment", "hydra/launcher"}
    group, _, leaf = key.rpartition(".")
    owners = (
        [name for name in names(group) if leaf in preset(group, name)] if group in GROUPS else []
    )
    if owners:
        return f"{key} is no key of {group}={chosen[group]}. It is one of {group}={owners[0]}."
    if meant := [name for name in sorted(known) if name.endswith(f".{key}")]:
        return f"unknown key '{key}'. Did you mean '{meant[0]}'?"
    return str(
        unknown_name("key", key, [name for name in known if name.startswith(group)] or known)
    )


def _dotted(config: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in config.items():
        if isinstance(value, Mapping):
            yield from _dotted(value, f"{prefix}{key}.")
        elif key != "_target_":
            yield prefix + key


def _choices(group: str) -> str:
    first = f"  {group}".ljust(14)
    return textwrap.fill(
        ", ".join(names(group)), 96, initial_indent=first, subsequent_indent=" " * 14
    )

"""One job of the command: from its config to its run folder."""

import shlex
import traceback
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from eqdiscover import progress
from eqdiscover.api import investigate
from eqdiscover.cli.messages import explain
from eqdiscover.configuration import component
from eqdiscover.problems.base import Case, Problem
from eqdiscover.report import sweep, terminal
from eqdiscover.report.description import Description
from eqdiscover.report.folder import write_run
from eqdiscover.report.record import Report

_LIBRARY_CHANGES = {f"library.{key}" for key in ("variables", "extra", "exclude", "only")}


@dataclass(frozen=True)
class _Announced:
    """A problem that says what it has read, before the search begins."""

    problem: Problem
    source: str

    def load(self) -> Case:
        case = self.problem.load()
        terminal.show_data(self.source, Description.of(case.observations))
        return case


def run_job(config: DictConfig) -> None:
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    if hydra.mode == RunMode.MULTIRUN:
        _run_in_sweep(config, folder)
        return
    token = progress.display.set(terminal.ProgressDisplay())
    try:
        terminal.show_result(*_discover(config, folder, announce=True))
    finally:
        progress.display.reset(token)
        if not any(entry.startswith("hydra.run.dir") for entry in hydra.overrides.hydra):
            with suppress(OSError):
                folder.rmdir()  # only an empty folder goes, as after a mistake


def _run_in_sweep(config: DictConfig, folder: Path) -> None:
    """A job records its own failure and raises nothing, so that it costs no other job."""
    hydra = HydraConfig.get()
    parsed = OverridesParser.create().parse_overrides(_overrides())
    overrides = {o.key_or_group: o.get_value_element_as_str().strip("'") for o in parsed}
    number = hydra.job.num
    sweep.write_job(folder, number, overrides, "The job was stopped before it finished.")
    try:
        report, _ = _discover(config, folder, announce=False)
    except Exception as error:
        reason = explain(error)
        if reason is None:
            (folder / "traceback.txt").write_text(traceback.format_exc(), encoding="utf-8")
            reason = f"{error!r}; see traceback.txt in the job's folder."
        sweep.write_job(folder, number, overrides, reason)
        verdict = "failed"
    else:
        sweep.write_job(folder, number, overrides, report.result)
        verdict = report.result.verdict
    terminal.console().print(f"#{number} {' '.join(_overrides())}: {verdict}")


def _discover(config: DictConfig, folder: Path, *, announce: bool) -> tuple[Report, Path]:
    keys: Any = OmegaConf.to_container(config, resolve=True)
    typed = {entry.partition("=")[0] for entry in _overrides()}
    if typed & _LIBRARY_CHANGES and "library.reason" not in typed:
        keys["library"]["reason"] = None  # it explained the library that the user has replaced
    problem = component(keys["problem"], "problem")
    if announce:
        problem = _Announced(problem, _source(keys["problem"]))
    report, observations = investigate(problem, keys)
    report = replace(report, command=_command())
    return report, write_run(report, folder, observations)


def _source(problem: dict[str, Any]) -> str:
    path = problem.get("path")
    if not path:
        return f"the benchmark {HydraConfig.get().runtime.choices.get('problem')}"
    return path if isinstance(path, str) else ", ".join(path)


def _overrides() -> list[str]:
    """The job's overrides as they were typed, with no interpolation resolved."""
    typed: Any = OmegaConf.to_container(HydraConfig.get().overrides.task)
    return list(typed)


def _command() -> str:
    """The command that repeats this job alone, from the same working folder."""
    hydra = HydraConfig.get()
    flags = []
    for source in hydra.runtime.config_sources:
        if source.schema == "file" and source.provider in ("main", "command-line"):
            flags += ["-cp" if source.provider == "main" else "-cd", source.path]
    if hydra.job.config_name != "config":
        flags += ["-cn", str(hydra.job.config_name)]
    words = [_shell_word(entry) for entry in _overrides()]
    return " ".join(["discover", *map(shlex.quote, flags), *words])


def _shell_word(override: str) -> str:
    """Double quotes keep Hydra's single ones readable, where the shell expands nothing in them."""
    plain_in_double_quotes = "'" in override and not set(override) & set('"$`\\!')
    return f'"{override}"' if plain_in_double_quotes else shlex.quote(override)

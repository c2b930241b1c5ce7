"""One job of the command: from its config to its run folder."""

import re
import shlex
import traceback
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from eqdiscover import progress
from eqdiscover.api import investigate
from eqdiscover.cli.messages import explain
from eqdiscover.cli.sweep import by_key
from eqdiscover.configuration import component
from eqdiscover.problems.base import Case, Problem
from eqdiscover.report import sweep, terminal
from eqdiscover.report.description import Description
from eqdiscover.report.folder import write_run
from eqdiscover.report.places import JOB_RECORDS, require_writable
from eqdiscover.report.record import Report

_LIBRARY_CHANGES = {f"library.{key}" for key in ("variables", "extra", "exclude", "only")}


@dataclass(frozen=True)
class _Announced:
    """A problem that says what it has read, and then opens the search's progress in `stages`."""

    problem: Problem
    source: str
    stages: ExitStack

    def load(self) -> Case:
        with progress.track("Reading the data"):
            case = self.problem.load()
        terminal.show_data(self.source, Description.of(case.observations))
        self.stages.enter_context(progress.track("Searching for the equation"))
        return case


def run_job(config: DictConfig) -> None:
    hydra = HydraConfig.get()
    folder = Path(hydra.runtime.output_dir)
    with ExitStack() as stack:
        if hydra.runtime.choices["hydra/launcher"] == "basic":  # parallel jobs share one screen
            stack.callback(progress.display.reset, progress.display.set(terminal.ProgressDisplay()))
        run = _run_in_sweep if hydra.mode == RunMode.MULTIRUN else _run_alone
        run(config, folder)


def _run_alone(config: DictConfig, folder: Path) -> None:
    hydra = HydraConfig.get()
    try:
        terminal.show_result(*_discover(config, folder, announce=True))
    finally:
        if not any(entry.startswith("hydra.run.dir") for entry in hydra.overrides.hydra):
            with suppress(OSError):
                folder.rmdir()  # only an empty folder goes, as after a mistake


def _run_in_sweep(config: DictConfig, folder: Path) -> None:
    """A job records its own failure and raises nothing, so that it costs no other job."""
    hydra = HydraConfig.get()
    number, sweep_folder = hydra.job.num, Path(hydra.sweep.dir)
    record = partial(sweep.write_job, sweep_folder, number, by_key(_overrides()))
    record(folder, "The job was stopped before it finished.")
    try:
        with progress.track(f"Job #{number}"):
            report, folder = _discover(config, folder, announce=False)
    except Exception as error:
        reason = explain(error)
        if reason is None:
            log = sweep_folder / JOB_RECORDS / f"{number}_traceback.txt"
            log.write_text(traceback.format_exc(), encoding="utf-8")
            reason = f"{error!r}; see {log}."
        record(folder, reason)
        verdict = "failed"
    else:
        record(folder, report.result)
        verdict = report.result.verdict
    terminal.console().print(f"#{number} {' '.join(_overrides())}: {verdict}")


def _discover(config: DictConfig, folder: Path, *, announce: bool) -> tuple[Report, Path]:
    keys: Any = OmegaConf.to_container(config, resolve=True)
    typed = {entry.partition("=")[0] for entry in _overrides()}
    if typed & _LIBRARY_CHANGES and "library.reason" not in typed:
        keys["library"]["reason"] = None  # it explained the library that the user has replaced
    problem = component(keys["problem"], "problem")
    require_writable(folder)
    with ExitStack() as stages:
        if announce:
            problem = _Announced(problem, _source(keys["problem"]), stages)
        report, observations = investigate(problem, keys)
    report = replace(report, command=_command())
    with progress.track("Writing the report"):
        return report, write_run(report, folder, observations)


def _source(problem: dict[str, Any]) -> str:
    path = problem.get("path")
    if not path:
        return f"the benchmark {HydraConfig.get().runtime.choices.get('problem')}"
    return path if isinstance(path, str) else ", ".join(path)


def _overrides() -> list[str]:
    """The job's overrides as they were typed, with no interpolation resolved."""
    typed: Any = OmegaConf.to_container(HydraConfig.get().overrides.task)
    return [re.sub(r"^\+\+(?=constants)", "", entry) for entry in typed]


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

"""The start and end of a sweep, in the process that launches it."""

import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from eqdiscover.cli.arguments import quoted
from eqdiscover.presets import escaped
from eqdiscover.report.places import JOB_RECORDS, SWEEP_FILES, claim


class _Sweep(NamedTuple):
    folder: Path
    planned: list[dict[str, str]]


_started: list[_Sweep] = []


class Refusal(BaseException):
    """Carries a mistake out of a callback, where Hydra would make an `Exception` a mere warning."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class SweepStart(Callback):
    """Claims the sweep's folder. Hydra's own hook for the end is skipped when a worker dies."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        try:
            planned = _planned(config)
            folder = claim(Path(config.hydra.sweep.dir).absolute(), SWEEP_FILES)
            (folder / JOB_RECORDS).mkdir()
        except Exception as error:
            raise Refusal(error) from None
        config.hydra.sweep.dir = escaped(str(folder))
        # Each job composes its config afresh, from the overrides.
        config.hydra.overrides.hydra.append(f"hydra.sweep.dir={quoted(str(folder))}")
        _started.append(_Sweep(folder, planned))


def by_key(overrides: Sequence[str]) -> dict[str, str]:
    """A job's overrides, without the quoting of Hydra's grammar."""
    texts = {}
    for override in OverridesParser.create().parse_overrides(list(overrides)):
        value = override.value()
        is_text = isinstance(value, str)
        texts[override.key_or_group] = str(
            value if is_text else override.get_value_element_as_str()
        )
    return texts


def await_other_tasks(error: Exception) -> None:
    """The submitit launcher gives up at the first lost task, while the others run on.

    It hands their handles to nobody, so they are taken from the frame that raised.
    """
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if "hydra_submitit_launcher" in frame.f_globals["__name__"]:
            for job in frame.f_locals.get("jobs", ()):
                job.wait()


def finish() -> int:
    """Summarise the sweep, if a job of one was started or submitted, and count its failed jobs."""
    if not _started:
        return 0
    folder, planned = _started.pop()
    if not any((folder / JOB_RECORDS).iterdir()) and not any(folder.glob(".submitit/*/*.pkl")):
        (folder / JOB_RECORDS).rmdir()
        (folder / SWEEP_FILES[0]).unlink()
        return 0
    from eqdiscover.report.sweep import summarise

    return summarise(folder, planned)


def _planned(config: DictConfig) -> list[dict[str, str]]:
    """The overrides of each job, in the order of their numbers."""
    typed: Any = OmegaConf.to_container(config.hydra.overrides.task)
    params = config.hydra.sweeper.get("params") or {}
    preset = [f"{key}={values}" for key, values in params.items()]
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    (jobs,) = BasicSweeper.split_arguments(parser.parse_overrides(preset + typed), None)
    return [by_key(overrides) for overrides in jobs]

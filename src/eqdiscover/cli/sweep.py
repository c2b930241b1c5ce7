"""The start and end of a sweep, in the process that launches it."""

from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig

_started: list[Path] = []


class SweepStart(Callback):
    """Notes the sweep's folder. Hydra's own hook for the end is skipped when a worker dies."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        _started.append(Path(config.hydra.sweep.dir).absolute())


def finish() -> int:
    """Summarise the sweep, if there was one, and count its failed jobs."""
    if not _started:
        return 0
    from eqdiscover.report.sweep import summarise

    return summarise(_started.pop())

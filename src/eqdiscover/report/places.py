"""Where a run goes, so that it replaces no file: neither another run's nor the user's."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from eqdiscover.errors import UserError

RESULT = "result.json"
JOB_RECORDS = ".jobs"
SWEEP_FILES = ("multirun.yaml", "summary.csv", "summary.png", JOB_RECORDS)


def require_writable(folder: Path) -> None:
    """Make the folder and try it, so that no search ends with nowhere to put its result."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(
            f"cannot write to {folder}: {error.strerror}. Give another folder."
        ) from None


def claim(folder: Path, names: Sequence[str]) -> Path:
    """The first of `folder`, `folder/run_2`, ... that holds none of `names`.

    The first name is created there, empty. That is atomic, so two runs never take one folder.
    """
    require_writable(folder)
    for candidate in _alternatives(folder):
        if any(os.path.lexists(candidate / name) for name in names):
            continue
        try:
            candidate.mkdir(exist_ok=True)
            (candidate / names[0]).touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return candidate


def _alternatives(folder: Path) -> Iterator[Path]:
    yield folder
    yield from (folder / f"run_{number}" for number in count(2))

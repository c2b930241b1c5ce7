"""Where a run goes, so that none overwrites another."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

RESULT = "result.json"


def alternatives(folder: Path) -> Iterator[Path]:
    """The folder, and then the places inside it for later runs."""
    yield folder
    yield from (folder / f"run_{number}" for number in count(2))


def claim(folder: Path) -> Path:
    """Creating a file exclusively is atomic, so two runs never take the same folder."""
    for candidate in alternatives(folder):
        candidate.mkdir(parents=True, exist_ok=True)
        if any((candidate / name).exists() for name in (RESULT, "config.yaml", "report.html")):
            continue
        try:
            (candidate / "equation.txt").touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return candidate

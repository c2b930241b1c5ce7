"""The user's own data."""

from collections.abc import Sequence
from dataclasses import dataclass

from eqdiscover.data.readers.assembly import read
from eqdiscover.data.readers.base import ReadOptions
from eqdiscover.problems.base import Case


@dataclass(frozen=True, kw_only=True)
class File(ReadOptions):
    """A file, or a list of files that are runs of the same system."""

    path: str | Sequence[str] | None = None

    def load(self) -> Case:
        paths = [self.path] if isinstance(self.path, str) else self.path or []
        return Case(read([str(path) for path in paths], self))

"""Progress of slow stages. Stages announce it here, and the terminal decides how to show it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(description: str, total: int | None) -> Iterator[Advance]:
    yield lambda: None


display: ContextVar[Display] = ContextVar("display", default=_silent)


def track(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Open a task of `total` steps, and give the function to call after each step."""
    return display.get()(description, total)

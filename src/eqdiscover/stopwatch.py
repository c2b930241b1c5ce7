"""The seconds that each stage takes, without the imports that it happens to set off."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_left_out: ContextVar[float] = ContextVar("left_out", default=0.0)


@contextmanager
def timed(seconds: dict[str, float], stage: str) -> Iterator[None]:
    """Add the time spent inside to `seconds[stage]`."""
    start = time.perf_counter() - _left_out.get()
    yield
    seconds[stage] += time.perf_counter() - _left_out.get() - start


@contextmanager
def importing() -> Iterator[None]:
    """Wraps the late import of a heavy library, which is no part of any stage's work."""
    start = time.perf_counter() - _left_out.get()
    yield
    _left_out.set(time.perf_counter() - start)

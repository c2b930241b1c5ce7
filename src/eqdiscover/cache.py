"""Simulations kept in the user's cache folder, under a digest of their parameters."""

import hashlib
import os
import uuid
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from eqdiscover.arrays import Array

Arrays = dict[str, Array]


def cache_folder() -> Path:
    return Path(os.environ.get("EQDISCOVER_CACHE") or user_cache_path("eqdiscover"))


def cached(name: str, parameters: object, compute: Callable[[], Arrays]) -> Arrays:
    """The result of `compute`, from disk if it has run with the same `repr(parameters)`.

    A damaged file is replaced, and a folder that cannot be written to only costs time.
    """
    digest = hashlib.sha256(repr(parameters).encode()).hexdigest()[:16]
    path = cache_folder() / f"{name}-{digest}.npz"
    unreadable = OSError, ValueError, EOFError, zipfile.BadZipFile
    with suppress(*unreadable), path.open("rb") as file, np.load(file) as stored:
        return dict(stored)
    arrays = compute()
    with suppress(OSError):
        _store(arrays, path)
    return arrays


def _store(arrays: Arrays, path: Path) -> None:
    """Write under a name of our own and rename, so that readers see a whole file or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            np.savez(file, **arrays)  # type: ignore[arg-type]
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

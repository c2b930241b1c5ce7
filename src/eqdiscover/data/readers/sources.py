"""Opening a file or an object in memory. A file's kind comes from its content, not its name."""

import bz2
import gzip
import lzma
import os
import re
import zipfile
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from eqdiscover.data.readers import containers, conventions
from eqdiscover.data.readers.base import MAX_TEXT_BYTES, Layout, ReadOptions
from eqdiscover.data.readers.gridded import lay_out_arrays
from eqdiscover.data.readers.tables import lay_out_table
from eqdiscover.errors import UserError

_HDF5 = b"\x89HDF\r\n\x1a\n"
_PACKED: dict[bytes, Callable] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}


def lay_out(source: Any, options: ReadOptions, notes: list[str]) -> list[Layout]:
    """The runs in a path, a DataFrame, an xarray object, or a mapping of names to arrays."""
    is_path = isinstance(source, str | os.PathLike)
    earlier = len(notes)
    try:
        content = _open(Path(source).expanduser(), notes) if is_path else _contents(source, notes)
        if options.header is not None and not isinstance(content, bytes):
            notes.append("problem.header applies only to text and workbooks.")
        if isinstance(content, dict):
            if options.decimal or options.date_format:
                notes.append("problem.decimal and problem.date_format do not apply to arrays.")
            groups = containers.grouped(content, notes)
            return [part for group in groups for part in lay_out_arrays(group, options, notes)]
        from eqdiscover.data.readers import cells, delimited  # these load pandas

        if isinstance(content, bytes):
            content, options = delimited.read_delimited(content, options, notes)
        return [lay_out_table(cells.table_of(content, options, notes), options, notes)]
    except UserError as error:
        left_out = [note for note in dict.fromkeys(notes[earlier:]) if "left out" in note]
        cause = f"{source}: {error}" if is_path else str(error)
        raise UserError(" ".join([cause, *left_out[:2]])) from None


def _contents(source: Any, notes: list[str]) -> Any:
    if hasattr(source, "dims"):
        if not hasattr(source, "data_vars"):
            source = source.to_dataset(name=source.name or "u")
        return conventions.decoded(source, notes)
    if hasattr(source, "columns") and hasattr(source, "index"):
        return source
    if isinstance(source, Mapping):
        return containers.read_mapping(source, notes)
    raise UserError(
        f"cannot read data of type {type(source).__name__}. Give a path, a DataFrame, an xarray "
        "Dataset, or a dict such as {'t': t, 'x': x, 'u': u}."
    )


def _open(path: Path, notes: list[str]) -> Any:
    """A file's arrays by name, its DataFrame, or the bytes of its text."""
    if path.is_dir():
        raise UserError("it is a folder. Give the files in it.")
    if not path.is_file():
        siblings = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        nearest = get_close_matches(path.name, siblings, n=1, cutoff=0.75)
        advice = f"Did you mean '{path.with_name(nearest[0])}'?" if nearest else "Check the path."
        raise UserError(f"no such file. {advice}")
    try:
        return _by_signature(path, notes)
    except (UserError, ImportError):
        raise
    except Exception as error:  # each format's library has exceptions of its own
        cause = str(error).split("\n")[0][:120]
        raise UserError(f"it cannot be opened ({cause}). It may be cut short.") from None


def _by_signature(path: Path, notes: list[str]) -> Any:
    with path.open("rb") as file:
        start = file.read(520)
    if _HDF5 in (start[:8], start[512:]):
        return containers.read_hdf5(path, notes, matlab=start.startswith(b"MATLAB"))
    if start.startswith(b"MATLAB 5") or (path.suffix.lower() == ".mat" and b"\0" in start):
        return containers.read_mat(path, notes)
    if start.startswith((b"CDF\x01", b"CDF\x02")):
        return containers.read_netcdf(path, notes, engine="scipy")
    if start.startswith(b"\x93NUMPY"):
        raise UserError("one array has no coordinates. Save with np.savez(path, t=t, x=x, u=u).")
    if start.startswith(b"PAR1") and b"\0" in start:
        import pandas as pd

        return pd.read_parquet(path)
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            members = [n for n in archive.namelist() if not re.search("^__MACOSX|/$", n)]
            if any(name.endswith(".npy") for name in members):
                return containers.read_npz(path, notes)
            if len(members) == 1:
                return archive.open(members[0]).read(MAX_TEXT_BYTES + 1)
            if not {"[Content_Types].xml", "mimetype"} & set(members):
                raise UserError(f"it is an archive of {len(members)} files. Unpack it.")
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return containers.read_workbook(path, notes)
    with _PACKED.get(start[:3], open)(path, "rb") as file:
        return file.read(MAX_TEXT_BYTES + 1)

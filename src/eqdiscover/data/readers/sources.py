"""Opening a file or an object in memory. A file's kind comes from its content, not its name."""

import os
import zipfile
import zlib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from eqdiscover.data.readers import containers
from eqdiscover.data.readers.base import Layout, ReadOptions, Variable
from eqdiscover.data.readers.gridded import lay_out_arrays
from eqdiscover.data.readers.tables import lay_out_table
from eqdiscover.errors import UserError

_HDF5 = b"\x89HDF\r\n\x1a\n"
_DAMAGE = (OSError, ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile, zlib.error)


def lay_out(source: Any, options: ReadOptions, notes: list[str]) -> Layout:
    """The runs in a path, a DataFrame, an xarray object, or a mapping of names to arrays."""
    if isinstance(source, str | os.PathLike):
        earlier = len(notes)
        try:
            return _lay_out_file(Path(source).expanduser(), options, notes)
        except UserError as error:
            left_out = [note for note in notes[earlier:] if note.endswith("left out.")]
            raise UserError(" ".join([f"{source}: {error}", *left_out[:2]])) from None
    if hasattr(source, "dims"):
        dataset = (
            source if hasattr(source, "data_vars") else source.to_dataset(name=source.name or "u")
        )
        return lay_out_arrays(containers.variables_of(dataset), options, notes)
    if hasattr(source, "columns") and hasattr(source, "index"):
        from eqdiscover.data.readers.cells import columns_of

        return lay_out_table(columns_of(source, options, notes), options, notes)
    if isinstance(source, Mapping):
        arrays = {str(name): _unmasked(values) for name, values in source.items()}
        kept = {n: Variable(v) for n, v in arrays.items() if v.dtype.kind in containers.NUMERICAL}
        return lay_out_arrays(kept, options, notes)
    raise UserError(
        f"cannot read data of type {type(source).__name__}. Give a path, a DataFrame, an xarray "
        "Dataset, or a dict such as {'t': t, 'x': x, 'u': u}."
    )


def _unmasked(values: Any) -> Any:
    return np.where(values.mask, np.nan, values) if np.ma.is_masked(values) else np.asarray(values)


def _lay_out_file(path: Path, options: ReadOptions, notes: list[str]) -> Layout:
    start = _first_bytes(path)
    try:
        variables = _read_arrays(path, start, notes)
    except UserError:
        raise
    except _DAMAGE as error:
        cause = str(error).split("\n")[0][:120]
        raise UserError(f"it is damaged or cut short ({cause}). Save it again.") from None
    if variables is not None:
        return lay_out_arrays(variables, options, notes)
    from eqdiscover.data.readers.cells import columns_of
    from eqdiscover.data.readers.delimited import read_delimited

    frame, decimal = read_delimited(path, options)
    return lay_out_table(columns_of(frame, options, notes, decimal), options, notes)


def _first_bytes(path: Path) -> bytes:
    if path.is_dir():
        raise UserError("it is a folder. Give the files in it.")
    if not path.is_file():
        siblings = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
        nearest = get_close_matches(path.name, siblings, n=1, cutoff=0.75)
        advice = f"Did you mean '{path.with_name(nearest[0])}'?" if nearest else "Check the path."
        raise UserError(f"no such file. {advice}")
    with path.open("rb") as file:
        start = file.read(520)
    if not start:
        raise UserError("the file is empty. Give one that holds the data.")
    return start


def _read_arrays(path: Path, start: bytes, notes: list[str]) -> dict[str, Variable] | None:
    if _HDF5 in (start[:8], start[512:]):
        return containers.read_hdf5(path, notes, matlab=start.startswith(b"MATLAB"))
    if start.startswith(b"MATLAB 5") or (path.suffix.lower() == ".mat" and b"\0" in start):
        return containers.read_mat(path)
    if start.startswith((b"CDF\x01", b"CDF\x02")):
        return containers.read_netcdf(path, notes, "scipy")
    if start.startswith(b"PK\x03\x04"):
        return containers.read_npz(path, notes)
    if start.startswith(b"\x93NUMPY"):
        raise UserError("one array has no coordinates. Save with np.savez(path, t=t, x=x, u=u).")
    return None

"""Files of named arrays: .npz, .mat, HDF5 and NetCDF. Nothing in them is unpickled."""

import math
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from eqdiscover.data.readers.base import Variable, check_size
from eqdiscover.errors import UserError

NUMERICAL = "biufcmM"


def read_npz(path: Path, notes: list[str]) -> dict[str, Variable]:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    if not any(member.filename.endswith(".npy") for member in members):
        raise UserError("it is a workbook or an archive. Save the table as CSV.")
    check_size(sum(member.file_size for member in members) // 8)
    arrays = {}
    with np.load(path, allow_pickle=False) as archive:
        for name in archive.files:
            try:
                arrays[name] = archive[name]
            except ValueError:
                notes.append(f"'{name}' holds Python objects, which are never loaded.")
    return _by_short_name(_flattened(arrays))


def read_mat(path: Path) -> dict[str, Variable]:
    from scipy.io import loadmat, whosmat

    check_size(sum(math.prod(shape) for _, shape, _ in whosmat(path)))
    return _by_short_name(_flattened(loadmat(path, simplify_cells=True)))


def read_hdf5(path: Path, notes: list[str], *, matlab: bool) -> dict[str, Variable]:
    import h5py

    datasets: dict[str, Any] = {}

    def collect(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.size and not name.startswith("#"):
            is_text = item.attrs.get("MATLAB_class") == b"char"
            if not (is_text or item.external or item.is_virtual):  # those two read other files
                datasets[name] = item

    with h5py.File(path, "r") as file:
        if "_NCProperties" in file.attrs or any(
            "DIMENSION_LIST" in file[n].attrs for n in _own(file)
        ):
            return read_netcdf(path, notes, "h5netcdf")
        file.visititems(collect)
        check_size(sum(dataset.size for dataset in datasets.values()))
        arrays = {name: np.asarray(dataset[()]) for name, dataset in datasets.items()}
    if matlab:  # it writes the axes in reverse
        arrays = {name: values.T for name, values in arrays.items()}
    return _by_short_name(_flattened(arrays))


def read_netcdf(path: Path, notes: list[str], engine: str) -> dict[str, Variable]:
    import xarray as xr

    options: dict[str, Any] = {"phony_dims": "sort"} if engine == "h5netcdf" else {}
    with xr.open_dataset(
        path, engine=engine, decode_times=False, decode_timedelta=False, **options
    ) as dataset:
        for name, variable in dataset.variables.items():
            unit, since, _ = str(variable.attrs.get("units", "")).partition(" since ")
            if since:
                dataset[name] = _in_seconds(variable, unit)
                notes.append(f"The times in '{name}' count in seconds from the first.")
        return variables_of(dataset)


def variables_of(dataset: Any) -> dict[str, Variable]:
    """The numerical variables and coordinates of an xarray Dataset."""
    check_size(sum(variable.size for variable in dataset.variables.values()))
    return {
        str(name): Variable(variable.values, tuple(map(str, variable.dims)))
        for name, variable in dataset.variables.items()
        if variable.dtype.kind in NUMERICAL
    }


def _in_seconds(variable: Any, unit: str) -> Any:
    """Elapsed time, which is the same in every calendar."""
    import pandas as pd

    return (variable - variable.min()) * (pd.Timedelta(1, unit.lower()) / pd.Timedelta(1, "s"))


def _own(file: Any) -> list[str]:
    import h5py

    return [name for name in file if isinstance(file.get(name, getlink=True), h5py.HardLink)]


def _flattened(contents: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The numerical arrays, with those in structures and records under paths such as `data/u`."""
    for name, item in contents.items():
        if isinstance(item, Mapping):
            yield from _flattened(item, f"{prefix}{name}/")
            continue
        if not isinstance(item, np.ndarray | np.number | int | float) or name.startswith("__"):
            continue
        values = np.asarray(item)
        parts = values.dtype.names
        if parts == ("real", "imag"):
            yield prefix + name, values["real"] + 1j * values["imag"]
        elif parts:
            yield from _flattened({part: values[part] for part in parts}, f"{prefix}{name}/")
        elif values.dtype.kind in NUMERICAL and values.size:
            yield prefix + name, values


def _by_short_name(arrays: Iterator[tuple[str, Any]]) -> dict[str, Variable]:
    paths = dict(arrays)
    counts = Counter(path.rpartition("/")[2] for path in paths)
    return {
        short if counts[short := path.rpartition("/")[2]] == 1 else path.replace("/", "_"): (
            Variable(values)
        )
        for path, values in paths.items()
    }

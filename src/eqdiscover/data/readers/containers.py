"""Named arrays from .npz, .mat, HDF5, NetCDF and dicts, and workbooks. Nothing is unpickled."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from eqdiscover.data.readers.base import Variable, Variables, check_size
from eqdiscover.data.readers.conventions import decoded, numerical
from eqdiscover.data.readers.names import axis_name, is_run_name
from eqdiscover.errors import UserError

_OBJECTS = (
    "MATLAB tables, dates and other objects cannot be read, and are left out: save them as "
    "plain arrays, or with writetable."
)


def read_workbook(path: Path, notes: list[str]) -> bytes:
    """The largest sheet as text, in which the header is found as in any other."""
    import pandas as pd

    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, engine="calamine")
    largest = max(sheets, key=lambda name: sheets[name].size)
    notes += [f"The sheet '{name}' is left out." for name in sheets if name != largest]
    cells = sheets[largest].replace(r"\s+", " ", regex=True)
    return cells.to_csv(sep="\t", header=False, index=False).encode()


def read_mapping(source: Mapping, notes: list[str]) -> Any:
    """The arrays of a dict, or a DataFrame if they are columns and some hold text."""
    arrays = {}
    for name, item in source.items():
        try:
            values = np.asarray(item)
        except ValueError:
            raise UserError(f"the rows of '{name}' are uneven. Give a dict per run.") from None
        arrays[str(name)] = np.where(item.mask, np.nan, values) if np.ma.is_masked(item) else values
    columns = [values for values in arrays.values() if values.ndim]
    is_table = len({values.shape for values in columns}) == 1 and columns[0].ndim == 1
    if is_table and any(values.dtype.kind in "OU" for values in columns):
        import pandas as pd

        return pd.DataFrame(arrays).infer_objects()
    return dict(_flattened(arrays, notes))


def read_npz(path: Path, notes: list[str]) -> Variables:
    arrays = {}
    with np.load(path, allow_pickle=False) as archive:
        check_size(sum(member.file_size for member in archive.zip.infolist()) // 8)
        for name in archive.files:
            try:
                arrays[name] = archive[name]
            except ValueError:
                notes.append(f"'{name}' holds Python objects, and is left out.")
    return dict(_flattened(arrays, notes))


def read_mat(path: Path, notes: list[str]) -> Variables:
    from scipy.io import loadmat, whosmat

    with suppress(TypeError):  # SciPy cannot list a file that holds objects
        check_size(sum(math.prod(shape) for _, shape, _ in whosmat(path)))
    with warnings.catch_warnings(action="ignore"):  # it warns that they all have the name None
        contents = loadmat(path, simplify_cells=True)
    if contents.pop("None", None) is not None:
        notes.append(_OBJECTS)
    return dict(_flattened({n: v for n, v in contents.items() if not n.startswith("__")}, notes))


def read_netcdf(path: Path, notes: list[str], **how: str) -> Variables:
    import xarray as xr

    raw: dict[str, Any] = {"mask_and_scale": False, "decode_times": False, **how}
    with xr.open_dataset(path, decode_timedelta=False, **raw) as dataset:
        check_size(sum(variable.size for variable in dataset.variables.values()))
        variables = decoded(dataset, notes)
    prefix = f"{how['group']}/" if how.get("group") else ""
    return {prefix + name: variable for name, variable in variables.items()}


def read_hdf5(path: Path, notes: list[str], *, matlab: bool) -> Variables:
    import h5py

    with h5py.File(path, "r") as file:
        paths: list[str] = []
        file.visit(paths.append)
        items = {name: file[name] for name in paths if not name.startswith("#")}
        datasets = {name: item for name, item in items.items() if isinstance(item, h5py.Dataset)}
        if any(dataset.external or dataset.is_virtual for dataset in datasets.values()):
            raise UserError("it keeps its values in other files. Save them in one.")
        if "_NCProperties" in file.attrs or any("_Netcdf4Dimid" in i.attrs for i in items.values()):
            how = {"engine": "h5netcdf", "phony_dims": "sort"}
            variables: dict[str, Variable] = {}
            for group in ("", *(name for name in items if name not in datasets)):
                variables |= read_netcdf(path, notes, group=group, **how)
            return variables
        check_size(sum(dataset.size or 0 for dataset in datasets.values()))
        arrays: dict[str, Any] = {}
        for name, dataset in datasets.items():
            if dataset.attrs.get("MATLAB_class") == b"char":
                notes.append(f"'{name}' holds no numbers, and is left out.")
            elif "MATLAB_object_decode" in dataset.attrs:
                notes.append(_OBJECTS)
            elif matlab or dataset.dtype.kind not in "biufc" or not dataset.shape:
                arrays[name] = np.transpose(dataset[()])  # MATLAB writes the axes in reverse
            else:
                arrays[name] = _labelled(dataset, notes)
    return dict(_flattened(arrays, notes))


def _labelled(dataset: Any, notes: list[str]) -> Variable:
    """An HDF5 dataset with its attributes, and its dimensions named by their scales or labels."""
    dimensions = []
    for axis in dataset.dims:
        is_known = is_run_name(axis.label) or any(axis_name(a, [axis.label]) for a in "txyz")
        label = axis.label if is_known or axis.label in list(dataset.parent) else None
        dimensions.append(axis[0].name.rpartition("/")[2] if len(axis) else label)
    attributes = {
        k: v.decode(errors="replace") if isinstance(v, bytes) else v
        for k, v in dataset.attrs.items()
    }
    if dataset.fillvalue:
        attributes.setdefault("_FillValue", dataset.fillvalue)
    if not attributes:
        return Variable(dataset[()], tuple(dimensions))
    import xarray as xr

    contents = xr.DataArray(dataset[()], attrs=attributes).to_dataset(name="values")
    return replace(decoded(contents, notes)["values"], dimensions=tuple(dimensions))


def _flattened(
    contents: Mapping, notes: list[str], prefix: str = ""
) -> Iterator[tuple[str, Variable]]:
    """The arrays of numbers. Those in structures, records and cells get paths such as `2/run/u`."""
    for name, item in contents.items():
        parts = getattr(getattr(item, "dtype", None), "names", None)
        if isinstance(item, Variable):
            yield prefix + name, item
        elif parts == ("real", "imag"):
            yield from _flattened({name: item["real"] + 1j * item["imag"]}, notes, prefix)
        elif parts or isinstance(item, Mapping):
            members = {key: item[key] for key in parts or item}
            yield from _flattened(members, notes, f"{prefix}{name}/")
        elif _is_cell_array(item):
            for number, cell in enumerate(item, 1):
                yield from _flattened({name: cell}, notes, f"{prefix}{number}/")
        elif (values := numerical(item)) is not None:
            yield prefix + name, Variable(values, (None,) * values.ndim)
        else:
            notes.append(f"'{name}' holds no numbers, and is left out.")


def _is_cell_array(item: Any) -> bool:
    is_list = isinstance(item, list) or (np.ndim(item) == 1 and item.dtype.kind == "O")
    return is_list and any(isinstance(cell, Mapping | np.ndarray) for cell in item)


def grouped(paths: Variables, notes: list[str]) -> list[Variables]:
    """The arrays of each run. Groups that are alike are runs if numbered, or if each has a time."""
    largest = max(paths, key=lambda path: paths[path].values.size, default="").split("/")
    for depth in range(len(largest) - 1):
        before, after = ("/".join(part) for part in ([*largest[:depth], ""], largest[depth + 1 :]))
        pattern = re.compile(f"({re.escape(before)}[^/]+/){re.escape(after)}")
        groups = tuple(match[1] for path in paths if (match := pattern.fullmatch(path)))
        has_time = axis_name("t", [p.split("/")[-1] for p in paths if p.startswith(groups)])
        if len(groups) > 1 and (has_time or len({re.sub(r"\d", "", g) for g in groups}) == 1):
            notes.append(f"The {len(groups)} groups such as '{groups[0][:-1]}' are taken as runs.")
            shared = {path: v for path, v in paths.items() if not path.startswith(groups)}
            return [_by_short_name(shared | _members(paths, group)) for group in groups]
    return [_by_short_name(paths)]


def _members(paths: Variables, group: str) -> dict[str, Variable]:
    return {path.removeprefix(group): v for path, v in paths.items() if path.startswith(group)}


def _by_short_name(paths: Variables) -> Variables:
    counts = Counter(path.rpartition("/")[2] for path in paths)
    arrays = {}
    for path, variable in paths.items():
        group, _, name = path.rpartition("/")
        placed = replace(variable, attributes={**variable.attributes, "group": group})
        arrays[name if counts[name] == 1 else path.replace("/", "_")] = placed
    return arrays

"""One known system, written in random ways: each is read as the same numbers, or refused."""

import bz2
import gzip
import zipfile

import numpy as np
import pandas as pd
import xarray as xr
from scipy.io import savemat

from eqdiscover.errors import UserError

TRIALS = 300
SECONDS = 20.0 * np.arange(24)
X = np.arange(10) / 4
U = np.exp(-1e-3 * SECONDS[:, None]) * np.sin(X - 0.005 * SECONDS[:, None])
V = np.exp(-1e-3 * SECONDS[:, None]) * np.cos(X - 0.005 * SECONDS[:, None])
START = pd.Timestamp("2024-01-31 23:56:00")
STYLES = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%d %H:%M:%S UTC",
    "%Y/%m/%d %H:%M:%S",
    "%d.%m.%Y %H:%M:%S",
    "%m/%d/%y %I:%M:%S %p",
    "%d-%b-%Y %H:%M:%S",
    "%Y%m%d%H%M%S",
    "%H:%M:%S",
    "%I:%M:%S %p",
    "%M:%S.%f",
    "%M:%S",
]


def time_columns(seconds, rng):
    stamps = START + pd.to_timedelta(seconds, "s")
    name = str(rng.choice(["t", "Time (s)", "time", "timestamp", "elapsed_time", "sec"]))
    spellings = [{name: stamps.strftime(style)} for style in STYLES]
    spellings += [{name: stamps}, {name: seconds + 1.7e9}, *[{name: seconds}] * 8]
    spellings.append({"Date": stamps.strftime("%Y-%m-%d"), "Time": stamps.strftime("%H:%M:%S")})
    parts = ("year", "month", "day", "hour", "minute", "second")
    spellings.append({part: getattr(stamps, part) for part in parts})
    return spellings[rng.integers(len(spellings))]


def table(layout, rng):
    if layout == "wide":
        heading = rng.choice(["{}({})", "{}_x={}"])
        values = {
            heading.format(n, x): w[:, k] for n, w in (("u", U), ("v", V)) for k, x in enumerate(X)
        }
        return pd.DataFrame(time_columns(SECONDS, rng) | values)
    if layout == "series":
        return pd.DataFrame(time_columns(SECONDS, rng) | {"u": U[:, 0], "v": V[:, 0]})
    order = rng.choice(["C", "F"])
    t, x = (mesh.ravel(order) for mesh in np.meshgrid(SECONDS, X, indexing="ij"))
    keys = time_columns(t, rng) | {"x": x}
    frame = pd.DataFrame(keys | {"u": U.ravel(order), "v": V.ravel(order)})
    return frame.melt(list(keys)) if layout == "name and value" else frame


def saved_table(frame, path, rng):
    frame = frame[list(rng.permutation(frame.columns))]
    container = rng.choice(["text", "text", "text", "gzip", "bz2", "zip", "parquet", "frame"])
    if container == "frame":
        return frame
    if container == "parquet":
        frame.to_parquet(path)
        return path
    separator, decimal = rng.choice([",.", ",.", ";.", ";,", "\t.", "\t,", "|.", " .", " ,"])
    ending = rng.choice(["\n", "\r\n"])
    text = frame.to_csv(
        index=rng.random() < 0.2, sep=separator, decimal=decimal, lineterminator=ending
    )
    title = rng.choice(["", "", "Tank 3, 12 May\n\n", "# rate: 20\n# gain: 1.5\n"])
    data = (title + text).encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    if container == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("table.csv", data)
    else:
        path.write_bytes({"gzip": gzip.compress, "bz2": bz2.compress}.get(container, bytes)(data))
    return path


def saved_arrays(path, rng):
    axes = ("time", "x")[:: rng.choice([1, -1])]
    dataset = xr.Dataset(
        {"u": (("time", "x"), U), "v": (("time", "x"), V)}, {"time": SECONDS, "x": X}
    )
    dataset = dataset.transpose(*axes).isel(x=slice(None, None, rng.choice([1, -1])))
    arrays = {name: variable.values for name, variable in dataset.variables.items()}
    container = rng.choice(["dict", "dataset", "npz", "mat", "scipy", "h5netcdf"])
    if container in ("dict", "dataset"):
        return arrays if container == "dict" else dataset
    if container in ("npz", "mat"):
        with path.open("wb") as file:
            np.savez(file, **arrays) if container == "npz" else savemat(file, arrays)
    else:
        dated = dataset.assign_coords(time=START + pd.to_timedelta(SECONDS, "s"))
        dated.to_netcdf(path, engine=container)
    return path


def test_any_spelling_gives_the_same_numbers_or_one_line(load, tmp_path):
    refusals = {}
    for seed in range(TRIALS):
        rng, path = np.random.default_rng(seed), tmp_path / str(seed)
        layout = rng.choice(["long", "wide", "series", "name and value", "arrays"])
        source = (
            saved_arrays(path, rng)
            if layout == "arrays"
            else saved_table(table(layout, rng), path, rng)
        )
        try:
            (run,) = load(source).runs
        except UserError as error:
            refusals[seed] = str(error)
            continue
        expected = {"t": SECONDS, "x": X, "u": U, "v": V}
        if layout == "series":
            expected = {"t": SECONDS, "u": U[:, 0], "v": V[:, 0]}
        found = {**run.coordinates, **run.fields}
        assert found.keys() == expected.keys(), seed
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, atol=1e-12, err_msg=f"seed {seed}")
    assert not any("\n" in message for message in refusals.values())
    assert len(refusals) <= 0.05 * TRIALS, refusals

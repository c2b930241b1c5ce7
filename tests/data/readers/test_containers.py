from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.io import savemat

from eqdiscover.data.readers import base
from eqdiscover.errors import UserError

GRIDS = Path(__file__).parents[4] / "shared" / "data" / "grids"


def save_npz(path, arrays):
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file[f"run/{name}"] = values


def save_mat73(path, arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in arrays.items():
            file[name] = np.atleast_2d(values).T
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


SAVERS = {
    "a.npz": save_npz,
    "a.mat": savemat,
    "struct.mat": lambda path, arrays: savemat(path, {"data": arrays, "title": "tank"}),
    "v73.mat": save_mat73,
    "a.h5": save_hdf5,
}


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize("transposed", [False, True])
def test_arrays_in_either_axis_order(name, transposed, sample, load, tmp_path):
    arrays = {
        "tt": sample.t,
        "x": sample.x[:, None],
        "usol": sample.u.T if transposed else sample.u,
    }
    SAVERS[name](tmp_path / name, arrays | {"nu": 0.1})
    observations = load(tmp_path / name)
    sample.check(observations)
    assert observations.names == {"t": "tt", "x": "x", "u": "usol"}


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf_with_timestamps_and_a_descending_axis(engine, sample, load, tmp_path):
    stamps = np.datetime64("2024-01-01") + (1000 * sample.t).astype("timedelta64[ms]")
    coordinates = {"time": stamps, "along": sample.x[::-1]}
    dataset = xr.Dataset({"u": (("along", "time"), sample.u.T[::-1])}, coordinates)
    dataset.to_netcdf(tmp_path / "a.nc", engine=engine)
    sample.check(load(tmp_path / "a.nc"))
    sample.check(load(dataset))
    sample.check(load(dataset["u"]))


def test_a_square_array_leaves_the_order_open_unless_meshgrids_settle_it(sample, load):
    t, x, u = sample.t, sample.x[:20], sample.u[:, :20]
    assert load({"t": t, "x": x, "u": u.T}).open_order
    times, places = np.meshgrid(t, x)
    observations = load({"T": times, "X": places, "u": u.T})
    assert not observations.open_order
    np.testing.assert_array_equal(observations.runs[0].fields["u"], u)


def test_three_space_axes_in_any_order(load):
    axes = {name: np.arange(size) / 2 for name, size in zip("txyz", (4, 5, 6, 7), strict=True)}
    u = np.random.default_rng(0).random((4, 5, 6, 7))
    (run,) = load(axes | {"u": u.transpose(2, 1, 3, 0)}).runs
    np.testing.assert_array_equal(run.fields["u"], u)


def test_single_precision_coordinates_become_even_again(sample, load):
    x = np.linspace(100, 101, 36)
    arrays = {"t": np.arange(20), "x": x.astype("f4"), "u": sample.u.astype("f4")}
    (run,) = load(arrays).runs
    assert np.ptp(np.diff(run.coordinates["x"])) < 1e-12
    assert run.fields["u"].dtype == run.coordinates["t"].dtype == float


def test_complex_fields_split_unless_the_imaginary_part_is_round_off(sample, load):
    axes = {"t": sample.t, "x": sample.x}
    sample.check(load(axes | {"u": sample.u + 1e-5j}))
    (run,) = load(axes | {"u": sample.u * (1 + 2j)}).runs
    assert list(run.fields) == ["ur", "ui"]
    np.testing.assert_allclose(run.fields["ui"], 2 * sample.u)


def test_a_state_matrix_gives_one_field_per_column(sample, load):
    (run,) = load({"t": sample.t, "X": sample.u[:, :3]}).runs
    assert list(run.fields) == ["X1", "X2", "X3"]
    np.testing.assert_array_equal(run.fields["X3"], sample.u[:, 2])


def test_a_profile_along_one_axis_is_a_given_field(sample, load):
    observations = load({"t": sample.t, "x": sample.x, "u": sample.u, "c": np.cos(sample.x)})
    assert observations.given == ("c",)
    np.testing.assert_array_equal(observations.runs[0].fields["c"][5], np.cos(sample.x))


def test_a_run_dimension_gives_runs(sample, load):
    values = ("run", "t", "x"), np.stack([sample.u, 2 * sample.u])
    observations = load(xr.Dataset({"u": values}, {"t": sample.t, "x": sample.x}))
    np.testing.assert_array_equal(observations.runs[1].fields["u"], 2 * sample.u)


def test_pickled_objects_are_never_loaded(sample, load, tmp_path):
    class Tripwire:
        def __reduce__(self):
            return (tmp_path / "unpickled").mkdir, ()

    arrays = {"t": sample.t, "x": sample.x, "u": sample.u, "meta": np.array([Tripwire()])}
    save_npz(tmp_path / "a.npz", arrays)
    sample.check(load(tmp_path / "a.npz"))
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("name", SAVERS)
def test_files_cut_short_or_too_large_are_refused(name, sample, load, tmp_path, monkeypatch):
    path = tmp_path / name
    SAVERS[name](path, {"t": sample.t, "x": sample.x, "u": sample.u})
    if name != "struct.mat":
        with monkeypatch.context() as patch:
            patch.setattr(base, "MAX_VALUES", 100)
            with pytest.raises(UserError, match="the limit is"):
                load(path)
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(UserError, match="cannot be opened.*cut short"):
        load(path)


def test_refusals_name_the_cause(sample, load, tmp_path):
    arrays = {"t": sample.t, "x": sample.x, "u": sample.u}
    for change, cause in [
        ({"x": np.zeros(36)}, "'x' is constant"),
        ({"x": np.arange(36) // 2}, "'x' has repeated values"),
        ({"x": sample.x[:30]}, r"no array has the shape.*u \(20x36\)"),
    ]:
        with pytest.raises(UserError, match=cause):
            load(arrays | change)
    save_npz(tmp_path / "tank.npz", arrays)
    with pytest.raises(UserError, match="no such file. Did you mean .*tank.npz"):
        load(tmp_path / "tnak.npz")


def test_a_solvers_by_products_are_left_out_and_its_mask_applied(sample, load):
    obstacle = np.abs(sample.x) < 0.3
    for mask in (obstacle, ~obstacle):
        arrays = {"t": sample.t, "x": sample.x, "u": sample.u, "u0": sample.u[0], "mask": mask}
        (run,) = load(arrays).runs
        assert list(run.fields) == ["u"]
        assert (np.isnan(run.fields["u"]) == obstacle).all()


@pytest.mark.parametrize("hiding", [True, False])
@pytest.mark.parametrize("filler", ["zero", "constant", "junk"])
def test_a_mask_may_hide_most_of_the_grid(hiding, filler, sample, load):
    hidden = sample.x > 0.7
    junk = np.random.default_rng(0).normal(size=sample.u.shape)
    u = np.where(hidden, {"zero": 0, "constant": 0.1, "junk": junk}[filler], sample.u)
    (run,) = load({"t": sample.t, "x": sample.x, "u": u, "mask": hidden == hiding}).runs
    np.testing.assert_array_equal(run.fields["u"], np.where(hidden, np.nan, sample.u))


def test_a_mask_that_reads_both_ways_is_refused(sample, load):
    with pytest.raises(UserError, match="either value"):
        load({"t": sample.t, "x": sample.x, "u": sample.u, "mask": sample.x > 0.7})


def test_stations_and_moving_sensors_are_points(sample, load):
    east, north = np.random.default_rng(0).random((2, 36))
    places = {"time": sample.t, "x": ("station", east), "y": ("station", north)}
    (run,) = load(xr.Dataset({"u": (("station", "time"), sample.u.T)}, places)).runs
    at_first = (run.coordinates["x"] == east[0]) & (run.coordinates["y"] == north[0])
    np.testing.assert_array_equal(run.fields["u"][at_first], sample.u[:, 0])
    drifting = east + 0.01 * sample.t[:, None]
    (run,) = load({"t": sample.t, "x": drifting, "u": 2 * drifting}).runs
    np.testing.assert_allclose(run.fields["u"], 2 * run.coordinates["x"])


@pytest.mark.skipif(not GRIDS.exists(), reason="the public grids are not beside the checkout")
@pytest.mark.parametrize(
    ("name", "fields", "shape"),
    [
        ("burgers", ["u"], (101, 256)),
        ("kdv", ["u"], (201, 512)),
        ("kuramoto_sivishinky", ["u"], (251, 1024)),
        ("nls", ["ur", "ui"], (501, 512)),
    ],
)
def test_the_public_grids(name, fields, shape, load):
    (run,) = load(GRIDS / f"{name}.mat").runs
    assert (list(run.fields), run.shape) == (fields, shape)


def test_equally_long_axes_of_space_are_open_unless_something_labels_them(load, tmp_path):
    t, x = np.arange(9.0), np.arange(12.0)
    u = np.random.default_rng(0).random((9, 12, 12))
    observations = load({"t": t, "x": x, "y": x, "u": u})
    assert observations.open_space
    assert not observations.open_order
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"time": t, "x": x, "y": x, "u": u})
        for dimension, label in zip(file["u"].dims, "tyx", strict=True):
            dimension.label = label
    east, north = np.meshgrid(x, x)
    for source in (tmp_path / "a.h5", {"t": t, "X": east, "Y": north, "u": u}):
        observations = load(source)
        assert not observations.open_space
        np.testing.assert_array_equal(observations.runs[0].fields["u"], u.swapaxes(1, 2))


def test_a_leading_axis_counts_runs_and_a_trailing_one_fields(sample, load):
    axes, pair = {"t": sample.t, "x": sample.x}, np.stack([sample.u, 2 * sample.u])
    observations = load(axes | {"u": pair, "nu": np.array([0.1, 0.2])})
    np.testing.assert_array_equal(observations.runs[1].fields["u"], 2 * sample.u)
    assert observations.given == ("nu",)
    assert load(axes | {"u": pair}, run="none").variables.fields == ("u1", "u2")
    assert load(axes | {"u": np.moveaxis(pair, 0, -1)}).variables.fields == ("u1", "u2")
    trajectories = load({"t": sample.t, "y": sample.u.T.reshape(12, 3, 20).swapaxes(1, 2)})
    assert (len(trajectories.runs), trajectories.variables.fields) == (12, ("y1", "y2", "y3"))


def test_groups_and_cells_that_are_alike_are_runs(sample, load, tmp_path):
    shared = {"t": sample.t, "x": sample.x}
    save_hdf5(tmp_path / "a.h5", shared | {"0/u": sample.u, "1/u": 2 * sample.u})
    cells = np.empty(2, object)
    cells[:] = [sample.u, 2 * sample.u]
    savemat(tmp_path / "cells.mat", shared | {"u": cells})
    savemat(tmp_path / "structs.mat", {"runs": [shared | {"u": u} for u in cells]})
    for name in ("a.h5", "cells.mat", "structs.mat"):
        np.testing.assert_array_equal(load(tmp_path / name).runs[1].fields["u"], 2 * sample.u)
    save_hdf5(tmp_path / "b.h5", shared | {"heat/data": sample.u, "salt/data": 2 * sample.u})
    assert len(load(tmp_path / "b.h5").variables.fields) == 2


@pytest.mark.parametrize("way", ["scipy", "h5netcdf", "opened", "hdf5"])
def test_packing_fill_values_and_valid_ranges_are_honoured(way, sample, load, tmp_path):
    packed = np.round((sample.u - 1) / 1e-3).astype("i2")
    attributes = {"scale_factor": 1e-3, "add_offset": 1.0}
    attributes["valid_range"] = np.array([packed.min(), packed.max()])
    packed[3, 4], packed[5, 6] = -32767, 9000
    source = tmp_path / "a.nc"
    if way == "hdf5":
        save_hdf5(source, {"t": sample.t, "x": sample.x, "u": packed})
        with h5py.File(source, "r+") as file:
            file["run/u"].attrs.update(attributes)
    else:
        dataset = xr.Dataset(
            {"u": (("t", "x"), packed, attributes)}, {"t": sample.t, "x": sample.x}
        )
        dataset.to_netcdf(source, engine="scipy" if way == "scipy" else "h5netcdf")
    u = load(xr.load_dataset(source) if way == "opened" else source).runs[0].fields["u"]
    assert np.argwhere(np.isnan(u)).tolist() == [[3, 4], [5, 6]]
    assert np.nanmax(np.abs(u - sample.u)) < 1e-3


def test_flags_bounds_and_auxiliary_coordinates_are_no_fields(sample, load):
    flags = np.zeros(sample.u.shape, "i1")
    flags[2, 3] = 4
    meanings = {"flag_values": [0, 4], "flag_meanings": "good bad"}
    about = {"units": "hours since 2000-01-01", "bounds": "edges"}
    dataset = xr.Dataset(
        {
            "u": (("n", "x"), sample.u, {"ancillary_variables": "quality"}),
            "quality": (("n", "x"), flags, meanings),
            "edges": (("n", "side"), sample.t[:, None] + [-0.1, 0.1]),
        },
        {"stamp": ("n", sample.t, about), "x": sample.x, "altitude": ("x", np.cos(sample.x))},
    )
    observations = load(dataset)
    (run,) = observations.runs
    assert list(run.fields) == ["u"]
    assert np.argwhere(np.isnan(run.fields["u"])).tolist() == [[2, 3]]
    np.testing.assert_allclose(run.coordinates["t"], 3600 * sample.t)
    assert all(name in " ".join(observations.notes) for name in ("quality", "edges", "altitude"))
    assert load(dataset, given="altitude").given == ("altitude",)


def test_a_dict_may_hold_none_but_not_uneven_rows(sample, load):
    series = [None, *sample.u[1:, 0]]
    field = [[None, *sample.u[0, 1:]], *sample.u[1:].tolist()]
    for source in ({"t": sample.t, "u": series}, {"t": sample.t, "x": sample.x, "u": field}):
        assert np.isnan(load(source).runs[0].fields["u"]).sum() == 1
    with pytest.raises(UserError, match="'u' are uneven"):
        load({"t": sample.t, "u": [[1, 2], [3]]})


def test_dates_with_a_time_zone_count_in_seconds(sample, load):
    dates = pd.date_range("2024-01-01", periods=20, freq="250ms", tz="Europe/Berlin")
    sample.check(load({"t": dates, "x": sample.x, "u": sample.u}))


def test_a_step_stands_in_for_the_time_vector(sample, load):
    sample.check(load({"x": sample.x, "u": sample.u.T}, step=0.25))


def test_a_chosen_field_that_does_not_fit_is_refused(sample, load):
    with pytest.raises(UserError, match="no array has the shape"):
        load({"t": sample.t, "x": sample.x, "u": sample.u, "v": sample.u[1:]}, fields=["u", "v"])

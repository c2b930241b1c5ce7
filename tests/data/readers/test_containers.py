from pathlib import Path

import h5py
import numpy as np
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
    with pytest.raises(UserError, match="damaged"):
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

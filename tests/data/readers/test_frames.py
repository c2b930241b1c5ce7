import numpy as np
import pandas as pd
import pytest
import xarray

from eqdiscover.errors import UserError


def tables(sample, folder, name, columns=("x", "u")):
    """One file per time, in the order that a shell would list them."""
    for index, (time, rows) in enumerate(sample.frame().groupby("t")):
        rows[list(columns)].to_csv(folder / name.format(index=index, time=time), index=False)
    return sorted(folder.glob("*.csv"))


def test_the_number_in_the_name_orders_the_frames(sample, load, tmp_path):
    sample.check(load(*tables(sample, tmp_path, "cam2_{index}.csv"), step=0.25), 1e-15)


def test_without_a_step_that_number_is_the_time(sample, load, tmp_path):
    observations = load(*tables(sample, tmp_path, "u_{time}.csv"))
    sample.check(observations, 1e-15)
    assert "problem.step" in observations.notes[-1]


def test_a_time_in_each_file_wins_over_its_name(sample, load, tmp_path):
    sample.check(load(*tables(sample, tmp_path, "u_{index}.csv", "txu")), 1e-15)
    frames = list(zip(sample.t, sample.u, strict=True))[::-1]
    sample.check(load(*({"t": t, "x": sample.x, "u": u} for t, u in frames)))
    for index, (t, u) in enumerate(frames):
        date = pd.Timestamp("2020-01-01") + pd.Timedelta(seconds=t)
        frame = xarray.Dataset({"u": (("time", "x"), u[None])}, {"time": [date], "x": sample.x})
        frame.to_netcdf(tmp_path / f"{index}.nc", engine="h5netcdf")
    sample.check(load(*tmp_path.glob("*.nc")))


def test_frames_at_other_places_become_points(load):
    rng = np.random.default_rng(0)
    frames = [
        pd.DataFrame(rng.uniform(size=(30, 3)), columns=[*"xyu"]).assign(t=t) for t in range(5)
    ]
    (run,) = load(*frames).runs
    assert list(run.coordinates) == ["t", "x", "y"]
    assert set(run.fields["u"][run.coordinates["t"] == 3]) == set(frames[3]["u"])


def test_a_question_without_time_keeps_its_runs(sample, load, tmp_path):
    assert len(load(*tables(sample, tmp_path, "u_{index}.csv"), target="u_xx").runs) == 20


def test_names_that_give_no_order_are_refused(sample, load, tmp_path):
    with pytest.raises(UserError, match="no one number"):
        load(*tables(sample, tmp_path, "u_{index}_{time}.csv"))

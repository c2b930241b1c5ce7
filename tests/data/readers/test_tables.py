import numpy as np
import pandas as pd
import pytest

from eqdiscover.data.observations import Grid, Points
from eqdiscover.errors import UserError
from eqdiscover.model.parser import parse


def test_gaps_a_dead_sensor_and_an_obstacle_leave_a_grid(sample, load):
    frame = sample.frame()
    absent = np.random.default_rng(0).random(len(frame)) < 0.05
    absent |= (frame.x == 0) | (frame.x.between(1, 1.5) & (frame.t > 2))
    (run,) = load(frame[~absent]).runs
    np.testing.assert_allclose(run.coordinates["x"], sample.x, atol=1e-12)
    np.testing.assert_array_equal(np.isnan(run.fields["u"]).ravel(), absent)


def test_fill_values_count_as_missing(sample, load):
    frame = sample.frame()
    frame.loc[[3, 4], "u"] = -9999, np.inf
    assert np.isnan(load(frame).runs[0].fields["u"]).sum() == 2


def test_rounded_coordinates_become_even_and_uneven_ones_stay(load):
    def read_back(x):
        t, places = np.meshgrid(np.arange(5), x)
        frame = pd.DataFrame({"t": t.ravel(), "x": places.ravel(), "u": (t + places).ravel()})
        return load(frame).runs[0].coordinates["x"]

    even = np.linspace(0, 2 * np.pi, 64)
    np.testing.assert_allclose(read_back(even.round(3)), even, atol=1e-4)
    for uneven in (even**1.5, even + 1e-3 * np.sin(even), (even**1.5).round(3)):
        np.testing.assert_array_equal(read_back(uneven), uneven)


def test_sensors_and_scattered_readings_are_points(sample, load):
    frame = sample.frame()
    sensors = load(frame[frame.x.isin(sample.x[[0, 1, 5, 6, 9, 14, 20, 21, 22, 27, 30, 33, 35]])])
    scattered = load(pd.DataFrame(np.random.default_rng(0).random((200, 3)), columns=list("txu")))
    for observations, count in ((sensors, 13 * 20), (scattered, 200)):
        assert isinstance(observations.runs[0], Points)
        assert observations.runs[0].shape == (count,)
        assert observations.variables.axes == ("t", "x")


@pytest.mark.parametrize("names", ["xyz", "xv", "SEIR", "TN"])
def test_one_row_per_time_is_an_ode(names, sample, load):
    frame = pd.DataFrame({"t": sample.t} | {n: sample.u[:, 4 * k] for k, n in enumerate(names)})
    observations = load(frame)
    assert isinstance(observations.runs[0], Grid)
    assert observations.variables.axes == ("t",)
    assert observations.variables.fields == tuple(names)


def test_awkward_field_names_become_usable_symbols(sample, load):
    names = ["N", "E", "I", "beta", "lambda", "temp %", "2nd flow", "θ", "<b>", "temp (K)", "N_x"]
    frame = sample.frame().drop(columns="u")
    observations = load(frame.assign(**{n: sample.u.ravel() + k for k, n in enumerate(names)}))
    variables = observations.variables
    assert variables.fields[:6] == ("N", "E", "I", "beta", "lambda_", "temp")
    assert [observations.names[field] for field in variables.fields] == names
    for field in variables.fields:
        assert variables.derivative(str(parse(f"{field}_x", variables))) == (field, (0, 1))


def test_keys_name_the_roles(sample, load):
    frame = sample.frame().set_axis(["age (d)", "size", "count"], axis="columns")
    frame = frame.assign(wind=frame["count"] ** 2, other=-frame["count"])
    observations = load(frame, time="age", space=["SIZE"], fields=["count"], given=["wind"])
    assert observations.names == {"t": "age (d)", "x": "size", "count": "count", "wind": "wind"}
    assert observations.evolving == ("count",)
    with pytest.raises(UserError, match="Did you mean 'size'"):
        load(frame, space=["siez"])


def test_runs_come_from_a_column_or_from_several_sources(sample, load):
    first, second = sample.frame(), sample.frame().eval("u = 2*u")
    stacked = pd.concat([first.assign(run="a"), second.assign(run="b")])
    for observations in (load(stacked), load(first, second[["u", "x", "t"]])):
        np.testing.assert_array_equal(observations.runs[1].fields["u"], 2 * sample.u)
    with pytest.raises(UserError, match="the runs differ"):
        load(first, second.rename(columns={"u": "v"}))


def test_a_target_made_of_columns_takes_any_table(load):
    rng = np.random.default_rng(0)
    plain = pd.DataFrame(rng.random((50, 3)), columns=["x", "mass", "y"])
    assert load(plain).variables.fields == ("x", "mass", "y")
    replicates = pd.DataFrame({"t": np.arange(50) // 5, "s": rng.random(50)})
    assert load(replicates, target="log(s)").runs[0].shape == (50,)
    observations = load(replicates, target="s_t")
    assert isinstance(observations.runs[0], Points)
    assert "replicates" in observations.notes[0]


def test_a_frames_index_may_hold_the_coordinates(sample, load):
    sample.check(load(sample.frame().set_index(["x", "t"])))
    sample.check(load(sample.frame().pivot(index="t", columns="x", values="u")))


def test_the_grid_decides_what_is_a_position(sample, load):
    frame = sample.frame()
    sample.check(load(frame.rename(columns={"x": "r"})))
    variables = load(frame.rename(columns={"u": "depth"}).assign(v=frame.u**2)).variables
    assert (variables.axes, variables.fields) == (("t", "x"), ("depth", "v"))


def test_stacked_runs_of_an_ode_are_not_taken_for_positions(sample, load):
    runs = [
        pd.DataFrame({"t": sample.t, "x": sample.u[:, k], "y": sample.u[:, -k]}) for k in (1, 9)
    ]
    with pytest.raises(UserError, match="problem.run"):
        load(pd.concat(runs))


def test_seconds_since_1970_count_from_the_first(sample, load):
    sample.check(load(sample.frame().eval("t = t + 1.7e9")))


def test_a_formulas_table_keeps_its_names(load):
    for names in (["T", "V", "P"], ["a2", "a4", "a6", "a8", "P"]):
        frame = pd.DataFrame(np.random.default_rng(0).random((50, len(names))), columns=names)
        assert load(frame, target="P").variables.fields == tuple(names)

import numpy as np
import pandas as pd
import pytest

from eqdiscover.algebra.parser import parse
from eqdiscover.data.observations import Grid, Points
from eqdiscover.errors import UserError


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


def test_numbered_columns_are_fields_unless_space_says_otherwise(sample, load):
    names = ["x1", "x2", "x3", "x5"]
    frame = pd.DataFrame(sample.u[:, :4], columns=names).assign(t=sample.t)
    assert load(frame).variables.fields == tuple(names)
    assert set(load(frame, space="x").runs[0].coordinates["x"]) >= {1, 2, 3, 5}
    many = pd.DataFrame(sample.u).add_prefix("x").assign(t=sample.t)
    assert load(many).variables.axes == ("t", "x")
    assert load(many, fields=names).variables.fields == tuple(names)
    assert len(load(many, space=[]).variables.fields) == 36


def test_headings_that_read_two_ways_are_refused(sample, load):
    wide = pd.DataFrame(sample.u, columns=sample.x + 2).add_prefix("u-").assign(t=sample.t)
    with pytest.raises(UserError, match="the dash may be a sign"):
        load(wide)
    with pytest.raises(UserError, match=r"problem.space=\[\]"):
        load(pd.DataFrame(sample.u[:, :4]).assign(t=sample.t))


@pytest.mark.parametrize("clock", ["sec", "zeit", "n"])
def test_a_temperature_is_not_taken_for_time(clock, sample, load):
    for temperature in (20 + 60 * np.exp(-sample.t), 80 - 60 * np.exp(-sample.t)):
        observations = load(pd.DataFrame({clock: sample.t, "T": temperature}))
        assert "T" in observations.variables.fields
    assert load({"T": sample.t**2, "Y": sample.u[:, :2]}).names["t"] == "T"


@pytest.mark.parametrize("name", ["subject", "id", "Patient ID", "run"])
def test_runs_may_be_as_short_as_one_row(name, load):
    frame = pd.DataFrame({name: [7, 7, 7, 3, 5, 5], "t": [0, 1, 2, 0, 0, 1], "c": range(6)})
    observations = load(frame.assign(dose=frame[name] / 2, rownames=range(6)))
    assert [list(run.fields["c"]) for run in observations.runs] == [[0, 1, 2], [3], [4, 5]]
    assert (observations.evolving, observations.given) == (("c",), ("dose",))


def test_an_id_of_rows_or_sensors_marks_no_runs(sample, load):
    frame = sample.frame()
    sample.check(load(frame.assign(id=frame.index)))
    sample.check(load(frame.assign(id=frame.index % 36)))


def test_repeats_that_a_column_tells_apart_are_no_replicates(sample, load):
    frame = pd.DataFrame({"t": sample.t.repeat(2), "h": sample.u[:, :2].ravel()})
    frame["ball"] = ["golf", "tennis"] * 20
    with pytest.raises(UserError, match="'ball' tells the rows apart"):
        load(frame)
    np.testing.assert_array_equal(load(frame, run="ball").runs[1].fields["h"], sample.u[:, 1])


def test_replicates_of_a_state_x_are_no_positions(sample, load):
    t = sample.t.repeat(3)
    noise = np.random.default_rng(0).normal(0, 0.02, (2, 60))
    frame = pd.DataFrame({"t": t, "x": np.sin(t) + noise[0], "v": np.cos(t) + noise[1]})
    assert load(frame).variables.fields == ("x", "v")


def test_an_hour_beside_the_day_is_no_position(load):
    day, hour = np.divmod(np.arange(240), 24)
    frame = pd.DataFrame({"hour": hour, "u": np.arange(240) ** 2})
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    (run,) = load(frame.assign(date=dates.strftime("%Y-%m-%d"))).runs
    np.testing.assert_array_equal(run.coordinates["t"], 3600 * np.arange(240))
    with pytest.raises(UserError, match="'day' tells the rows apart"):
        load(frame.assign(day=day))


def test_times_may_span_many_decades(load):
    times = np.append(0, np.geomspace(1e-6, 1e11, 100))
    (run,) = load({"t": times, "c": 1 / (1 + times)}).runs
    np.testing.assert_array_equal(run.coordinates["t"], times)


def test_a_step_gives_the_time_of_each_row(sample, load):
    sample.check(load(sample.frame().drop(columns="t"), step=0.25))
    sample.check(load(pd.DataFrame(sample.u, columns=sample.x), step=0.25))
    iterates = pd.DataFrame({"run": [1, 1, 1, 1, 2, 2], "x": [0.4, np.nan, 0.3, 0.8, 0.5, 0.9]})
    for options in ({"step": 1}, {"target": "x_next"}):
        first, second = load(iterates, **options).runs
        assert (list(first.coordinates["t"]), list(second.fields["x"])) == (
            [0, 1, 2, 3],
            [0.5, 0.9],
        )


def test_pooled_runs_are_matched_by_name_and_unit(sample, load):
    frame = pd.DataFrame({"t (s)": sample.t, "V(n1)": sample.u[:, 0], "V(n2)": sample.u[:, 9]})
    swapped = frame.iloc[:, ::-1].rename(columns={"t (s)": "time [sec]"})
    for run in load(frame, swapped).runs:
        np.testing.assert_array_equal(run.fields["V_n2"], sample.u[:, 9])
    for other in ("t (ms)", "time_ms", "hours"):
        with pytest.raises(UserError, match="Use one unit"):
            load(frame, frame.rename(columns={"t (s)": other}))


def test_an_index_of_dates_is_time_under_any_name(sample, load):
    stamps = pd.date_range("2024-01-01", periods=20, freq="min", name="Messzeitpunkt")
    (run,) = load(pd.DataFrame({"T": sample.u[:, 0]}, stamps)).runs
    np.testing.assert_array_equal(run.coordinates["t"], 60 * np.arange(20))

"""`Discovery.simulate` against exact solutions."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from eqdiscover import Discovery, UserError, prediction
from eqdiscover.algebra.equation import Equation
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.report.description import Description
from eqdiscover.report.record import Report
from eqdiscover.result import Curve, Finding, Result

CIRCLE = np.arange(32) * np.pi / 16


def equations(model):
    return tuple(map(Equation.from_text, model.split(";")))


def found(model, columns, x=None, names=None, **more):
    axes = {"t": np.arange(3.0)} | ({} if x is None else {"x": x})
    fields = {name: np.zeros([len(axis) for axis in axes.values()]) for name in columns.split()}
    data = Description.of(Observations((Grid(axes, fields),), names=names or {}))
    findings = tuple(Finding(equation, "supported", "") for equation in equations(model))
    return Discovery(Report(Result(findings, "table", "ols", **more), data))


def step_response(t, switch):
    return 1 - np.exp(-np.maximum(t - switch, 0))


def test_the_band_adds_the_perturbations_in_squares_and_is_made_only_when_read(monkeypatch):
    moved = equations("a_t = -1.001*a"), equations("a_t = -a + 0.002")
    model, t = found("a_t = -a", "a", perturbations=moved), np.linspace(0, 3, 7)
    runs, simulate = [], prediction.simulate
    monkeypatch.setattr(prediction, "simulate", lambda *a, **k: runs.append(1) or simulate(*a, **k))
    result = model.simulate([1], t)
    assert "a_std" in repr(result)
    assert len(runs) == 1
    exact = np.hypot(0.001 * t * np.exp(-t), 0.002 * step_response(t, 0))
    np.testing.assert_allclose(result["a_std"], exact, rtol=2e-3)
    assert float(result["a_std"].sel(t=3)) == pytest.approx(exact[-1], rel=2e-3)
    assert len(runs) == 3
    assert pickle.loads(pickle.dumps(model.simulate([1], t))).identical(result)
    assert list(model.simulate([1], t, band=False)) == ["a"]


def test_unmeasured_states_give_the_measured_columns():
    t = np.array([0, 0.5, 2])
    model = found("a_t = -a; b_t = a - b; y = 2*a + b; z = a(t - 1) + Q", "y z Q")
    result = model.simulate({"a": 1, "b": 0}, t, given={"Q": 5})
    np.testing.assert_allclose(result["y"], (2 + t) * np.exp(-t), rtol=1e-6)
    np.testing.assert_allclose(result["z"], [6, 6, 5 + np.exp(-1)], rtol=1e-6)
    with pytest.raises(UserError, match="lacks b"):
        model.simulate({"a": 1}, t)


@pytest.mark.parametrize("lag", [0, 1.3])
def test_a_step_is_held_up_to_its_sample_and_may_be_delayed(lag):
    t = np.arange(12.0)
    heating = np.where((t >= 2) & (t < 7), 1.0, 0.0)
    result = found(f"a_t = Q(t - {lag}) - a", "a Q").simulate([0], t, given={"Q": heating})
    exact = step_response(t, 2 + lag) - step_response(t, 7 + lag)
    np.testing.assert_allclose(result["a"], exact, atol=1e-6)


def test_a_smooth_input_stays_smooth_on_both_sides_of_a_jump():
    t = np.arange(201) / 20
    result = found("a_t = Q", "a Q").simulate([0], t, given={"Q": np.cos(t) + 3 * (t >= 4)})
    np.testing.assert_allclose(result["a"], np.sin(t) + 3 * np.maximum(t - 4, 0), atol=1e-4)


def test_a_smooth_input_is_delayed_between_its_samples():
    t = np.arange(101) / 10
    result = found("a_t = Q(t - 0.73)", "a Q").simulate([0], t, given={"Q": np.sin(t)})
    np.testing.assert_allclose(result["a"], 1 - np.cos(np.maximum(t - 0.73, 0)), atol=1e-6)


@pytest.mark.parametrize("periodic", [True, False])
def test_a_source_in_a_pde_switches_on(periodic):
    t, x = np.arange(6.0), CIRCLE if periodic else np.linspace(0, np.pi, 40)
    source = np.outer(t >= 2, np.sin(x))
    model = found("u_t = u_xx + q(t - 0.5)", "u q", x)
    result = model.simulate(0 * x, t, given={"q": source}, periodic=periodic)
    np.testing.assert_allclose(result["u"], np.outer(step_response(t, 2.5), np.sin(x)), atol=1e-3)


def test_a_delayed_state_has_a_constant_history():
    result = found("a_t = -a(t - 1)", "a").simulate([1], [0, 1, 2, 3])
    np.testing.assert_allclose(result["a"], [1, 0, -1 / 2, -1 / 6], atol=1e-6)


def test_fitted_functions_are_interpolated_and_widen_the_band():
    at, t = np.linspace(0, 2, 9), np.array([0, 1, 3])
    model = found("a_t = -f1(a)", "a", functions={"f1": Curve("a", at, at**2, 1e-3 * at**2)})
    result = model.simulate([1], t)
    np.testing.assert_allclose(result["a"], 1 / (1 + t), rtol=1e-6)
    np.testing.assert_allclose(result["a_std"], 1e-3 * t / (1 + t) ** 2, rtol=2e-3)


def test_a_pde_takes_functions_of_space_and_of_the_field():
    x, at = np.linspace(0, 1, 40), np.linspace(-2, 2, 5)
    curves = {"D": Curve("x", x, x * (1 - x), 0 * x), "f": Curve("u", at, -at, 0 * at)}
    model = found("u_t = D(x)*u_xx + f(u)", "u", x, functions=curves)
    result = model.simulate(x * (1 - x), [0, 0.5], periodic=False)
    np.testing.assert_allclose(result["u"][1], x * (1 - x) * np.exp(-1.5), atol=1e-5)


def test_a_map_takes_one_step_per_time():
    model = found("x_next = 3.5*x - 3.5*x**2 + Q", "x x_next Q")
    result = model.simulate([0.5], range(3), given={"Q": [0, 0.1, 0.3]})
    np.testing.assert_allclose(result["x"], [0.5, 0.875, 0.4828125])
    assert model.simulate([9], range(20), given={"Q": 0}).status == "blew_up"
    fibonacci = found("x_next = x + x(t - 1)", "x x_next").simulate([1], range(5))
    assert fibonacci["x"].values.tolist() == [1, 2, 3, 5, 8]


DATES = pd.date_range("2024-03-01", periods=3, freq="min")


@pytest.mark.parametrize(
    "t",
    [
        DATES,
        DATES.to_numpy().astype("datetime64[m]"),
        pd.Series(DATES.tz_localize("UTC")),
        list(DATES.to_pydatetime()),
        DATES - DATES[0],
    ],
)
def test_dates_and_durations_count_in_seconds(t):
    result = found("a_t = -0.01*a", "a").simulate([1], t)
    np.testing.assert_allclose(result["a"], np.exp([0, -0.6, -1.2]), rtol=1e-6)
    assert (result.indexes["t"] == pd.Index(t)).all()


def test_dates_are_refused_where_the_origin_of_time_matters():
    with pytest.raises(UserError, match="seconds"):
        found("a_t = sin(t)", "a").simulate([1], DATES)


def test_labels_decide_which_value_is_which():
    model = found("a_t = -a; b_t = Q", "a b Q", names={"a": "a (mg)"})
    row = pd.Series({"when": DATES[0], "b": 5.0, "a (mg)": 1.0})
    pulse = pd.Series([0, 0, 1, 1, 0, 0, 0.0], np.arange(7.0))[::-1]
    result = model.simulate(row, [0, 6], given={"Q": pulse})
    np.testing.assert_allclose(result.isel(t=1).to_array(), [np.exp(-6), 7], rtol=1e-5)


def test_a_labelled_start_is_laid_on_the_grid():
    model = found("u_t = -u_x", "u", CIRCLE)
    start = xr.DataArray(np.sin(CIRCLE), {"x": CIRCLE})[::-1]
    for labelled in (start, start.to_series(), start.to_dataset(name="u")):
        result = model.simulate(labelled, [0, 1])
        np.testing.assert_allclose(result["u"][1], np.sin(CIRCLE - 1), atol=1e-6)
    with pytest.raises(UserError, match="labels of u"):
        model.simulate(start.assign_coords(x=CIRCLE + 9), [0, 1])

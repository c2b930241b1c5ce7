"""`model=` on data from SciPy or from exact solutions, with no starting values."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import eqdiscover


def noisy(values, level, seed=0):
    return values + level * values.std() * np.random.default_rng(seed).standard_normal(values.shape)


def solved(rates, start, t):
    return solve_ivp(rates, t[[0, -1]], start, "LSODA", t, rtol=1e-10, atol=1e-12).y


def values(found):
    return {name: constant.value for name, constant in found.constants.items()}


def logistic(t, rate=0.8, capacity=50.0, first=2.0):
    return capacity / (1 + (capacity / first - 1) * np.exp(-rate * t))


def test_the_error_bar_of_a_decay_is_that_of_least_squares():
    t = np.linspace(0, 4, 200)
    readings = noisy(3 * np.exp(-0.7 * t), 0.02)
    found = eqdiscover.discover({"t": t, "x": readings}, model="x_t = -k*x")
    slopes = np.column_stack([3 * t * np.exp(-0.7 * t), np.exp(-0.7 * t)])
    noise = np.std(readings - 3 * np.exp(-0.7 * t))
    expected = noise * np.linalg.inv(slopes.T @ slopes)[0, 0] ** 0.5
    assert found.verdict == "supported"
    assert found.constants["k"].std == pytest.approx(expected, rel=0.1)
    assert found.constants["k"].value == pytest.approx(0.7, abs=3 * expected)
    assert found.misfit == pytest.approx(0.02, rel=0.15)
    assert found.forecast_error < 0.04


def test_a_chemostat_gives_its_five_shared_constants():
    def rates(_, state):
        food, cells = state
        growth = 0.9 * food / (1.5 + food)
        return 0.25 * (8 - food) - growth * cells / 0.45, (growth - 0.25) * cells

    t = np.linspace(0, 25, 150)
    runs = [
        {"t": t, "S": noisy(food, 0.02, seed), "X": noisy(cells, 0.02, seed + 9)}
        for seed, (food, cells) in enumerate(solved(rates, s, t) for s in ([1, 0.05], [12, 0.5]))
    ]
    model = ["S_t = D*(feed - S) - mu*S/(K + S)*X/Y", "X_t = mu*S/(K + S)*X - D*X"]
    expected = {"D": 0.25, "feed": 8, "mu": 0.9, "K": 1.5, "Y": 0.45}
    assert values(eqdiscover.discover(runs, model=model)) == pytest.approx(expected, rel=0.04)


def test_a_stiff_system():
    t = np.geomspace(1e-4, 10, 80)
    a, b = solved(lambda _, s: (-2000 * (s[0] - s[1]), 0.2 * s[0] - 0.5 * s[1]), [0, 1], t)
    data = {"t": t, "a": noisy(a, 0.01), "b": noisy(b, 0.01, 1)}
    found = eqdiscover.discover(data, model="a_t = -fast*(a - b); b_t = 0.2*a - slow*b")
    assert values(found) == pytest.approx({"fast": 2000, "slow": 0.5}, rel=0.05)


def test_a_state_that_was_not_measured():
    t = np.linspace(0, 30, 60)
    _, ill = solved(lambda _, s: (-0.8 * s[0] * s[1], (0.8 * s[0] - 0.25) * s[1]), [0.99, 0.01], t)
    model = "S_t = -beta*S*I; I_t = beta*S*I - gamma*I; S(0) = 0.99; cases = 500*I"
    found = eqdiscover.discover({"t": t, "cases": noisy(500 * ill, 0.02)}, model=model)
    assert values(found) == pytest.approx({"beta": 0.8, "gamma": 0.25}, rel=0.04)


def test_a_constant_of_each_run_and_the_hint_at_it():
    t, rates = np.linspace(0, 10, 40), [0.6, 0.8, 1.1]
    runs = [{"t": t, "N": noisy(logistic(t, r), 0.01, seed)} for seed, r in enumerate(rates)]
    found = eqdiscover.discover(runs, model="N_t = r(run)*N*(1 - N/K)")
    assert values(found)["r"] == pytest.approx(rates, rel=0.03)
    assert values(found)["K"] == pytest.approx(50, rel=0.01)
    pooled = eqdiscover.discover(runs, model="N_t = r*N*(1 - N/K)")
    assert pooled.verdict != "supported"
    assert any("r(run)" in note for note in pooled.result.notes)


def test_a_lag_in_an_input_that_steps():
    t = np.linspace(0, 40, 201)
    steps = {4.0: 1.0, 17.0: -1.5, 28.0: 1.0}
    heat = sum(size * (t > at - 1e-9) for at, size in steps.items())
    temp = sum(2 * size * -np.expm1(-(t - at - 1.5).clip(0) / 3) for at, size in steps.items())
    data = {"t": t, "Q": heat, "temp": noisy(temp, 0.01)}
    found = eqdiscover.discover(data, model="temp_t = (gain*Q(t - lag) - temp)/tau")
    assert values(found) == pytest.approx({"gain": 2, "lag": 1.5, "tau": 3}, rel=0.03)


def test_a_column_that_never_changes_may_stand_in_the_model():
    t = np.linspace(0, 5, 50)
    table = pd.DataFrame({"t": t, "room": 20.0, "temp": noisy(20 + 60 * np.exp(-0.5 * t), 0.01)})
    found = eqdiscover.discover(table, model="temp_t = -k*(temp - room)")
    assert values(found)["k"] == pytest.approx(0.5, rel=0.03)


def test_constants_that_only_appear_together_are_named():
    t = np.linspace(0, 4, 60)
    found = eqdiscover.discover({"t": t, "x": noisy(np.exp(-t), 0.01)}, model="x_t = -a*b*x")
    assert found.verdict == "ambiguous"
    assert "a and b" in found.reason


def test_bounds_hold():
    t = np.linspace(0, 10, 40)
    data, model = {"t": t, "N": noisy(logistic(t), 0.01)}, "N_t = r*N*(1 - N/K)"
    found = eqdiscover.discover(data, model=model, constants={"K": [10, 45]})
    assert values(found)["K"] <= 45
    assert found.verdict != "supported"


@pytest.mark.parametrize(("seconds", "unit"), [(1e-4, 1e5), (3600.0, 1e-6)])
def test_units_and_row_order_change_nothing(seconds, unit):
    t, model = np.linspace(0, 10, 40), "N_t = r*N*(1 - N/K)"
    table = pd.DataFrame({"t": t, "N": noisy(logistic(t), 0.02)})
    first = values(eqdiscover.discover(table, model=model))
    other = (table * [seconds, unit]).sample(frac=1, random_state=0)
    expected = {"r": first["r"] / seconds, "K": first["K"] * unit}
    assert values(eqdiscover.discover(other, model=model)) == pytest.approx(expected, rel=1e-3)


def test_sensors_with_offsets_and_gains_on_a_rod():
    t, x = np.meshgrid(np.linspace(0, 200, 300), np.linspace(0, 8, 5), indexing="ij")
    depths = np.sqrt(2 * 0.6 / np.array([0.05, 0.13]))
    field = sum(np.exp(-x / d) * np.sin(1.2 / d**2 * t - x / d) for d in depths)
    readings = noisy(field * [1, 1.02, 0.98, 1.02, 1] + [0, 0.05, -0.04, 0.03, 0], 0.01)
    table = pd.DataFrame({"t": t.ravel(), "x": x.ravel(), "T": readings.ravel()})
    found = eqdiscover.discover(table, model="T_t = D*T_xx")
    assert values(found)["D"] == pytest.approx(0.6, rel=0.05)


def test_three_dots_search_for_the_rest():
    t, x = np.meshgrid(np.linspace(0, 3, 90), np.linspace(-25, 25, 200), indexing="ij")
    # The front of KdV-Burgers, u_t = -u*u_x + u_xx - 0.2*u_xxx, twice with different speeds.
    fronts = [
        speed + 1.2 - 0.6 * (1 + np.tanh(0.5 * (x - speed * t))) ** 2 for speed in (0.5, -2.0)
    ]
    runs = [{"t": t[:, 0], "x": x[0], "u": u} for u in fronts]
    found = eqdiscover.discover(runs, model="u_t = -c*u*u_x + ...")
    terms = {str(term): c for term, c in found.equations[0].by_term().items()}
    assert values(found)["c"] == pytest.approx(1, rel=0.01)
    assert terms == pytest.approx({"u*u_x": -1, "u_xx": 1, "u_xxx": -0.2}, rel=0.01)


@pytest.mark.parametrize(
    ("model", "constants", "words"),
    [
        ("x_t + k*x", {}, "is no equation"),
        ("x_t = -k*x; x_t = 1", {}, "same left side"),
        ("y_t = -k*y", {}, "explains none of the columns"),
        ("x_t = -k*x; x(2) = 1", {}, "is no start"),
        ("x_t = -k(x + 1)", {}, "Write a \\* for a product"),
        ("x_t = -k*x", {"c": 1}, "constant"),
        ("x_t = -k*x", {"k": [2, 1]}, "bounds"),
        ("x_t = __import__('os')", {}, ""),
    ],
)
def test_mistakes_get_one_line(model, constants, words):
    t = np.linspace(0, 4, 60)
    with pytest.raises(eqdiscover.UserError, match=words or None) as caught:
        eqdiscover.discover({"t": t, "x": np.exp(-t)}, model=model, constants=constants)
    assert "\n" not in str(caught.value)

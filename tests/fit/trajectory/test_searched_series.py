"""Searches on time series from SciPy or from exact solutions."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import eqdiscover
from eqdiscover.judge import ruling
from eqdiscover.judge.rivals import find_rivals


def series(rates, start, end, count=150, noise=0.01, names="xyz", seed=0):
    t, rng = np.linspace(0, end, count), np.random.default_rng(seed)
    states = solve_ivp(lambda t, s: rates(*s), (0, end), start, t_eval=t, rtol=1e-10, atol=1e-12).y
    pairs = zip(names, states, strict=False)
    return {"t": t} | {n: v + noise * v.std() * rng.standard_normal(count) for n, v in pairs}


def terms(found, index=0):
    return {str(term): c for term, c in found.equations[index].by_term().items()}


def test_a_pendulum_has_a_sine_even_if_its_angle_wraps():
    data = series(lambda x, v: (v, -4 * np.sin(x) - 0.2 * v), [0, 6], 20, 400, 0.002, "x")
    data["x"] = (data["x"] + np.pi) % (2 * np.pi) - np.pi
    assert terms(eqdiscover.discover(data)) == pytest.approx({"sin(x)": -4, "x_t": -0.2}, rel=0.02)


def test_saturation_is_no_polynomial():
    found = eqdiscover.discover(series(lambda x: [-2 * x / (0.7 + x)], [6], 6, noise=0))
    assert found.verdict == "supported"
    (x,) = (rhs := found.equations[0].rhs).free_symbols
    assert float(rhs.subs(x, 20)) == pytest.approx(-40 / 20.7, rel=1e-3)


@pytest.mark.parametrize("samples", [15, 100])
def test_light_damping_is_kept(samples):
    t = np.arange(10 * samples) * 2 * np.pi / samples
    found = eqdiscover.discover({"t": t, "x": np.exp(-0.005 * t) * np.cos(t)})
    assert terms(found) == pytest.approx({"x": -1, "x_t": -0.01}, rel=0.01)


def test_noise_that_multiplies_does_not_hide_a_spiking_cycle():
    data = series(lambda x, y: (x * (2 - 1.3 * y), y * (1.5 * x - 3)), [8, 3], 10, noise=0)
    factors = 1 + 0.05 * np.random.default_rng(0).standard_normal((2, 150))
    found = eqdiscover.discover(data | {"x": data["x"] * factors[0], "y": data["y"] * factors[1]})
    assert terms(found, 0) == pytest.approx({"x": 2, "x*y": -1.3}, rel=0.05)
    assert terms(found, 1) == pytest.approx({"y": -3, "x*y": 1.5}, rel=0.05)


def test_max_terms_and_excluded_terms_hold():
    data = series(lambda x: [x - 0.1 * x**2], [0.3], 8, 60)
    short = eqdiscover.discover(data, target="x_t", library={"max_terms": 1})
    without = eqdiscover.discover(data, method="stridge", library={"exclude": ["x**2"]})
    assert len(terms(short)) == 1
    assert "x**2" not in terms(without)
    assert "supported" not in (short.verdict, without.verdict)


def test_kelvin_and_celsius_give_one_verdict():
    data = series(lambda x: [-0.3 * (x - 21)], [90], 15)
    celsius, kelvin = (eqdiscover.discover(data | {"x": data["x"] + zero}) for zero in (0, 273.15))
    assert celsius.verdict == kelvin.verdict
    assert terms(celsius) == pytest.approx({"1": 6.3, "x": -0.3}, rel=0.03)
    assert terms(kelvin) == pytest.approx({"1": 0.3 * 294.15, "x": -0.3}, rel=0.03)


def test_many_short_runs():
    firsts = np.random.default_rng(1).uniform(0.2, 14, 60)
    runs = [series(lambda x: [x - 0.1 * x**2], [x], 2, 5, seed=s) for s, x in enumerate(firsts)]
    assert terms(eqdiscover.discover(runs)) == pytest.approx({"x": 1, "x**2": -0.1}, rel=0.02)


def test_a_conserved_total_is_named():
    def rates(x, y, _):
        return -x * y, x * y - 0.3 * y, 0.3 * y

    found = eqdiscover.discover(series(rates, [0.95, 0.05, 0], 25, noise=0.002))
    assert [str(total) for total in found.result.invariants] == ["x + y + z"]
    assert terms(found, 1) == pytest.approx({"x*y": 1, "y": -0.3}, rel=0.02)


def test_a_map_is_suggested_and_found():
    x = [0.3]
    for _ in range(150):
        x.append(3.8 * x[-1] * (1 - x[-1]))
    data = {"t": np.arange(151.0), "x": np.array(x)}
    assert "target=x_next" in eqdiscover.discover(data, method="stridge").reason
    found = eqdiscover.discover(data, target="x_next")
    assert terms(found) == pytest.approx({"x": 3.8, "x**2": -3.8})


@pytest.mark.parametrize("seed", range(2))
def test_shuffled_readings_are_a_poor_fit(seed):
    data = series(lambda x: [x - 0.1 * x**2], [0.3], 8, 80)
    data["x"] = np.random.default_rng(seed).permutation(data["x"])
    assert eqdiscover.discover(data).verdict == "poor_fit"


def test_an_unpolished_method_keeps_its_own_terms():
    data = series(lambda x: [x - 0.1 * x**2], [0.3], 8, 60)
    found = eqdiscover.discover(data, target="x_t", method={"name": "ols", "polish": False})
    assert set(terms(found)) == {"1", "x", "x**2", "x**3"}


def test_a_refined_finding_has_a_test_error():
    found = eqdiscover.discover(series(lambda x: [x - 0.1 * x**2], [0.3], 6, 60))
    assert 0 < found.result.findings[0].test_error < 0.1


def test_a_rival_on_the_searched_part_of_a_long_record_must_tie_on_all_of_it():
    def lorenz(x, y, z):
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    found = eqdiscover.discover(series(lorenz, [-5, -7, 20], 40, 8000, noise=0.1, seed=1))
    assert terms(found, 1) == pytest.approx({"x": 28, "y": -1, "x*z": -1}, rel=0.05)
    assert not found.alternatives


def test_a_search_that_cannot_afford_its_rivals_supports_nothing(monkeypatch):
    def spent(search, *arguments):
        # Forget the other fits, so that every nominee is still to be tried.
        search.fits = {search.leader.model: search.leader}
        with monkeypatch.context() as patch:
            patch.setattr(type(search.estimator), "affordable", False)
            return find_rivals(search, *arguments)

    monkeypatch.setattr(ruling, "find_rivals", spent)
    found = eqdiscover.discover(series(lambda x: [-x], [1.0], 0.5, 60, noise=0.02))
    assert found.verdict == "ambiguous"
    assert "before it had tried" in found.reason

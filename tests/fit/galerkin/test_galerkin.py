import numpy as np
import pytest
import xarray

import eqdiscover
from eqdiscover.algebra.equation import Equation

WAVES = [(1.0, 0.5), (-0.6, 1.5), (2.0, 0.3), (0.2, -2.1), (1.4, 1.4), (1.6, -1.0)]
DRIFT = "u_t = -0.7*u_x + 0.1*u_xx + 0.2*u_yy"


def drifting(t, x, y, shift=0):
    return sum(
        np.exp(-(0.1 * a**2 + 0.2 * b**2) * t) * np.sin(a * (x - 0.7 * t) + b * y + phase**2)
        for phase, (a, b) in enumerate(WAVES, start=shift)
    )


def ringing(t, x, y):
    waves = enumerate(WAVES)
    return sum(np.cos(np.hypot(a, b) * t + i) * np.sin(a * x + b * y + i**2) for i, (a, b) in waves)


def readings(field, sensors=120, seed=0):
    rng = np.random.default_rng(seed)
    t = np.tile(np.linspace(0, 3, 25), sensors)
    x, y = np.repeat(rng.uniform(0, (5, 4), (sensors, 2)), 25, axis=0).T
    return {"t": t, "x": x, "y": y, "u": field(t, x, y)}


def assert_found(discovery, text, tolerance=0.03):
    truth, (equation,) = Equation.from_text(text).by_term(), discovery.equations
    assert discovery.verdict == "supported"
    assert equation.by_term() == pytest.approx(truth, rel=tolerance)
    errors = np.subtract(equation.coefficients, [truth[term] for term in equation.terms])
    assert (np.abs(errors) < 3.5 * np.array(equation.stds)).all()
    assert (np.array(equation.stds) < tolerance * np.abs(equation.coefficients)).all()


def test_equation_noise_and_field_from_sensors_in_a_plane(tmp_path):
    data = readings(drifting)
    discovery = eqdiscover.discover(data, noise=0.03)
    assert_found(discovery, DRIFT)
    assert discovery.result.noise["u"] == pytest.approx(0.03 * data["u"].std(), rel=0.05)
    with xarray.open_dataset(discovery.save(tmp_path / "run") / "reconstruction.nc") as saved:
        scores = (saved.u - drifting(saved.t, saved.x, saved.y)) / saved.u_std
        assert 0.5 < float(np.sqrt((scores**2).mean())) < 1.3


def test_a_wave_is_of_second_order():
    assert_found(eqdiscover.discover(readings(ringing), noise=0.03), "u_tt = u_xx + u_yy")


def test_units_change_only_the_coefficients_and_outliers_nothing():
    data = readings(drifting)
    data["u"][::300] += 5
    data |= {"t": 1e3 * data["t"], "x": 1e-2 * data["x"] + 7, "u": 1e4 * data["u"]}
    discovery = eqdiscover.discover(data, noise=0.03)
    assert_found(discovery, "u_t = -0.7e-5*u_x + 0.1e-7*u_xx + 0.2e-3*u_yy")
    assert any(note.startswith("10 reading") for note in discovery.result.notes)


def test_offsets_of_the_sensors_are_measured_and_add_no_term():
    data = readings(drifting)
    offset = 0.05 * data["u"].std()
    data["u"] += np.repeat(np.random.default_rng(2).normal(0, offset, 120), 25)
    discovery = eqdiscover.discover(data, noise=0.03)
    assert_found(discovery, DRIFT)
    assert discovery.result.errors["fields"]["u"]["offset"] == pytest.approx(offset, rel=0.25)


def test_runs_share_their_equation():
    runs = [readings(lambda *at, n=n: drifting(*at, shift=n), 60, n) for n in range(2)]
    assert_found(eqdiscover.discover(runs, noise=0.03), DRIFT)


def test_a_form_that_lacks_a_term_is_not_supported():
    only = {"only": ["u_x", "u_yy"]}
    discovery = eqdiscover.discover(readings(drifting), noise=0.03, library=only)
    assert discovery.verdict in ("approximate", "poor_fit")


def test_noise_alone_has_no_equation():
    data = readings(lambda t, x, y: np.random.default_rng(1).normal(size=len(t)))
    assert eqdiscover.discover(data, target="u_t").verdict == "poor_fit"

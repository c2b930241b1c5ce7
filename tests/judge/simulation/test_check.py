"""The check by simulation, on data whose equation is known."""

import json

import numpy as np
import pytest

from benchmarks.systems import BY_NAME
from eqdiscover.algebra.equation import Equation
from eqdiscover.data.observations import Grid, Observations, Points
from eqdiscover.judge.simulation.check import check_by_simulation
from eqdiscover.report.pictures import png
from eqdiscover.report.plots.simulation import draw

DRIFT = "u_t = -0.8*u_x + 0.05*u_xx"
TIMES = np.linspace(0, 2, 81)
CIRCLE = np.arange(96) * np.pi / 48


def check(observations, *equations):
    return check_by_simulation(observations, [Equation.from_text(e) for e in equations], {})


def on_grid(field, t=TIMES, x=CIRCLE):
    return Observations((Grid({"t": t, "x": x}, {"u": field(t[:, None], x)}),))


def noisy(name, level):
    return BY_NAME[name].load().observations.with_noise(level, np.random.default_rng(1))


@pytest.mark.parametrize(
    ("x", "periodic"),
    [
        (CIRCLE, True),
        (np.linspace(0, 2 * np.pi, 97), True),
        (CIRCLE[:70], False),
        (CIRCLE + 0.3 * np.sin(CIRCLE), False),
    ],
)
def test_true_equation_follows_clean_data(drifting_modes, x, periodic):
    record = check(on_grid(drifting_modes, x=x), "u_t - 0.05*u_xx = -0.8*u_x")
    assert (record.status, record.periodic) == ("follows", periodic)
    assert record.error < 1e-4


def test_wrong_equation_departs_and_gets_no_restarts(drifting_modes):
    record = check(on_grid(drifting_modes), "u_t = -0.6*u_x + 0.05*u_xx")
    assert (record.status, len(record.starts)) == ("departs", 1)


def test_gaps_spikes_and_uneven_times(drifting_modes):
    rng = np.random.default_rng(0)
    observations = on_grid(drifting_modes, t=TIMES + 0.005 * rng.normal(size=81), x=CIRCLE[:70])
    u = observations.runs[0].fields["u"]
    u += 0.01 * rng.normal(size=u.shape)
    u[rng.random(u.shape) < 0.03] = np.nan
    u[20, 30], u[70:] = 50.0, np.nan
    record = check(observations, DRIFT)
    assert record.status == "follows"
    assert record.error < 2 * record.noise


def test_units_do_not_change_the_error(drifting_modes):
    plain = on_grid(drifting_modes, x=CIRCLE[:70]).with_noise(0.05, np.random.default_rng(0))
    u = 300 + 1e-3 * plain.runs[0].fields["u"]
    scaled = Observations((Grid({"t": 1e-6 * TIMES, "z": 1e3 * CIRCLE[:70]}, {"u": u}),))
    record = check(scaled, "u_t = -0.8e9*u_z + 0.05e12*u_zz")
    assert record.error == pytest.approx(check(plain, DRIFT).error, rel=0.01)


def test_a_field_without_an_equation_drives_the_others():
    system = BY_NAME["fitzhugh_nagumo"]
    record = check(system.load().observations, system.equations[0])
    assert list(record.simulated) == ["u"]
    assert record.error < 1e-3


@pytest.mark.parametrize("name", ["telegraph", "shallow_water", "burgers_2d", "plume_3d", "lorenz"])
def test_noisy_systems_are_followed_and_drawn(name):
    record = check(noisy(name, 0.1), *BY_NAME[name].equations)
    assert record.status == "follows"
    assert record.error < 0.13
    assert (len(record.starts) > 1) == (name == "lorenz")
    assert json.loads(json.dumps(record.summary()))["windows"] == len(record.starts)
    assert png(draw(record)["simulation"]).startswith(b"\x89PNG")


def test_windows_do_not_hide_a_wrong_chaotic_equation():
    wrong = [equation.replace("28", "40") for equation in BY_NAME["lorenz"].equations]
    assert check(noisy("lorenz", 0.01), *wrong).status == "departs"


@pytest.mark.parametrize("x", [CIRCLE, CIRCLE[:70]])
@pytest.mark.parametrize("equation", ["u_t = u**3", "u_t = u_xxxx", "u_t = log(u)"])
def test_blow_up_is_reported(drifting_modes, x, equation):
    record = check(on_grid(drifting_modes, x=x), equation)
    assert record.status == "blew_up"
    assert record.reached < 1
    assert draw(record)


def test_anything_else_is_not_simulated_with_a_reason(drifting_modes):
    scattered = Observations((Points({"t": TIMES, "x": TIMES}, {"u": TIMES}),))
    cases = {
        "scattered": check(scattered, DRIFT),
        "no time coordinate": check(Observations((Points({}, {"u": TIMES}),)), "u = 1"),
        "no time derivative": check(on_grid(drifting_modes), "u_xx = u"),
        "needs 18": check(on_grid(drifting_modes, x=CIRCLE[:12]), DRIFT),
    }
    for reason, record in cases.items():
        assert record.status == "not_simulated"
        assert reason in record.message
        assert not draw(record)


def test_a_window_in_a_plane_takes_its_edges_from_the_data():
    t, x, y = np.ix_(np.linspace(0, 2, 41), np.linspace(0, 4, 36), np.linspace(0, 3, 30))
    u = sum(
        np.exp(-0.05 * b**2 * t) * np.sin(a * (x - 0.8 * t) + b * y) for a, b in [(1, 2), (3, -1)]
    )
    window = Observations((Grid({"t": t.ravel(), "x": x.ravel(), "y": y.ravel()}, {"u": u}),))
    assert check(window, "u_t = -0.8*u_x + 0.05*u_yy").error < 1e-4
    assert check(window, "u_t = -0.6*u_x + 0.05*u_yy").status == "departs"
    record = check(noisy("wave_2d", 0.05), *BY_NAME["wave_2d"].equations)
    assert (record.status, record.periodic) == ("follows", False)
    assert draw(record)


def test_slow_change_does_not_excuse_a_wrong_rate(drifting_modes):
    brief = on_grid(drifting_modes, t=TIMES / 50)
    assert check(brief, DRIFT).status == "follows"
    assert check(brief, "u_t = -1.6*u_x + 0.1*u_xx").status == "departs"

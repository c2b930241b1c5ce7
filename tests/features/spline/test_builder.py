import numpy as np
import pytest

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.symbols import symbol
from eqdiscover.data.observations import Grid, Observations, Points
from eqdiscover.errors import UserError
from eqdiscover.features.spline import Spline
from eqdiscover.model.library import LibraryOptions, build_question


def built(run, target="u_t"):
    observations = Observations((run,))
    question = build_question(symbol(target), observations.variables, LibraryOptions())
    return Spline().build(observations, [question], np.random.default_rng(0))


def scattered(count=1500, noise=0.02):
    rng = np.random.default_rng(1)
    t, x = rng.uniform(0, 4, (2, count))
    return Points({"t": t, "x": x}, {"u": np.sin(2 * x - t) + noise * rng.normal(size=count)})


def test_noise_and_derivatives_come_from_the_readings_alone():
    features = built(scattered())
    values = features.sample(["t", "x", "u_x"], 300, np.random.default_rng(0))
    assert features.noise["u"] == pytest.approx(0.02, rel=0.08)
    assert np.std(values["u_x"] - 2 * np.cos(2 * values["x"] - values["t"])) < 0.03


def test_draws_tell_the_size_of_the_true_equations_residual():
    truth = Equation.from_text("u_t = -0.5*u_x")
    regression = built(scattered()).regression(truth.lhs, truth.terms, truth)
    vector = np.array([-0.5, -1])
    residual = np.square(regression.factor @ vector).sum()
    assert 0.1 < residual / (vector @ regression.error @ vector) < 3


def test_outliers_are_left_out_and_named():
    run = scattered()
    run.fields["u"][:10] = -999
    features = built(run)
    assert features.noise["u"] == pytest.approx(0.02, rel=0.1)
    assert features.notes[0].startswith("10 reading(s)")


def test_a_narrow_pulse_is_no_outlier():
    run = scattered(3000)
    t, x = run.coordinates.values()
    run.fields["u"][:] = np.exp(-25 * ((t - 2) ** 2 + (x - 2) ** 2))
    assert built(run).notes == ()


def test_a_series_with_gaps_and_uneven_times():
    t = np.sort(np.random.default_rng(2).uniform(0, 6, 60))
    features = built(Grid({"t": t}, {"u": np.where(np.arange(60) % 7, np.sin(t), np.nan)}))
    values = features.sample(["t", "u_t"], 40, np.random.default_rng(0))
    assert values["u_t"] == pytest.approx(np.cos(values["t"]), abs=2e-3)


def test_two_dimensions_of_space():
    t, x, y = np.random.default_rng(3).uniform(0, 2, (3, 300))
    features = built(Points({"t": t, "x": x, "y": y}, {"u": np.sin(x - t) * np.cos(y)}))
    values = features.sample(["t", "x", "y", "u_y"], 100, np.random.default_rng(0))
    wanted = -np.sin(values["x"] - values["t"]) * np.sin(values["y"])
    assert values["u_y"] == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (Grid({"t": np.arange(5.0)}, {"u": np.arange(5.0)}), "5 readings"),
        (Grid({"t": np.arange(9.0), "x": np.arange(2.0)}, {"u": np.eye(9, 2)}), "2 value"),
        (Points(dict.fromkeys("txyz", np.arange(9.0)), {"u": np.arange(9.0)}), "1 to 3 coord"),
    ],
)
def test_unsuitable_data_is_refused(run, message):
    with pytest.raises(UserError, match=message):
        built(run)

import numpy as np
import pytest

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import Variables, symbol
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.features.weak import Weak
from eqdiscover.features.weak.integrands import noise_bias
from eqdiscover.model.library import LibraryOptions
from eqdiscover.questions import ask

T, X = np.linspace(0, 3, 120), np.linspace(0, 10, 200)


def features_of(u, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    observations = Observations((Grid({"t": T, "x": X}, {"u": u}),)).with_noise(noise, rng)
    return Weak().build(observations, ask(observations, "u_t", LibraryOptions()), rng)


def coefficients(features, target, terms):
    factor = features.regression(parse(target), [parse(term) for term in terms]).factor
    return np.linalg.lstsq(factor[:, :-1], factor[:, -1])[0]


@pytest.mark.parametrize(
    ("target", "terms", "expected"),
    [
        ("u_x**2", ["1", "u**2"], [1, -1]),
        ("u*u_xx", ["u**2"], [-1]),
        ("u**2*u_xxx", ["u**2*u_x"], [-1]),
        ("u_t", ["cos(x - 2*t)"], [-2]),
        ("sin(u)*u_t", ["sin(u)*u_x"], [-2]),
    ],
)
def test_identities_of_a_sine_wave_hold_for_any_kind_of_term(target, terms, expected):
    features = features_of(np.sin(X - 2 * T[:, None]))
    assert coefficients(features, target, terms) == pytest.approx(expected, abs=1e-4)


def test_the_bias_of_noise_follows_the_hermite_polynomials():
    u, variance, variables = symbol("u"), symbol("u&u"), Variables(("u",), ("t",))
    assert u**3 - noise_bias(u**3, variables) == u**3 - 3 * variance * u
    assert u**4 - noise_bias(u**4, variables) == u**4 - 6 * variance * u**2 + 3 * variance**2


def test_squares_of_noisy_derivatives_are_unbiased():
    wave = np.sin(X - 2 * T[:, None])
    means = [coefficients(features_of(wave, 1.0, seed), "u_x**2", ["1"])[0] for seed in range(6)]
    assert np.mean(means) == pytest.approx(0.5, abs=0.02)


def test_weighted_rows_of_the_true_equation_are_unit_white_noise(drifting_modes):
    true = Equation.from_text("u_t = -0.8*u_x + 0.05*u_xx")
    features = features_of(drifting_modes(T[:, None], X), 0.1)
    rows = features.regression(true.lhs, true.terms, true).kept.values
    residuals = rows @ [*true.coefficients, -1]
    assert residuals.std() == pytest.approx(1, abs=0.12)
    assert abs(np.corrcoef(residuals[1:], residuals[:-1])[0, 1]) < 0.15

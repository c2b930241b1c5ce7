import numpy as np
import pytest
from scipy import ndimage, signal

from eqdiscover.noise.estimation import estimate_noise
from eqdiscover.noise.parts import WHITE, Part

T, X = np.linspace(0, 2, 150), np.linspace(0, 6, 200)
FIELD = 2 + np.sin(X - 3 * T[:, None]) + 0.5 * np.cos(2 * X + T[:, None])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def described(values):
    return estimate_noise(values, (T, X)).described(values, {"t": T[1], "x": X[1]})


def unit(values):
    return values / values.std()


@pytest.mark.parametrize("level", [1e-4, 0.05, 2])
def test_white_noise_is_measured(rng, level):
    noise = estimate_noise(FIELD + rng.normal(0, level, FIELD.shape), (T, X))
    assert noise.level == pytest.approx(level, rel=0.03)
    assert noise.is_plain


@pytest.mark.parametrize("level", [0, 1e-3, 0.05])
@pytest.mark.parametrize("speed", [0, 1])
def test_a_front_that_the_grid_barely_resolves_is_no_error(rng, level, speed):
    front = np.tanh((X - 2 - speed * T[:, None]) / 0.04) * np.exp(-T[:, None] / 4)
    noise = estimate_noise(front + rng.normal(0, level, front.shape), (T, X))
    assert [part.kind for part in noise.parts] == ["white"]


def test_correlated_noise_is_measured_along_each_axis(rng):
    blurred = ndimage.gaussian_filter1d(rng.standard_normal(FIELD.shape), 2, axis=1, mode="wrap")
    errors = described(FIELD + 0.1 * unit(blurred))
    assert errors.level == pytest.approx(0.1, rel=0.1)
    assert errors.correlation_lengths == {"x": pytest.approx(4 * X[1], rel=0.1)}


def test_white_noise_does_not_hide_correlated_noise(rng):
    blotches = ndimage.gaussian_filter(rng.standard_normal(FIELD.shape), 2, mode="wrap")
    errors = described(FIELD + 0.03 * unit(blotches) + rng.normal(0, 0.03, FIELD.shape))
    assert (errors.white, errors.correlated) == pytest.approx((0.03, 0.03), rel=0.15)


def test_correlated_noise_is_measured_in_a_time_series(rng):
    t = np.linspace(0, 20, 8000)
    red = signal.lfilter([1], [1, -0.6], rng.standard_normal(len(t)))
    noise = estimate_noise(np.sin(t) + 0.1 * unit(red), (t,))
    assert noise.level == pytest.approx(0.1, rel=0.1)
    _, part = noise.parts
    assert part.correlations[0][1] * (part.level / noise.level) ** 2 == pytest.approx(0.6, abs=0.1)


def test_proportional_noise_is_no_gain(rng):
    errors = described(FIELD * rng.normal(1, 0.05, FIELD.shape))
    assert errors.proportional == pytest.approx(0.05, rel=0.1)
    assert errors.gain == errors.gain_flicker == errors.counting == 0


def test_the_value_of_a_count_is_measured(rng):
    errors = described(rng.poisson(FIELD * 500) / 500)
    assert errors.counting == pytest.approx(1 / 500, rel=0.15)
    assert errors.level == pytest.approx(np.sqrt(FIELD.mean() / 500), rel=0.03)


def test_a_draw_has_the_correlation_of_its_part(rng):
    draw = Part("drift", 2, (0.9 ** np.arange(50), WHITE)).draw(np.zeros((50, 20_000)), rng)
    assert np.cov(draw)[3] == pytest.approx(4 * 0.9 ** np.abs(np.arange(50) - 3), abs=0.15)


PATTERNS = {
    "offset": lambda rng: rng.standard_normal(len(X)),
    "gain": lambda rng: FIELD * rng.standard_normal(len(X)),
    "drift": lambda rng: unit(rng.standard_normal(FIELD.shape).cumsum(axis=0)),
    "flicker": lambda rng: rng.standard_normal((len(T), 1)),
    "gain_flicker": lambda rng: FIELD * rng.standard_normal((len(T), 1)),
}


@pytest.mark.parametrize("kinds", [*([kind] for kind in PATTERNS), ["offset", "gain", "flicker"]])
def test_errors_of_sensors_and_frames_are_told_apart(rng, kinds):
    flaws = sum(0.03 * PATTERNS[kind](rng) for kind in kinds)
    noise = estimate_noise(FIELD + flaws + rng.normal(0, 0.01, FIELD.shape), (T, X))
    levels = {part.kind: part.level for part in noise.parts}
    assert levels.pop("white") == pytest.approx(0.01, rel=0.1)
    assert levels == pytest.approx(dict.fromkeys(kinds, 0.03), rel=0.3)

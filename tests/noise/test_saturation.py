import numpy as np
import pytest

from eqdiscover.data.observations import Grid, Observations
from eqdiscover.noise.saturation import clipping_limits, frozen, without_saturated

T, X = np.linspace(0, 6, 120), np.linspace(0, 2 * np.pi, 81)
WAVE = np.sin(X - T[:, None])


def noise(level, shape=WAVE.shape):
    return np.random.default_rng(0).normal(0, level, shape)


@pytest.mark.parametrize("level", [0, 0.02])
def test_both_limits_of_a_clipped_wave_are_found(level):
    assert clipping_limits(np.clip(WAVE + noise(level), -0.8, 0.9)) == [-0.8, 0.9]


@pytest.mark.parametrize(
    "values",
    [
        np.round(100 * WAVE + noise(1)),
        np.round(20 + 30 * np.exp(-np.arange(600) / 20), 1),
        np.tanh(20 * (X - 2 - T[:, None] / 3)),
        np.maximum(1 - (X - 3) ** 2 / (1 + T[:, None]), 0),
        20 + np.maximum(T - 1, 0),
        np.sign(np.sin(3 * T + 0.1)),
        np.repeat([30.0, 90, 10, 55, 70], 40),
    ],
    ids=["rounded", "settling", "front", "compact support", "at rest", "switch", "held"],
)
def test_a_true_plateau_is_no_clipping(values):
    assert clipping_limits(values) == []


@pytest.mark.parametrize("level", [0, 0.01])
def test_an_obstacle_and_a_stuck_sensor_are_frozen(level):
    places = np.isin(np.arange(len(X)), [*range(20, 28), 60])
    assert (frozen(np.where(places, 0.3, WAVE) + noise(level), T) == places).all()


@pytest.mark.parametrize("level", [0, 0.01])
def test_nodes_fixed_ends_and_quiet_surroundings_are_not_frozen(level):
    standing = np.cos(T[:, None]) * np.round(np.sin(2 * X), 12)
    pulse = np.exp(-4 * (X - 1 - T[:, None] / 4) ** 2)
    assert not any(frozen(values + noise(level), T).any() for values in (standing, pulse))


def test_readings_go_missing_with_a_note_and_inputs_stay():
    clipped = np.minimum(WAVE, 0.9)
    data = Observations((Grid({"t": T, "x": X}, {"u": clipped, "f": clipped}),), given=("f",))
    repaired, notes = without_saturated(data)
    assert (np.isnan(repaired.runs[0].fields["u"]) == (WAVE >= 0.9)).all()
    assert repaired.runs[0].fields["f"] is clipped
    assert notes == (f"{np.sum(WAVE >= 0.9)} readings of u that are clipped at 0.9 were left out.",)


def test_a_noisy_series_may_start_clipped():
    decay = np.exp(-T / 2) * np.cos(2 * T) + noise(0.005, T.shape)
    assert clipping_limits(np.minimum(decay, 0.5)) == [0.5]

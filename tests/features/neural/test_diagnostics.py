import numpy as np
import pytest
from scipy.signal import lfilter

from eqdiscover.features.neural.diagnostics import effective_size, r_hat, widened


def white(*shape):
    return np.random.default_rng(0).standard_normal(shape)


@pytest.mark.parametrize("memory", [0.0, 0.5, 0.9])
def test_effective_size_of_an_autoregressive_chain(memory):
    draws = lfilter([1], [1, -memory], white(4, 4000, 10), axis=1)
    expected = 16000 * (1 - memory) / (1 + memory)
    assert np.median(effective_size(draws)) == pytest.approx(expected, rel=0.1)
    assert r_hat(draws).max() < 1.02


def test_chains_apart_and_chains_adrift_both_show():
    apart = white(4, 200, 1) + np.arange(4)[:, None, None]
    adrift = white(4, 200, 1) + np.linspace(0, 4, 200)[:, None]
    for draws in (apart, adrift):
        assert r_hat(draws)[0] > 1.25
        assert effective_size(draws)[0] < 20


def test_stuck_chains_give_the_spread_of_a_new_chain_about_their_mean():
    stuck = np.repeat(white(3, 1, 20000), 5, axis=1)
    assert np.square(widened(stuck)).mean() == pytest.approx(1 + 1 / 3, rel=0.03)


def test_chains_that_agree_are_not_widened():
    assert widened(7 + white(4, 2000, 3)).std() == pytest.approx(1, abs=0.02)

import numpy as np
import pytest

from eqdiscover.data.periodicity import period


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize(("count", "expected"), [(64, 64), (65, 64), (60, 0), (40, 0)])
def test_period_with_and_without_a_repeated_end(drifting_modes, count, expected, noise):
    lines = drifting_modes(np.linspace(0, 2, 50), np.arange(count)[:, None] * np.pi / 32)
    lines += noise * np.random.default_rng(0).standard_normal(lines.shape)
    assert period([1e6 + 300 * lines]) == expected


def test_equal_ends_with_a_kink_are_not_periodic():
    assert period([np.sin(np.linspace(0, np.pi, 200))[:, None] * np.linspace(1, 2, 20)]) == 0


def test_a_constant_field_does_not_decide():
    ramp = np.linspace(0, 1, 50)[:, None] * np.ones(5)
    assert period([np.ones((50, 5)), ramp]) == 0

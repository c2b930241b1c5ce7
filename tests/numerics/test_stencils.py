import numpy as np
import pytest

from eqdiscover.numerics.stencils import difference_matrix


@pytest.mark.parametrize(
    ("derivative", "weights"),
    [
        (1, [-0.5, 0, 0.5]),
        (2, [1, -2, 1]),
        (3, [-0.5, 1, 0, -1, 0.5]),
        (4, [1, -4, 6, -4, 1]),
        (5, [-0.5, 2, -2.5, 0, 2.5, -2, 0.5]),
    ],
)
def test_second_order_stencils_are_the_papers(derivative, weights):
    matrix = difference_matrix(np.arange(11.0), derivative, 2, np.array([5]))
    assert matrix.data == pytest.approx(weights)


@pytest.mark.parametrize("accuracy", [2, 4, 8])
@pytest.mark.parametrize("derivative", [1, 2, 5])
def test_the_error_falls_at_the_stated_order(derivative, accuracy):
    def error(step):
        x = 1 + step * np.arange(-10, 11)
        estimate = difference_matrix(x, derivative, accuracy, np.array([10])) @ np.exp(x)
        return abs(estimate[0] - np.e)

    assert np.log2(error(0.4) / error(0.2)) == pytest.approx(accuracy, abs=0.2)


def test_polynomials_are_exact_on_uneven_points_up_to_the_ends():
    x = np.sort(np.random.default_rng(0).uniform(0, 1, 30))
    assert difference_matrix(x, 2, 4) @ x**4 == pytest.approx(12 * x**2, abs=1e-6)

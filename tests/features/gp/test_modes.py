import numpy as np
import pytest

from eqdiscover.features.gp import modes as gp

BOX = {"t": (0.0, 2.0), "x": (-1.0, 4.0), "y": (10.0, 13.0)}
MODES = gp.Modes(BOX, np.array([3.0, 5.5, 4.0]))


def design(places):
    factors = (MODES.cosines(i, places[name])[:, MODES.indices[i]] for i, name in enumerate(BOX))
    return np.prod(list(factors), axis=0)


def test_normal_equations_equal_the_plain_products():
    rng = np.random.default_rng(0)
    places = {name: rng.uniform(*ends, 50) for name, ends in BOX.items()}
    values, coefficients, matrix = rng.normal(size=50), rng.normal(size=MODES.size), design(places)
    gram, moments = MODES.normal_equations(places, values)
    np.testing.assert_allclose(gram, matrix.T @ matrix, atol=1e-10)
    np.testing.assert_allclose(moments, matrix.T @ values, atol=1e-10)
    np.testing.assert_allclose(MODES.at(coefficients, places), matrix @ coefficients, atol=1e-10)


def test_linear_rows_give_the_averages_of_their_sum():
    rng, tests = np.random.default_rng(0), gp.TestFunctions(MODES)
    coefficients = rng.normal(size=MODES.size)
    factors = {orders: rng.normal(size=tests.shape) for orders in [(1, 0, 0), (0, 2, 0), (0, 1, 1)]}
    total = sum(factor * tests.field(coefficients, orders) for orders, factor in factors.items())
    assert tests.linear_rows(factors) @ coefficients == pytest.approx(tests.averages(total))

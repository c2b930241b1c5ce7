from dataclasses import replace

import numpy as np
import pytest

from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import Variables
from eqdiscover.features.readings import Readings
from eqdiscover.features.spline.mesh import Axis, Mesh
from eqdiscover.features.spline.surface import Frame, Surface
from eqdiscover.fit.collocation.cells import Cells, Sampled

VARIABLES = Variables(("u", "v"), ("t", "x"))


@pytest.fixture
def sampled():
    mesh = Mesh([Axis("t", np.linspace(1, 2, 6) ** 2, 5), Axis("x", np.linspace(0, 9, 12), 6)])
    places = {"t": np.ones(1), "x": np.ones(1)}
    frame = Frame(mesh, [Readings(places, np.ones(1), 3, 2), Readings(places, np.ones(1), -1, 5)])
    coefficients = np.random.default_rng(0).normal(size=(mesh.size, 2))
    return Sampled(Cells(mesh, VARIABLES), Surface(frame, coefficients, np.ones((2, 3))))


def test_averages_of_a_cubic_integrate_it_exactly(sampled):
    integral = sampled.cells.areas @ sampled.average([(2.0, parse("t*x**3"))])
    assert integral == pytest.approx(15 * 9**4 / 4)


def test_the_jacobian_matches_finite_differences(sampled):
    equations = [
        [(1.0, parse("u_t")), (0.7, parse("u*v_xx")), (-2.0, parse("sin(u)*x"))],
        [(1.0, parse("v_tt")), (0.3, parse("u_x**2*v")), (1.5, parse("1"))],
    ]
    cells, surface = sampled.cells, sampled.surface
    shift = 1e-6 * np.random.default_rng(1).normal(size=surface.coefficients.shape)
    up, down = (
        Sampled(cells, replace(surface, coefficients=surface.coefficients + sign * shift))
        for sign in (1, -1)
    )
    change = np.concatenate([up.average(parts) - down.average(parts) for parts in equations]) / 2
    predicted = cells.matrix(sampled.jacobian(equations)) @ shift.ravel()
    assert predicted == pytest.approx(change, rel=1e-5, abs=1e-12)

import numpy as np
import pytest
from scipy import sparse

from eqdiscover.features.readings import Readings
from eqdiscover.features.spline.banded import Cholesky, cell_gram, diagonals_of
from eqdiscover.features.spline.grading import finer_mesh, graded_mesh
from eqdiscover.features.spline.mesh import Axis, Mesh
from eqdiscover.features.spline.surface import Frame, Posterior, Surface


def even_mesh(cells):
    return Mesh([Axis("t", np.linspace(0, 1, 9), 5), Axis("x", np.linspace(-1, 1, cells + 1), 6)])


def surface_of(function, mesh):
    t, x = (grid.ravel() for grid in np.meshgrid(np.linspace(0, 1, 30), np.linspace(-1, 1, 200)))
    frame = Frame(mesh, [Readings({"t": t, "x": x}, function(t, x))])
    blank = Surface(frame, np.zeros((mesh.size, 1)), np.array([[1e-4, 1e-2, 1e-2]]))
    mean = Posterior(blank, np.array([1e-6])).response([function(t, x)])
    return Surface(frame, mean, blank.stiffness)


def test_derivatives_of_a_polynomial_are_exact_on_uneven_cells():
    axis = Axis("x", np.linspace(1, 2, 8) ** 2, 6)
    x = np.linspace(1, 4, 60)
    coefficients = np.linalg.lstsq(axis.matrix(x), x**5)[0]
    third = Mesh([axis]).design({"x": x}, {"x": 3}) @ coefficients
    assert third == pytest.approx(60 * x**2, rel=1e-7)


def test_the_longer_axis_goes_outermost_to_narrow_the_band():
    assert even_mesh(40).names == ("x", "t")
    assert even_mesh(4).names == ("t", "x")


@pytest.mark.parametrize("fields", [1, 2])
def test_cell_gram_is_the_product_of_the_rows(fields):
    mesh = even_mesh(12)
    rows = np.random.default_rng(0).normal(size=(fields, 2, *mesh.support, *mesh.cells))
    columns = mesh.columns(np.indices(mesh.cells).reshape(2, -1))
    dense = np.zeros((2, len(columns), mesh.size, fields))
    for field, equation in np.ndindex(fields, 2):
        values = rows[field, equation].reshape(-1, len(columns)).T
        np.put_along_axis(dense[equation, :, :, field], columns, values, axis=1)
    dense = dense.reshape(-1, mesh.size * fields)
    wanted, found = diagonals_of(sparse.csr_array(dense.T @ dense)), cell_gram(mesh, rows)
    assert found.keys() == wanted.keys()
    assert max(np.abs(found[offset] - wanted[offset]).max() for offset in wanted) < 1e-10


def test_cholesky_solves_draws_and_measures_a_sum_of_matrices():
    parts = [
        sparse.diags_array([-1.0, 3, -1], offsets=[-2, 0, 2], shape=(9, 9)),
        sparse.eye_array(9),
    ]
    factor, dense = Cholesky(map(diagonals_of, parts)), (parts[0] + parts[1]).toarray()
    root = factor.draw(np.eye(9))
    assert factor.solve(dense) == pytest.approx(np.eye(9))
    assert root @ root.T == pytest.approx(np.linalg.inv(dense))
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(dense)[1])


def test_a_graded_mesh_is_finest_at_a_front_and_keeps_to_its_work():
    surface = surface_of(lambda t, x: np.tanh(12 * (x - 0.3)) + t, even_mesh(40))
    mesh = graded_mesh(surface, np.array([0.01]), 1e9, 8)
    edges = mesh.axes[mesh.names.index("x")].edges
    widths = np.diff(edges)
    assert edges[widths.argmin()] == pytest.approx(0.3, abs=0.1)
    assert widths.max() > 3 * widths.min()
    assert graded_mesh(surface, np.array([1e-9]), 1e7, 8).work() <= 1e7


def test_a_surface_keeps_its_values_and_energy_on_a_finer_mesh():
    surface = surface_of(lambda t, x: np.sin(3 * x - t), even_mesh(14))
    moved = surface.on(Frame(finer_mesh(surface.mesh, 1.3), surface.frame.readings))
    assert moved.mesh.size > 1.3 * surface.mesh.size
    assert np.abs(moved.misfits[0]).max() < 1e-4
    assert moved.prior_energy[0, 1] == pytest.approx(surface.prior_energy[0, 1])

"""The general solver against analytic solutions."""

import numpy as np
import pytest
from scipy.linalg import expm

from eqdiscover.algebra.equation import Equation
from eqdiscover.errors import UserError
from eqdiscover.solvers.bounded import DIAGONAL, rosenbrock_step
from eqdiscover.solvers.integrate import simulate
from eqdiscover.solvers.interpolation import Drive, fourier_resample
from eqdiscover.solvers.periodic import phi_functions

CIRCLE = np.linspace(0, 2 * np.pi, 32, endpoint=False)
TIMES = np.linspace(0, 1, 11)


def system(*texts):
    return [Equation.from_text(text) for text in texts]


def soliton(t, x):
    return 2 / np.cosh(x - 4 * t[:, None]) ** 2


def test_periodic_soliton_keeps_its_shape():
    x = np.linspace(-15, 15, 192, endpoint=False)
    exact = soliton(TIMES, x)
    run = simulate(system("u_t = -6*u*u_x - u_xxx"), {"u": exact[0]}, {"t": TIMES, "x": x})
    assert run.status == "finished"
    np.testing.assert_allclose(run.fields["u"], exact, atol=2e-4)


def test_soliton_leaves_through_a_driven_edge_of_an_uneven_grid():
    t, even = np.linspace(0, 1.5, 76), np.linspace(-4, 4, 120)
    x = even + 0.2 * np.sin(even)
    exact = soliton(t, x)
    run = simulate(
        system("u_t = -6*u*u_x - u_xxx"),
        {"u": exact[0]},
        {"t": t, "x": x},
        periodic=False,
        drive=Drive(t, {"u": exact}),
    )
    np.testing.assert_allclose(run.fields["u"], exact, atol=5e-4)


def test_edges_without_a_drive_keep_their_values():
    x = np.linspace(0, np.pi, 41)
    start = {"u": np.sin(x) + x}
    run = simulate(system("u_t - 0.25*u_xx = 0"), start, {"t": TIMES, "x": x}, periodic=False)
    exact = np.exp(-TIMES[:, None] / 4) * np.sin(x) + x
    np.testing.assert_allclose(run.fields["u"], exact, atol=1e-5)


@pytest.mark.parametrize("periodic", [True, False])
def test_damped_wave(periodic):
    t = np.linspace(0, 2, 41)
    frequency = np.sqrt(4 - 0.01)
    exact = np.exp(-0.1 * t[:, None]) * np.cos(CIRCLE - frequency * t[:, None])
    start = {"u": exact[0], "u_t": -0.1 * exact[0] + frequency * np.sin(CIRCLE)}
    run = simulate(
        system("u_tt = 4*u_xx - 0.2*u_t"),
        start,
        {"t": t, "x": CIRCLE},
        periodic=periodic,
        drive=Drive(t, {"u": exact}),
    )
    np.testing.assert_allclose(run.fields["u"], exact, atol=2e-5)


def test_coupled_fields_in_two_dimensions():
    x, y = np.ix_(CIRCLE[::2], CIRCLE[::4])
    equations = system(
        "u_t = -0.5*v_xx - 0.5*v_yy - u**2*v - v**3", "v_t = 0.5*u_xx + 0.5*u_yy + u**3 + u*v**2"
    )
    exact = np.exp(1j * (2 * x + y - 1.5 * TIMES[:, None, None]))
    start = {"u": exact[0].real, "v": exact[0].imag}
    run = simulate(equations, start, {"t": TIMES, "x": x.ravel(), "y": y.ravel()})
    np.testing.assert_allclose(run.fields["u"] + 1j * run.fields["v"], exact, atol=1e-5)


def test_diffusion_in_three_dimensions():
    axis = CIRCLE[::4]
    x, y, z = np.ix_(axis, axis, axis)
    start = np.sin(x + y) * np.cos(2 * z)
    coordinates = {"t": [0, 0.1], "x": axis, "y": axis, "z": axis}
    run = simulate(system("u_t = u_xx + u_xy + 0.5*u_zz"), {"u": start}, coordinates)
    np.testing.assert_allclose(run.fields["u"][1], np.exp(-0.4) * start, atol=1e-10)


def test_steps_resolve_a_source_between_distant_outputs():
    run = simulate(system("u_t = sin(x)*cos(9*t)"), {"u": 0}, {"t": [0, 5], "x": CIRCLE})
    np.testing.assert_allclose(run.fields["u"][1], np.sin(CIRCLE) * np.sin(45) / 9, atol=1e-5)


@pytest.mark.parametrize("periodic", [True, False])
def test_given_field_and_its_derivative(periodic):
    t = np.linspace(0, 1, 21)[:, None]
    exact = np.sin(t) * np.cos(CIRCLE)
    drive = Drive(t.ravel(), {"f": np.cos(t) * np.sin(CIRCLE), "u": exact})
    coordinates = {"t": t.ravel(), "x": CIRCLE}
    run = simulate(system("u_t = f_x"), {"u": 0}, coordinates, periodic=periodic, drive=drive)
    np.testing.assert_allclose(run.fields["u"], exact, atol=1e-5)


def test_forced_and_stiff_odes():
    t = np.linspace(0, 10, 201)
    equations = system("x_tt = -4*x + 3*f", "y_t = -1000000*y + 1000000*x")
    start = {"x": 1, "x_t": 0, "y": 1}
    run = simulate(equations, start, {"t": t}, drive=Drive(t, {"f": np.cos(t)}))
    np.testing.assert_allclose(run.fields["y"], np.cos(t), atol=1e-5)


@pytest.mark.parametrize(
    ("space", "periodic"), [({}, True), ({"x": CIRCLE}, True), ({"x": CIRCLE}, False)]
)
def test_blow_up_is_reported_at_its_time(space, periodic):
    run = simulate(system("u_t = u**2"), {"u": 1.8}, {"t": TIMES, **space}, periodic=periodic)
    assert run.status == "blew_up"
    assert run.reached == pytest.approx(1 / 1.8, rel=1e-3)
    assert np.isfinite(run.fields["u"][:6]).all()
    assert np.isnan(run.fields["u"][6:]).all()


def test_work_is_bounded():
    coordinates = {"t": [0, 1000], "x": CIRCLE}
    run = simulate(system("u_t = sin(u + 50*t)"), {"u": np.sin(CIRCLE)}, coordinates, max_steps=20)
    assert (run.status, run.steps) == ("out_of_steps", 21)


def test_units_do_not_change_the_solution():
    def solve(length, time, size):
        equation = f"u_tt = {length**2 / time**2}*u_xx - {1 / (time * size) ** 2}*u**3"
        start = {"u": size * np.sin(CIRCLE), "u_t": 0}
        run = simulate(system(equation), start, {"t": time * TIMES, "x": length * CIRCLE})
        return run.fields["u"] / size

    np.testing.assert_allclose(solve(1e5, 1e-9, 1e-7), solve(1, 1, 1), atol=1e-6)


@pytest.mark.parametrize(
    ("equation", "start", "message"),
    [
        ("u_xx = u", {"u": 0}, "no time derivative"),
        ("u_t**2 = u", {"u": 0}, "not linear"),
        ("u_t - u_txx = u", {"u": 0}, "not u_txx"),
        ("u_tt = u", {"u": 0}, "lacks u_t"),
        ("u_t = v", {"u": 0}, "uses v"),
        ("u_t = v", {"u": 0, "v": 0}, "v has no equation"),
        ("u_t = u", {"u": [1, 2]}, "shape"),
        ("u_t = u", {"u": np.nan}, "finite"),
    ],
)
def test_what_cannot_be_integrated_is_refused(equation, start, message):
    with pytest.raises(UserError, match=message):
        simulate(system(equation), start, {"t": TIMES, "x": CIRCLE})


def test_phi_functions_of_a_defective_matrix():
    matrix = np.array([[-3.0, 40.0], [0.0, -3.0]])
    blocks = np.kron(np.eye(4, k=1), np.eye(2))
    blocks[:2, :2] = matrix
    expected = expm(blocks)[:2] - np.eye(2, 8)
    np.testing.assert_allclose(np.hstack(phi_functions(matrix)), expected, atol=1e-12)


def test_rosenbrock_scheme_has_fourth_order():
    def error(count):
        state, size = np.ones(1), 1 / count
        for time in np.arange(count) * size:
            matrix = 1 / (DIAGONAL * size) + 4 * time * state
            state, _ = rosenbrock_step(
                lambda t, y: -2 * t * y**2, lambda b, m=matrix: b / m, time, state, size
            )
        return abs(state[0] - 0.5)

    assert np.log2(error(16) / error(32)) == pytest.approx(4, abs=0.4)


def test_fourier_resampling_there_and_back():
    values = np.random.default_rng(0).normal(size=(3, 8, 9))
    fine = fourier_resample(values, (16, 27))
    np.testing.assert_allclose(fine[:, ::2, ::3], values, atol=1e-12)
    np.testing.assert_allclose(fourier_resample(fine, (8, 9)), values, atol=1e-12)

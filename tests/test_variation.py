"""Coefficients and sources that vary, on data from SciPy's solvers and from exact solutions."""

import numpy as np
import pytest
import xarray as xr

import eqdiscover
from benchmarks import flaws, flaws_accuracy
from benchmarks.varying_suite import HELD_OUT, TUNED, Medium
from eqdiscover.errors import UserError

MEDIA = {**TUNED, **HELD_OUT}
T, X = np.linspace(0, 3, 80), np.linspace(0, 2 * np.pi, 96, endpoint=False)


def dataset(medium: Medium) -> xr.Dataset:
    (grid,) = medium.observations.runs
    return xr.Dataset({"u": (("t", "x"), grid.fields["u"])}, grid.coordinates)


@pytest.mark.parametrize(
    "name", ["Source of x", "Diffusivity of t", "Diffusivity of u", "Two layers", "Wave speed of x"]
)
def test_the_right_term_varies_with_the_right_variable(name):
    medium = MEDIA[name]
    found = eqdiscover.discover(dataset(medium), noise=0.05)
    assert medium.is_right(found.equations[0])
    assert max(medium.errors(found.result)) < 0.05
    assert found.verdict == "supported"
    assert found.misfit < 0.1


def test_a_conservative_term_is_saved_and_simulated_from_a_new_start(tmp_path):
    medium = MEDIA["Conductivity of x"]
    found = eqdiscover.discover(dataset(medium), noise=0.02, simulate=False)
    loaded = eqdiscover.load(found.save(tmp_path / "run"))
    assert str(loaded.equations[0]) == "u_t = u_xx*f1(x) + u_x*f1_x(x)"
    assert set(loaded.functions) == {"f1", "f1_x"}
    data = dataset(medium)
    predicted = loaded.simulate(data.u.values[10], data.t.values[10:], band=False)
    assert np.sqrt(np.mean((predicted.u.values - data.u.values[10:]) ** 2)) < 0.02 * data.u.std()


def test_a_formula_stands_in_for_its_function():
    u = sum(np.sin(k * (X - (T - 0.25 * np.cos(2 * T))[:, None]) + k) for k in (1, 2, 5))
    found = eqdiscover.discover(xr.Dataset({"u": (("t", "x"), u)}, {"t": T, "x": X}), noise=0.02)
    right, curve = found.sympy()[0].rhs, found.functions["f1"]
    assert float(right.subs({"u_x": 1, "t": 1})) == pytest.approx(-1 - 0.5 * np.sin(2), rel=3e-3)
    assert np.allclose(curve.values, -1 - 0.5 * np.sin(2 * curve.at), atol=0.01)


def test_the_second_order_does_not_hide_a_source():
    source = np.exp(np.sin(X)) * np.cos(2 * X)
    u = source + np.outer(np.exp(-T), np.sin(3 * X) - source)
    found = eqdiscover.discover(xr.Dataset({"u": (("t", "x"), u)}, {"t": T, "x": X}), noise=0.01)
    assert str(found.equations[0].lhs) == "u_t"
    assert found.functions


@pytest.mark.parametrize("library", [{}, {"extra": ["u_x/x"]}, {"only": ["u_xx", "u_x/x"]}])
def test_a_radial_term_is_found_though_the_axis_is_in_the_data(library):
    found = eqdiscover.discover(dataset(MEDIA["Cylinder"]), noise=0.01, library=library)
    terms = {str(term): value for term, value in found.equations[0].by_term().items()}
    assert terms == pytest.approx({"u_xx": 0.03, "u_x/x": 0.03}, rel=0.03)


def test_a_term_that_the_data_leaves_undefined_is_named():
    data = dataset(MEDIA["Cylinder"]) - 0.5
    found = eqdiscover.discover(data, library={"extra": ["log(u)"]}, simulate=False)
    assert any("log(u)" in note and "left out" in note for note in found.result.notes)


def test_a_named_method_keeps_to_constant_coefficients():
    data = dataset(MEDIA["Speed of x"])
    assert not eqdiscover.discover(data, noise=0.05, method="stridge", simulate=False).functions


@pytest.mark.parametrize(
    ("name", "model", "constants"),
    [
        ("Speed of x", "u_t = c(x)*u_x + ...", {}),
        ("Reaction of u", "u_t = D*u_xx + f(u)", {"D": 0.05}),
        ("Diffusivity of t", "u_t = a(t)*u_xx - sqrt(b)*u_x", {"b": 0.25}),
        ("Growth rate of x", "u_t = D*u_xx + r(x)*u - u**2/K", {"D": 0.05, "K": 1}),
        ("Conductivity of x", "u_t = k(x)*u_xx + k_x(x)*u_x", {}),
    ],
)
def test_a_model_asks_for_functions(name, model, constants):
    medium = MEDIA[name]
    found = eqdiscover.discover(dataset(medium), model=model, noise=0.03, simulate=False)
    assert medium.is_right(found.equations[0])
    assert max(medium.errors(found.result)) < 0.03
    assert found.verdict == "supported"
    assert {k: c.value for k, c in found.constants.items()} == pytest.approx(constants, rel=0.02)


def test_a_constant_may_stand_beside_a_function():
    rate = "(1 + 0.5*sin(x)*cos(2*x))"
    medium = Medium(
        {"u_xx": "0.05", "u": rate, "u**2": f"-{rate}/2"}, MEDIA["Reaction of u"].solver
    )
    model = "u_t = D*u_xx + r(x)*u*(1 - u/K)"
    found = eqdiscover.discover(dataset(medium), model=model, noise=0.03, simulate=False)
    assert found.constants["K"].value == pytest.approx(2, rel=0.01)
    assert max(medium.errors(found.result)) < 0.02


@pytest.mark.parametrize("right", ["exp(f(x))*u_xx", "f(x)*g(t)*u_x", "f(u_x)", "f(x)*u + f(t)"])
def test_a_function_that_cannot_be_fitted_is_refused(right):
    with pytest.raises(UserError, match="in model"):
        eqdiscover.discover(dataset(MEDIA["Cylinder"]), model=f"u_t = {right}")


def test_a_function_does_not_join_the_terms_that_mimic_a_blur():
    outcome = flaws_accuracy._attempt("Allen-Cahn", flaws.HELD_OUT["Allen-Cahn"], "blur")
    assert outcome.exact or outcome.verdict != "supported"

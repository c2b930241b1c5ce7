"""Discovery from end to end, on data whose equation is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from benchmarks import grids
from benchmarks.grids import Tally, attempt, spoiled
from benchmarks.systems import BY_NAME
from benchmarks.systems_accuracy import in_other_units
from eqdiscover.algebra.equation import Equation
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.errors import UserError
from eqdiscover.features.finite_difference import FiniteDifference
from eqdiscover.features.spectral import Spectral
from eqdiscover.features.weak import Weak
from eqdiscover.methods.stridge import Stridge
from eqdiscover.model.library import LibraryOptions
from eqdiscover.pipeline import Settings, run
from eqdiscover.problems.base import Case, Truth

T, X = np.linspace(0, 2, 101), np.arange(128) * np.pi / 64
START = np.sin(X) + 0.5 * np.cos(2 * X + 1) + 0.3 * np.sin(3 * X)
BURGERS = "u_t = -u*u_x + 0.1*u_xx"
needs_public_grids = pytest.mark.skipif(not grids.FOLDER.exists(), reason="no public grids")


def dx(u, order=1):
    return np.fft.irfft((1j * np.arange(65)) ** order * np.fft.rfft(u))


def evolved(rate):
    return solve_ivp(rate, T[[0, -1]], START, t_eval=T, rtol=1e-9, atol=1e-11).y.T


def case_of(u, *equations, t=T, x=X):
    truth = Truth(tuple(map(Equation.from_text, equations))) if equations else None
    return Case(Observations((Grid({"t": t, "x": x}, {"u": u}),)), truth)


def assert_found(result, within):
    assert result.truth.terms_match, result.equations
    assert result.truth.max_relative_error < within
    assert result.verdict == "supported", result.reason


@pytest.fixture(scope="module")
def burgers():
    return evolved(lambda t, u: -u * dx(u) + 0.1 * dx(u, 2))


@pytest.mark.parametrize("builder", [FiniteDifference(), Spectral(), Weak()], ids=repr)
def test_every_grid_builder_finds_burgers(burgers, builder):
    result = run(case_of(burgers).observations, Settings(features=builder))
    assert result.equations[0].by_term() == pytest.approx(
        Equation.from_text(BURGERS).by_term(), rel=1e-4
    )
    assert result.verdict == "supported"


def test_spectral_features_refuse_a_window(burgers):
    with pytest.raises(UserError, match="periodic"):
        run(case_of(burgers[:, :90], x=X[:90]).observations, Settings(features=Spectral()))


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(
    "name", ["kpz", "telegraph", "fitzhugh_nagumo", "burgers_2d", "flame_front"]
)
def test_simulated_systems_are_found(name, noise):
    assert_found(attempt(BY_NAME[name].load(), noise), 0.05 if noise else 1e-4)


@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_units_change_the_coefficients_and_nothing_else(burgers, noise, seed):
    case = case_of(burgers, BURGERS)
    plain = attempt(case, noise, seed)
    rescaled = attempt(in_other_units(case, np.random.default_rng(seed)), noise, seed)
    assert_found(rescaled, 0.03)
    assert rescaled.truth.max_relative_error == pytest.approx(
        plain.truth.max_relative_error, abs=1e-5
    )


@pytest.mark.parametrize("kind", grids.SPOILERS)
def test_other_kinds_of_noise_do_no_harm(burgers, kind):
    result = attempt(spoiled(case_of(burgers, BURGERS), grids.SPOILERS[kind], 0))
    assert result.truth.terms_match
    assert result.truth.max_relative_error < 0.1
    assert result.verdict != "poor_fit"


def test_an_offset_only_adds_its_own_term(burgers):
    result = attempt(case_of(burgers + 300, f"{BURGERS} + 300*u_x"), 0.1)
    assert result.truth.terms_match
    assert result.truth.max_relative_error < 0.02


def test_integer_readings_are_found(burgers):
    assert_found(attempt(case_of(np.round(30 * burgers), "u_t = -u*u_x/30 + 0.1*u_xx")), 0.02)


def test_jittered_points_are_found(drifting_modes):
    rng = np.random.default_rng(0)
    t, x = (np.sort(rng.uniform(0, end, count)) for end, count in ((2, 120), (6, 200)))
    case = case_of(drifting_modes(t[:, None], x), "u_t = -0.8*u_x + 0.05*u_xx", t=t, x=x)
    assert_found(attempt(case, 0.05), 0.02)


def test_error_bars_cover_the_truth_about_as_often_as_they_claim(burgers):
    tally = Tally.of(attempt(case_of(burgers, BURGERS), 0.2, seed) for seed in range(30))
    assert tally.exact == 30
    assert np.sqrt(np.mean(np.square(tally.deviations))) == pytest.approx(1, abs=0.25)


def test_a_simulations_own_stencil_error_is_kept_as_the_data_shows_it():
    def rate(t, u):
        ahead, behind = np.roll(u, -1), np.roll(u, 1)
        return 0.05 * (ahead - 2 * u + behind) / X[1] ** 2 - (ahead - behind) / (2 * X[1])

    found = attempt(case_of(evolved(rate))).equations[0].by_term()
    modified = Equation.from_text(f"u_t = -u_x + 0.05*u_xx - {X[1] ** 2 / 6}*u_xxx")
    assert found == pytest.approx(modified.by_term(), rel=0.25)


def test_a_weak_true_term_is_kept():
    u = evolved(lambda t, u: -u * dx(u) + 0.2 * dx(u, 2) - 5e-4 * u)
    assert_found(attempt(case_of(u, "u_t = -u*u_x + 0.2*u_xx - 5e-4*u")), 0.01)


@pytest.mark.parametrize("seed", range(5))
def test_white_noise_has_no_equation(seed):
    result = attempt(case_of(np.random.default_rng(seed).standard_normal((101, 128))))
    assert (result.verdict, result.equations[0].rhs_text()) == ("poor_fit", "0")


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(
    "rate",
    [
        lambda t, u: -u * dx(u) + 0.1 * (1 + 0.3 * np.sin(X)) * dx(u, 2),
        lambda t, u: -u * dx(u) + 0.1 * dx(u, 2) + 0.1 * np.sin(2 * X) * np.cos(3 * t),
        lambda t, u: 0.1 * dx(u, 2) + np.sin(3 * u),
    ],
    ids=["varying coefficient", "forcing", "sine"],
)
def test_an_equation_outside_the_library_leaves_an_excess(rate, noise):
    result = run(case_of(evolved(rate)).observations, Settings(method=Stridge(), noise=noise))
    assert result.verdict != "supported"
    assert result.findings[0].excess > 0.01


@pytest.mark.parametrize("noise", [0, 0.01, 0.2])
def test_one_soliton_is_ambiguous(noise):
    t, x = np.linspace(0, 5, 101), np.linspace(-10, 10, 200)
    result = attempt(case_of(0.5 / np.cosh((x - t[:, None] + 2) / 2) ** 2, t=t, x=x), noise)
    assert result.verdict == "ambiguous"
    assert {"u*u_x", "u_xxx"} in [set(map(str, rival.terms)) for rival in result.alternatives]


def test_a_second_run_settles_what_one_mode_leaves_open():
    runs = [case_of(np.exp(-0.2 * k**2 * T[:, None]) * np.sin(k * X)).observations for k in (1, 2)]
    pooled = Observations(tuple(each.runs[0] for each in runs))
    assert attempt(Case(runs[0]), 0.01).verdict == "ambiguous"
    result = attempt(Case(pooled, Truth((Equation.from_text("u_t = 0.2*u_xx"),))), 0.01)
    assert result.truth.terms_match


@pytest.mark.parametrize(
    ("only", "verdict"), [(["u*u_x", "u_xx"], "supported"), (["u_xx"], "poor_fit")]
)
def test_a_known_form_is_fitted_and_judged(burgers, only, verdict):
    result = run(
        case_of(burgers).observations, Settings(library=LibraryOptions(only=only), noise=0.05)
    )
    assert (list(map(str, result.equations[0].terms)), result.verdict) == (only, verdict)
    assert all(std > 0 for std in result.equations[0].stds)


@pytest.mark.parametrize("swapped", [False, True])
def test_a_square_arrays_axis_order_is_settled_by_the_fit(burgers, swapped):
    u = burgers[:, :101]
    case = case_of(u.T.copy() if swapped else u, BURGERS, x=X[:101])
    result = attempt(replace(case, observations=replace(case.observations, open_order=True)))
    assert_found(result, 1e-4)
    assert ("a later axis" if swapped else "its first axis") in result.notes[-1]


def test_a_known_form_that_is_undefined_on_the_data_is_refused(burgers):
    with pytest.raises(UserError, match=r"log\(u\) is undefined"):
        run(case_of(burgers).observations, Settings(library=LibraryOptions(only=["log(u)"])))


def test_too_few_points_are_refused(burgers):
    with pytest.raises(UserError, match="axis t has 3 points"):
        attempt(case_of(burgers[:3], t=T[:3]))


@needs_public_grids
@pytest.mark.parametrize(("noise", "within"), [(0, 1e-4), (0.2, 0.015), (1, 0.08)])
@pytest.mark.parametrize("name", grids.FILES)
def test_the_public_grids_are_found(name, noise, within):
    result = attempt(grids.public(*grids.FILES[name]), noise)
    assert result.truth.terms_match
    assert result.truth.max_relative_error < within


@needs_public_grids
def test_the_complex_public_grid_is_found():
    assert_found(attempt(grids.public(*grids.SCHRODINGER), 0.2), 0.015)

import numpy as np
import pytest
import sympy

from eqdiscover.errors import UserError
from eqdiscover.papers.truncation import Truncation

SIX = "[u*u_x**2,u_x*u_xx,u*u_xxx,u**2*u_xx,u_xxxx,u*u_xx]"


def discovered(command, *arguments):
    status, _, results = command(*arguments)
    assert status == 0
    return next(iter(results.values()))


def test_truth_is_the_taylor_series_of_the_scheme():
    dx, dt, nu = 0.03, 0.2, 0.01
    x = sympy.Symbol("x")
    u = sympy.Function("u")(x)
    u_t = nu * u.diff(x, 2) - u * u.diff(x)
    u_tt = nu * u_t.diff(x, 2) - (u * u_t).diff(x)
    in_space = -dx / 2 * u * u.diff(x, 2) + dx**2 * (2 * u * u.diff(x, 3) - nu * u.diff(x, 4)) / 12
    series = dt**2 / 2 * u_tt + dt * in_space
    (truth,) = Truncation(solution="ii", dx=dx, dt=dt, duration=1).load().truth.equations
    named = truth.rhs.subs({s: u.diff(x, s.name.count("x")) for s in truth.rhs.free_symbols})
    left = sympy.expand(named - series).as_coefficients_dict().values()
    assert np.abs([float(coefficient) for coefficient in left]).max() < 1e-15


def test_first_solution_gives_the_six_terms(command):
    truth = discovered(command, "problem=truncation_i")["truth"]
    assert truth["terms_match"]
    assert truth["max_relative_error"] < 0.01


def test_second_solution_is_ambiguous_unless_its_form_is_known(command):
    assert discovered(command, "problem=truncation_ii")["verdict"] == "ambiguous"
    known = discovered(command, "problem=truncation_ii", f"library.only={SIX}")
    assert known["truth"]["max_relative_error"] < 0.03


def test_pooling_shows_the_second_solutions_six_terms(command):
    (equation,) = discovered(command, "problem=truncation_ii", "problem.pool=true")["equations"]
    close = [term for term in equation["terms"] if term["true"] and term["relative_error"] < 0.03]
    assert len(close) == 6
    assert len(equation["terms"]) <= 7  # one may stand in for the series' next order


@pytest.mark.parametrize("change", [{"dx": 0.0}, {"dt": 1e-9}, {"dx": 0.9}, {"solution": "iii"}])
def test_bad_settings_are_refused(change):
    with pytest.raises(UserError, match="problem"):
        Truncation(**{"solution": "i", "dt": 0.005, "duration": 1.0} | change).load()

import numpy as np
import pytest

from eqdiscover.methods.gep import forms, pruning
from eqdiscover.methods.gep.elementary import exponential, hyperbolic_tangent, sine_and_cosine
from eqdiscover.methods.gep.forms import ONE, add, apply, divide, multiply

X, Y = forms.terminal(0), forms.terminal(1)


def test_spellings_of_one_form_agree():
    assert divide(multiply(X, Y), X) == Y
    assert forms.OPERATIONS["sub"](X, multiply((ONE,), X)) == X
    assert forms.OPERATIONS["cos"](X) == apply("sin", add(X, (ONE,)))
    assert multiply(apply("exp", X), apply("exp", Y)) == apply("exp", add(X, Y))
    assert multiply(X, apply("power", X)) == apply("power", X)
    assert apply("log", (ONE,)) == (ONE,)


def test_two_waves_of_one_variable_keep_their_own_constants():
    ((first, second),) = multiply(apply("sin", X), apply("sin", X))
    assert first == second
    assert first.power == 1


def test_a_product_is_multiplied_out_only_where_no_constant_is_copied():
    assert len(multiply(X, add(X, Y))) == 2
    assert len(multiply(apply("exp", X), add(X, Y))) == 1
    assert len(forms.additive(forms.OPERATIONS["square"](add(X, Y)))) == 3


def test_simpler_forms_lack_a_factor_a_function_or_a_summand():
    (term,) = multiply(X, apply("exp", add(X, Y)))
    simpler = set(pruning.simpler(term))
    assert {X, apply("exp", add(X, Y)), multiply(X, apply("exp", Y))} <= simpler
    assert multiply(X, add(X, Y)) in simpler


def test_series_match_the_library_functions():
    for x in np.linspace(-250, 250, 301):
        assert sine_and_cosine(x) == pytest.approx((np.sin(x), np.cos(x)), abs=1e-12)
        assert exponential(x) == pytest.approx(np.exp(x), rel=1e-11)
        assert hyperbolic_tangent(x / 50) == pytest.approx(np.tanh(x / 50), abs=1e-12)
    assert (exponential(-1e9), exponential(1e9)) == (0, np.inf)
    assert np.isnan(exponential(np.nan))

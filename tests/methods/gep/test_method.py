import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import sympy

from eqdiscover import progress
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.parser import parse
from eqdiscover.configuration import component
from eqdiscover.errors import UserError
from eqdiscover.methods.gep import Gep
from eqdiscover.presets import preset


def terms(result):
    return {str(term) for term in result.equations[0].terms}


def record(result):
    return next(detail for detail in result.details if detail.kind == "gep")


def test_the_yaml_has_the_defaults():
    assert component(preset("method", "gep"), "method") == Gep()


@pytest.mark.parametrize(
    "formula", ["3*a*exp(-0.6*b)", "a/(0.4 + b**2)", "2*a**1.3/b", "sin(2*a - 3*b) + 0.1*a"]
)
def test_a_formula_is_right_beyond_the_data(table, explain, formula):
    result = explain(table(formula, a=(0.5, 3), b=(0.5, 3)))
    far = {"a": np.linspace(4, 9, 20), "b": np.linspace(0.1, 6, 20)}
    expected = evaluate(parse(formula), far)
    assert evaluate(result.equations[0].rhs, far) == pytest.approx(expected, rel=1e-6)
    assert record(result).stop == "converged"


def test_a_change_of_units_changes_only_the_numbers(table, explain):
    (equation,) = explain(table("4e9*a*exp(-2e-7*b)", a=(1e-6, 3e-6), b=(1e6, 2e7))).equations
    (term,) = equation.terms
    (rate,) = term.atoms(sympy.Float)
    assert str(term.subs(rate, -1)) == "a*exp(-b)"
    assert (equation.coefficients[0], float(rate)) == pytest.approx((4e9, -2e-7))


def test_stray_constants_are_rounded_away(table, explain):
    result = explain(table("2*sin(a)*b**1.5", noise=0.01, a=(0, 7), b=(1, 3)), patience=50)
    assert terms(result) == {"b**(3/2)*sin(a)"}


def test_a_noisy_polynomial_is_not_replaced_by_a_mimic(table, explain):
    result = explain(table("1 + 2*a - 0.5*a**3 + 0.1*a**4", noise=0.03, a=(-3, 3)), patience=100)
    assert terms(result) == {"1", "a", "a**3", "a**4"}


@pytest.mark.parametrize("rows", [12, 300])
def test_noise_alone_gives_no_formula(table, explain, rows):
    result = explain(table("0", rows=rows, noise=1.0, a=(0, 1), b=(0, 1)), generations=40)
    assert not terms(result)


def test_a_faint_signal_is_found_among_many_rows(table, explain):
    observations = table("0.3*a*b", rows=40_000, noise=1.0, a=(-1, 1), b=(-1, 1), c=(-1, 1))
    assert terms(explain(observations, functions=["add", "mul"], patience=60)) == {"a*b"}


@pytest.mark.parametrize("constants", ["fitted", "evolved"])
def test_an_excluded_term_stays_out_however_it_is_spelled(table, explain, constants):
    keys = {"terminals": ["a", "a*b"], "constants": constants, "generations": 30}
    keys["functions"] = ["add", "mul", "div"]
    observations = table("2*b", a=(1, 2), b=(1, 2))
    assert terms(explain(observations, **keys)) == {"b"}
    front = record(explain(observations, {"exclude": ["b"]}, **keys)).front
    assert not any(parse("b") in formula.terms for formula in front)


@pytest.mark.parametrize("constants", ["fitted", "evolved"])
def test_the_sine_of_a_small_excluded_term_stays_out_too(table, explain, constants):
    keys = {"functions": ["add", "sin"], "constants": constants, "generations": 30}
    observations = table("2*b + a/100", a=(1, 2), b=(-0.05, 0.05))
    front = record(explain(observations, {"exclude": ["b"]}, **keys)).front
    assert front
    assert not any(parse("sin(b)") in formula.terms for formula in front)


def test_only_the_chosen_functions_appear(table, explain):
    result = explain(table("exp(a)/b", a=(0, 2), b=(1, 3)), functions=["+", "*"], generations=25)
    assert all(term.is_polynomial() for f in record(result).front for term in f.terms)


@pytest.mark.parametrize("constants", ["fitted", "evolved"])
def test_genes_may_be_linked_by_multiplication(table, explain, constants):
    keys = {"linker": "mul", "head_length": 2, "generations": 100, "functions": ["mul", "sin"]}
    result = explain(table("3*b*sin(a)", a=(0, 6), b=(1, 2)), constants=constants, **keys)
    assert result.equations[0].by_term() == pytest.approx({parse("b*sin(a)"): 3})


def test_the_papers_algorithm_scales_linearly_and_keeps_its_best(table, explain):
    keys = {"head_length": 3, "genes": 1, "generations": 60, "functions": ["add", "mul", "div"]}
    result = explain(table("7 - 40*a*b", a=(-1, 1), b=(-1, 1)), constants="evolved", **keys)
    assert result.equations[0].by_term() == pytest.approx({parse("a*b"): -40, sympy.S.One: 7})
    fittest = [generation.fittest for generation in record(result).history]
    assert len(fittest) == 60
    assert fittest == sorted(fittest, reverse=True)


@pytest.mark.parametrize("constants", ["fitted", "evolved"])
@pytest.mark.filterwarnings("error:::eqdiscover.methods.*")
def test_extreme_columns_cost_only_their_candidates(table, explain, constants):
    observations = table("3*a", a=(-1, 1), huge=(-1e150, 1e150), zero=(0, 0))
    assert terms(explain(observations, {"max_degree": 1}, constants=constants, generations=20)) == {
        "a"
    }


def test_ctrl_c_ends_the_run(table, explain):
    @contextmanager
    def interrupting(description, total):
        yield lambda: signal.raise_signal(signal.SIGINT)

    token = progress.display.set(interrupting)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            explain(table("2*a", a=(0, 1)))
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        progress.display.reset(token)
        signal.signal(signal.SIGINT, previous)


def test_the_time_budget_is_announced(table, explain):
    summary = record(explain(table("2*a", a=(0, 1)), max_seconds=1e-9)).summary()
    assert summary["stop"] == "time"
    assert "method.max_seconds" in summary["message"]


def test_one_seed_gives_one_search_in_any_process():
    script = (
        "import numpy as np, eqdiscover\n"
        "a, b, noise = np.random.default_rng(0).normal(size=(3, 200))\n"
        "data = {'a': a, 'b': b, 's': np.sin(a*b) / (2 + a*a) + 0.05*noise}\n"
        "method = {'name': 'gep', 'generations': 25}\n"
        "found = eqdiscover.discover(data, target='s', method=method, simulate=False)\n"
        "print(found.result.details[-1].summary())"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert b"front" in first
    assert first == second


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"constants": "fited"}, "Did you mean 'fitted'"),
        ({"functions": ["sine"]}, "Did you mean 'sin'"),
        ({"functions": []}, "is empty"),
        ({"linker": "sin"}, "method.linker"),
        ({"head_length": 0}, "method.head_length"),
        ({"population": 2, "elites": 2}, "no room"),
        ({"constant_range": [1, 1]}, "low < high"),
        ({"rates": {"mutation": 2}}, "probability"),
        ({"rates": {"mutatoin": 0.1}}, "Did you mean 'mutation'"),
        ({"max_seconds": 0}, "positive"),
        ({"terminals": ["s"]}, "the target"),
        ({"terminals": ["a*s"]}, "library.variables"),
        ({"terminals": ["log(-a)"]}, "finite in only 0 rows"),
    ],
)
def test_a_mistake_gets_one_line(table, explain, keys, message):
    with pytest.raises(UserError, match=message):
        explain(table("a", a=(1, 2)), **keys)

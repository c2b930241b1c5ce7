import numpy as np
import pytest

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import symbol
from eqdiscover.methods.gep import forms
from eqdiscover.methods.gep.bank import Bank
from eqdiscover.methods.gep.fitting import Fitter, Part, offspring, values
from eqdiscover.methods.gep.forms import ONE, add, apply, divide, multiply, raised
from eqdiscover.methods.gep.interpreter import POWER, differentiate, program, run
from eqdiscover.methods.gep.starts import starting_draws
from eqdiscover.methods.gep.symbolic import expression
from eqdiscover.methods.gep.table import Table

X, Y = forms.terminal(0), forms.terminal(1)
COLUMNS = np.random.default_rng(0).uniform(0.5, 2, (2, 200))
FORMS = [
    multiply(apply("exp", add(X, multiply(Y, Y))), apply("sin", add(X, Y))),
    divide(add(X, Y), add((ONE,), multiply(X, Y))),
    multiply(apply("power", add(X, (ONE,))), apply("power", Y)),
    multiply(apply("log", add(X, Y)), raised(apply("tanh", X), 2)),
    raised(add(apply("abs", add(X, Y)), apply("exp", Y)), -0.5),
    apply("exp", add(apply("sin", X), raised(add(Y, (ONE,)), 2))),
]


def with_constants(form, seed=1):
    (term,) = form
    return Part(
        term, tuple(np.random.default_rng(seed).uniform(0.3, 2.5, len(program(term).roles)))
    )


def fitter(target, max_terms=9):
    return Fitter(
        COLUMNS, target / np.linalg.norm(target), 0.05, max_terms, lambda _: True, 40, 1e-6
    )


@pytest.mark.parametrize("form", FORMS)
def test_derivatives_match_differences(form):
    part = with_constants(form)
    code = program(part.term).code
    rows, constants = np.flatnonzero(code[:, 0] <= POWER), np.zeros(len(code))
    constants[rows] = part.constants
    nodes, slopes, adjoints = np.ones((3, len(code), COLUMNS.shape[1]))
    run(code, (0, len(code)), constants, constants, COLUMNS, nodes, slopes)
    differentiate(code, (0, len(code)), constants, nodes, slopes, adjoints)
    for row, step in zip(rows, 1e-5 * np.eye(len(rows)), strict=True):
        up, down = (values(Part(part.term, part.constants + s), COLUMNS) for s in (step, -step))
        assert adjoints[row] == pytest.approx((up - down) / 2e-5, rel=1e-5, abs=1e-6 * up.max())


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(3))
def test_an_expression_has_the_values_of_its_part_in_the_users_units(form, seed):
    table = Table((symbol("x"), symbol("y")), COLUMNS * [[300], [0.01]], COLUMNS[0], {})
    part = with_constants(form, seed)
    number, term = expression(part, table)
    found = number * evaluate(term, dict(zip("xy", table.columns, strict=True)))
    assert found == pytest.approx(values(part, table.scaled(slice(None))[0]), rel=1e-8)


def test_a_fit_finds_inner_constants_and_drops_idle_terms():
    (wave,) = multiply(apply("exp", X), apply("sin", Y))
    target = np.exp(-0.7 * COLUMNS[0]) * np.sin(9 * COLUMNS[1] + 1) + 0.2 * COLUMNS[0]
    parts = [offspring(wave, []), Part(X[0]), Part(Y[0]), Part(ONE)]
    fit = fitter(target).fit(parts, starting_draws(0.0, 48))
    assert [part.term for part in fit.parts] == [X[0], wave]
    assert np.abs(fit.parts[1].constants[:2]) == pytest.approx([0.7, 9], rel=1e-6)


def test_a_term_that_overflows_or_is_undefined_costs_only_itself():
    broken = [Part(apply("exp", Y)[0], (1e6,)), Part(apply("log", Y)[0], (-1.0,))]
    broken.append(Part(divide((ONE,), add(X, Y))[0], (0.0, 0.0)))
    fit = fitter(COLUMNS[0]).fit([*broken, Part(X[0])])
    assert fit.parts == (Part(X[0]),)
    assert fit.error < 1e-20


def test_offspring_inherit_the_constants_that_keep_their_role():
    parent = Part(apply("sin", X)[0], (3.0, 0.5))
    child = offspring(multiply(apply("exp", Y), apply("sin", add(X, Y)))[0], [parent])
    assert child.constants == pytest.approx([np.nan, 3.0, np.nan, 0.5], nan_ok=True)


def test_the_bank_finds_terms_that_help_only_together():
    bank, x, y = Bank(), *COLUMNS
    powers = [multiply(a, b)[0] for a in (X, Y, multiply(X, X)) for b in ((ONE,), X, Y)]
    bank.terms.update([ONE, *powers])
    sums = list(bank.sums(fitter((x - y) ** 2), []))
    assert {part.term for part in sums[2]} == set(forms.additive(raised(add(X, Y), 2)))


def test_a_function_that_is_only_a_straight_line_is_refused():
    (wave,) = apply("sin", add(X, Y))
    fit = fitter(COLUMNS[0] - COLUMNS[1]).fit([Part(wave, (1e-5, -1e-5, 0.0))])
    assert not fit.parts

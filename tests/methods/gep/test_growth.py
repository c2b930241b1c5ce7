import numpy as np
import pytest
import sympy

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import symbol
from eqdiscover.methods.gep import trees
from eqdiscover.methods.gep.fitting import Fitter, values
from eqdiscover.methods.gep.functions import FUNCTIONS
from eqdiscover.methods.gep.rounding import Rounder
from eqdiscover.methods.gep.screening import Pieces
from eqdiscover.methods.gep.symbolic import expression
from eqdiscover.methods.gep.table import Table
from eqdiscover.methods.gep.trees import Call, Product, Sample

COLUMNS = X, Y, Z = np.random.default_rng(0).uniform(0.5, 2, (3, 200))
ALL = (0, 1, 2)
ONE = Product(1.0, (0.0, 0.0, 0.0))


def law(weight, *powers, calls=()):
    return Product(weight, powers, ALL, calls)


def sample(target):
    return Sample(COLUMNS, target, np.full(len(target), 1 / np.linalg.norm(target)))


TREE = (
    law(2.0, 1.2, 0.0, -0.7, calls=(Call("sum", (ONE, law(0.3, 1.0, -1.5, 0.2)), -0.8, True),)),
    Product(0.5, (0.0, 2.0, 0.0), (), (Call("asin", (law(0.1, 1.0, 1.0, 0.0),), 2),)),
)
VALUES = 2 * X**1.2 / Z**0.7 / (1 + 0.3 * X / Y**1.5 * Z**0.2) ** 0.8
VALUES += 0.5 * (Y * np.arcsin(0.1 * X * Y)) ** 2


def test_a_tree_has_the_values_of_its_formula_and_of_its_parts():
    assert trees.values(TREE, sample(X).columns) == pytest.approx(VALUES)
    parts = [trees.as_part(product) for product in TREE]
    assert 2 * values(parts[0], COLUMNS) + 0.5 * values(parts[1], COLUMNS) == pytest.approx(VALUES)


def test_the_jacobian_of_a_tree_matches_differences():
    rows = sample(X)
    constants, _, jacobian, _ = rows.linearised(TREE)
    for column, step in zip(jacobian, 1e-6 * np.eye(len(constants)), strict=True):
        up, down = (
            rows.linearised(trees.with_constants(TREE, constants + s)) for s in (step, -step)
        )
        assert column == pytest.approx((down.residual - up.residual) / 2e-6, abs=1e-7)


def test_the_screen_finds_a_missing_summand_and_its_weight():
    rows = sample(X * Y + 0.01 * X * Z / Y)
    linear = rows.linearised((law(1.0, 1.0, 1.0, 0.0),))
    pieces = Pieces(COLUMNS, ALL, [], np.random.default_rng(0))
    best = pieces.screen(linear.jacobian, linear.residual).summands(rows.weights)[0]
    assert best.powers == (1, -1, 1)
    assert best.weight == pytest.approx(0.01, rel=1e-3)


def test_rounding_keeps_only_the_exponents_that_the_data_needs():
    target = X**1.37 * np.sqrt(Y) / Z * (1 + 1e-3 * np.random.default_rng(1).normal(size=len(X)))
    table = Table(tuple(map(symbol, "xyz")), COLUMNS, target)
    fitter = Fitter(*table.scaled(slice(None))[:2], 0.03, 9, lambda _: True)
    fits = Rounder(table, fitter, FUNCTIONS).fits((law(1.0, 1.0, 1.0, 0.0),))
    (part,) = min(fits, key=lambda fit: fit.cost(fitter.price)).parts
    term = expression(part, table)[1]
    (exponent,) = term.atoms(sympy.Float)
    assert term.subs(exponent, 1) == parse("x*sqrt(y)/z")
    assert exponent == pytest.approx(1.37, abs=1e-3)


@pytest.mark.parametrize(
    "formula",
    [
        "a*sqrt(d)*exp(-b/(c*d))",
        "a*sqrt(2/b + c/d)",
        "acos(a*b/(12*c))",
        "a*sin(5*b*c/d)",
    ],
)
def test_functions_of_groups_and_roots_of_sums_are_found(table, explain, formula):
    result = explain(table(formula, **dict.fromkeys("abcd", (1, 3))), patience=150)
    far = dict(zip("abcd", np.random.default_rng(0).uniform(0.8, 3.05, (4, 50)), strict=True))
    assert evaluate(result.equations[0].rhs, far) == pytest.approx(
        evaluate(parse(formula), far), rel=1e-8
    )


def test_growth_keeps_to_the_chosen_functions(table, explain):
    observations = table("a**1.4*exp(-b/a)", a=(1, 3), b=(1, 3))
    result = explain(observations, functions=["add", "mul", "div"], generations=40)
    (record,) = [detail for detail in result.details if detail.kind == "gep"]
    assert all(term.is_rational_function() for f in record.front for term in f.terms)


@pytest.mark.parametrize(("formula", "terms"), [("0", 0), ("3", 1), ("a + abs(a)", 2)])
def test_a_target_that_is_constant_or_partly_zero_is_no_obstacle(table, explain, formula, terms):
    result = explain(table(formula, a=(-1, 1), b=(1, 2), fixed=(2, 2)), generations=60)
    assert len(result.equations[0].terms) == terms

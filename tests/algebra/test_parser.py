import math
from dataclasses import replace

import numpy as np
import pytest
import sympy

from eqdiscover.algebra.equation import Equation, text
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.parser import MAX_LENGTH, parse
from eqdiscover.algebra.symbols import Variables, function, symbol
from eqdiscover.errors import UserError

VARIABLES = Variables(("u", "E", "beta"), ("t", "x", "y"))


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("u^2 - 1/2", 8.5),
        ("-u**2", -9),
        ("2*pi*abs(-u)", 6 * math.pi),
        ("sqrt(u + 1)*ln(exp(E))", 10),
        ("beta*u_yx", 14),
        ("max(u, E) - min(u, beta, 2.5)", 3),
    ],
)
def test_expressions_have_their_usual_values(expression, value):
    values = {"u": np.array(3.0), "E": np.array(5.0), "beta": np.array(2.0), "u_xy": np.array(7.0)}
    assert evaluate(parse(expression, VARIABLES), values) == pytest.approx(value)


@pytest.mark.parametrize(
    "expression",
    [
        "__import__('os').getcwd()",
        "u.real",
        "[u]",
        "lambda: u",
        "u if u else 1",
        "'u'",
        "sin(u, u)",
        "max(u)",
        "u(x + 1)",
        "u(t, x)",
        "u = 1",
        "2u",
        "",
        "u/0",
        "9**9**9",
        "((u**99)**99)",
        "sqrt(-1)*u",
        "1e999",
        "u_" + "x" * 9,
        "(" * 500 + "u" + ")" * 500,
        "u+" * MAX_LENGTH + "u",
    ],
    ids=lambda expression: expression[:20],
)
def test_anything_but_mathematics_gets_one_line(expression):
    with pytest.raises(UserError) as error:
        parse(expression, VARIABLES)
    assert "\n" not in str(error.value)
    assert len(str(error.value)) < 200


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean 'beta'"):
        parse("Beta*u", VARIABLES)


def test_a_mistyped_function_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean 'tanh'"):
        parse("tanhh(t)", VARIABLES)


def test_the_slopes_of_min_and_max_are_steps_that_print_and_read_back():
    u, values = symbol("u"), {"u": np.array([-1.0, 0.5, 2.0])}
    clipped = parse("min(max(u, 0), 1)**2", VARIABLES)
    for order, expected in enumerate([[0, 0.25, 1], [0, 1, 0]]):
        again = parse(text(clipped.diff(u, order)), VARIABLES)
        assert evaluate(again, values) == pytest.approx(expected)
    assert evaluate(clipped.diff(u, 2), values) == pytest.approx([0, 2, 0])


def test_lags_and_fitted_functions_are_calls():
    expression = parse("u(t - 15)*D(x)", VARIABLES, functions=["D"])
    assert expression == function("u")(symbol("t") - 15) * function("D")(symbol("x"))
    assert parse(text(expression)) == expression
    values = {"t": np.array([17.0, 18.0]), "x": 4.0, "u()": np.square, "D()": np.sqrt}
    assert evaluate(expression, values) == pytest.approx([8, 18])


def random_expression(rng, depth):
    if not depth:
        return str(rng.choice(["u", "u_x", "x", repr(rng.uniform(0.1, 3))]))
    left, right = (random_expression(rng, depth - 1) for _ in range(2))
    forms = ["({} + {})", "({} - {})", "{}*{}", "{}/(1 + ({})**2)", "sin({})*{}", "tanh({}) - {}"]
    return rng.choice(forms).format(left, right)


@pytest.mark.parametrize("seed", range(20))
def test_printing_and_reading_back_keeps_the_values_that_sympy_gives(seed):
    rng = np.random.default_rng(seed)
    written = random_expression(rng, 3)
    values = {name: rng.uniform(-2, 2) for name in ("u", "u_x", "x")}
    again = parse(text(parse(written, VARIABLES)), VARIABLES)
    assert evaluate(again, values) == pytest.approx(float(sympy.sympify(written).subs(values)))


def test_random_characters_are_read_or_refused_and_nothing_else():
    rng, outcomes = np.random.default_rng(0), set()
    pieces = [*"ux10.e*/+-(),^_j\\\0é ", "**", "sin", "log"]
    for _ in range(2000):
        try:
            outcomes.add(isinstance(parse("".join(rng.choice(pieces, 4)), VARIABLES), sympy.Expr))
        except UserError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize(
    ("rhs", "stds", "shown"),
    [
        ("-1.0003*u_xxx", (0.002,), "-u_xxx"),
        ("-1.0003*u_xxx", (0.0001,), "-1.0003*u_xxx"),
        ("1234.5*u", (300,), "1200*u"),
        ("0.123456789*u", (math.nan,), "0.123457*u"),
        ("212.68/(u + 0.06412128)", (6.9,), "213/(u + 0.06412)"),
        ("2.04*sign(x - 1234.56)", (0.3,), "2*sign(x - 1234.56)"),
        ("max(u, 0)*exp(-1.0*x)", (), "exp(-x)*max(0, u)"),
    ],
)
def test_an_equation_prints_with_the_digits_that_its_error_bars_earn(rhs, stds, shown):
    assert str(replace(Equation.from_text(f"u_t = {rhs}"), stds=stds)) == f"u_t = {shown}"


def test_an_equation_keeps_every_digit_and_tiny_coefficients():
    u = symbol("u")
    equation = Equation(symbol("u_t"), (sympy.S.One, u, 1 / (1 + u)), (-1e-9, 1 / 3, -2.0))
    assert equation.rhs_text() == "-1e-09 + 0.3333333333333333*u - 2.0*1/(u + 1)"
    assert Equation.from_text(f"u_t = {equation.rhs_text()}").by_term() == equation.by_term()
    assert Equation(u, (), ()).rhs_text() == "0"

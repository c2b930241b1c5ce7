import numpy as np
import pytest
import sympy

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.parser import parse
from eqdiscover.data.observations import Observations, Points
from eqdiscover.features.table import TableFeatures
from eqdiscover.fit.regression import RegressionEstimator
from eqdiscover.fit.space import Space
from eqdiscover.judge.ruling import judge
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import LibraryOptions
from eqdiscover.questions import ask


def judged(formula, *starts, noise=0.0, seed=0, extra=()):
    """The equation that the judge makes of one candidate."""
    x = np.linspace(0, 4, 300)
    values = evaluate(parse(formula), {"x": x})
    values = values + noise * np.random.default_rng(seed).standard_normal(len(x))
    observations = Observations((Points({}, {"x": x, "s": values}),))
    questions = ask(observations, "s", LibraryOptions(extra=extra))
    features = TableFeatures(observations, questions)
    space = Space(questions, [Proposal((tuple(map(parse, starts)),))])
    return judge(RegressionEstimator(features, space), features.sample).findings[0].equation


def refit(*arguments, **options):
    return judged(*arguments, **options).terms


def test_constants_converge_from_a_rough_start():
    (term,) = refit("2*exp(-0.4*x)*sin(3.3*x + 0.2)", "exp(-0.5*x)*sin(3.1*x + 0.4)")
    assert sorted(map(float, term.atoms(sympy.Float))) == pytest.approx([-0.4, 0.2, 3.3])


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize(
    ("formula", "start"),
    [("sin(x)", "sin(1.01*x + 0.02)"), ("x**(3/2)", "x**1.47"), ("x", "x*exp(0.01*x)")],
)
def test_constants_are_rounded_where_the_data_allows(formula, start, noise):
    assert refit(formula, start, noise=noise) == (parse(formula),)


def test_a_constant_that_the_data_resolves_is_not_rounded():
    (term,) = refit("sin(1.001*x)", "sin(1.01*x + 0.02)", noise=1e-4)
    (frequency,) = term.atoms(sympy.Float)
    assert float(frequency) == pytest.approx(1.001, abs=1e-4)


def test_a_factor_in_a_logarithm_goes_to_the_constant_term():
    assert refit("2 + log(cosh(x))", "1", "log(3.0*cosh(x))") == (1, parse("log(cosh(x))"))


def test_library_terms_keep_their_constants():
    assert refit("sin(3*x)", "sin(2.9*x)", extra=["sin(2.9*x)"]) == (parse("sin(2.9*x)"),)


def test_error_bars_cover_the_truth_once_inner_constants_count():
    scores = []
    for seed in range(40):
        equation = judged("2*exp(0.7*x)", "exp(0.68*x)", noise=0.3, seed=seed)
        scores.append((equation.coefficients[0] - 2) / equation.stds[0])
    assert 0.7 < np.std(scores) < 1.3

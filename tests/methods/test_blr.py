import numpy as np
import pytest
from sklearn.linear_model import BayesianRidge

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.symbols import symbol
from eqdiscover.data.observations import Observations, Points
from eqdiscover.errors import UserError
from eqdiscover.features.table import TableFeatures
from eqdiscover.methods.blr import Blr, bayesian_ridge
from eqdiscover.model.library import LibraryOptions, build_question
from eqdiscover.report.plots import blr as plot

A, B, C, D = map(symbol, "abcd")
ANSWER = Equation(symbol("y"), (A, B), (2.0, -0.5), (0.1, 0.1))


def propose(method, coefficients, noise=1e-3, seed=0, **library):
    """For y = coefficients · (a, b, c, d) + noise."""
    rng = np.random.default_rng(seed)
    columns = rng.standard_normal((4, 200))
    target = np.array(coefficients) @ columns + noise * rng.standard_normal(200)
    observations = Observations((Points({}, dict(zip("abcdy", [*columns, target], strict=True))),))
    options = LibraryOptions(max_degree=1, **library)
    question = build_question(symbol("y"), observations.variables, options, derivatives=False)
    return method.propose(TableFeatures(observations, [question]), question, rng)


def test_the_posterior_from_a_factor_is_scikit_learns_from_the_rows():
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((25, 7)) / 5
    rows[:, -1] += rows[:, :2].sum(1)
    flat = dict.fromkeys(["alpha_1", "alpha_2", "lambda_1", "lambda_2"], 0.0)
    peer = BayesianRidge(fit_intercept=False, tol=1e-12, **flat).fit(rows[:, :-1], rows[:, -1])
    ours = bayesian_ridge(np.linalg.qr(rows, mode="r"), len(rows))
    assert ours.mean == pytest.approx(peer.coef_, rel=1e-5)
    assert ours.covariance == pytest.approx(peer.sigma_, rel=1e-4)
    assert [ours.noise_precision, ours.prior_precision] == pytest.approx(
        [peer.alpha_, peer.lambda_], rel=1e-5
    )


def test_an_exact_fit_on_repeated_columns_shares_the_coefficient():
    posterior = bayesian_ridge(np.array([[1.0, 1, 0, 1], *[[0, 0, 0, 0]] * 3]), 50)
    assert posterior.mean == pytest.approx([0.5, 0.5, 0], abs=1e-6)
    assert np.isfinite(posterior.covariance).all()


def test_the_pinned_threshold_doubles_until_nothing_falls():
    # 0.1 takes d, 0.2 takes c, and 0.4 spares b, which the next round would have taken.
    proposal = propose(Blr(threshold=0.1), [2, -0.5, 0.15, 0])
    assert proposal.candidates == ((A, B),)
    assert proposal.coefficients == pytest.approx([2, -0.5], abs=0.03)
    assert not proposal.pool


def test_a_threshold_above_every_coefficient_leaves_nothing():
    proposal = propose(Blr(threshold=10), [2, 1, 0, 0])
    assert (proposal.candidates, proposal.coefficients) == (((),), ())


def test_a_known_form_keeps_its_small_terms():
    proposal = propose(Blr(threshold=0.1), [2, 0, 0.01, 0], only=["a", "c"])
    assert proposal.coefficients == pytest.approx([2, 0.01], rel=0.03)


def test_the_pinned_rule_respects_the_limit_on_terms():
    assert propose(Blr(threshold=0), [2, 1, 0.5, 0.2], max_terms=2).candidates == ((A, B),)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_true_terms_are_among_the_candidates_in_any_units(unit):
    proposal = propose(Blr(), unit * np.array([2, 0, 0.05, 0]), noise=1e-3 * unit)
    assert (A, C) in proposal.candidates
    assert D in proposal.pool


def test_the_intervals_cover_the_truth():
    scores = []
    for seed in range(40):
        proposal = propose(Blr(), [1, -2, 3, 4], noise=0.5, seed=seed, only=list("abcd"))
        equation = proposal.conclude(ANSWER).whole
        scores.append((np.array(equation.coefficients) - [1, -2, 3, 4]) / equation.stds)
    assert np.std(scores) == pytest.approx(1, abs=0.2)


def test_the_plot_shows_the_library_and_the_answer():
    detail = propose(Blr(threshold=0.1), [2, -0.5, 0.15, 0]).conclude(ANSWER)
    figure = plot.draw(detail)["coefficient_intervals"]
    assert [len(axes.containers) for axes in figure.axes] == [5, 2]
    assert [len(fit["terms"]) for fit in detail.summary()["rounds"]] == [5, 3, 2]


def test_a_negative_threshold_is_refused():
    with pytest.raises(UserError, match="method.threshold"):
        Blr(threshold=-1)

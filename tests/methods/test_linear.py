import numpy as np
import pytest

from eqdiscover.data.observations import Observations, Points
from eqdiscover.errors import UserError
from eqdiscover.methods.lasso import Lasso
from eqdiscover.methods.ols import Ols
from eqdiscover.methods.stridge import Stridge
from eqdiscover.model.library import LibraryOptions
from eqdiscover.pipeline import Settings, run


def found(method):
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 2000))
    table = {"a": a, "b": b, "s": 3 * a - 0.2 * b + 0.01 * rng.standard_normal(2000)}
    settings = Settings(method=method, target="s", library=LibraryOptions(max_degree=2))
    result = run(Observations((Points({}, table),)), settings)
    return {str(term): value for term, value in result.equations[0].by_term().items()}, result


@pytest.mark.parametrize(
    "method",
    [
        Stridge(),
        Stridge(polish=False),
        Stridge(lam=0, tol=0.01),
        Lasso(),
        Lasso(polish=False),
        Ols(),
    ],
    ids=repr,
)
def test_every_linear_method_finds_a_sparse_relation(method):
    terms, result = found(method)
    assert terms == pytest.approx({"a": 3, "b": -0.2}, abs=1e-3)
    assert result.verdict == "supported"


def test_a_pinned_tolerance_is_obeyed_and_the_verdict_stays_honest():
    terms, result = found(Stridge(lam=1e-6, tol=0.5))
    assert list(terms) == ["a"]
    assert result.verdict == "approximate"
    assert "asks for a term like" in result.reason


def test_a_tolerance_that_leaves_nothing_is_not_blamed_on_the_data():
    terms, result = found(Stridge(lam=1e-6, tol=100))
    assert not terms
    assert "asks for a term like a," in result.reason


def test_a_pinned_lasso_shrinks_by_its_penalty():
    assert found(Lasso(alpha=0.2))[0] == pytest.approx({"a": 3 - 0.2 * 3.007}, abs=0.01)


def test_plain_least_squares_keeps_every_term_and_is_not_supported():
    terms, result = found(Ols(polish=False))
    assert len(terms) == 6
    assert result.verdict == "ambiguous"


@pytest.mark.parametrize("options", [{"lam": -1}, {"tol": float("nan")}, {"sweep": 0}])
def test_bad_settings_are_refused(options):
    with pytest.raises(UserError, match=next(iter(options))):
        Stridge(**options)

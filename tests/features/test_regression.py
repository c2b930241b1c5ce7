import numpy as np
import pytest

from eqdiscover.algebra.symbols import symbol
from eqdiscover.errors import UserError
from eqdiscover.features.regression import KEPT_ROWS, Rows, compress

A, B, Y = map(symbol, "aby")


def compressed(values):
    blocks = (Rows(part, {}) for part in np.array_split(values, 7))
    return compress(Y, (A, B), blocks, "unknown")


def test_the_factor_and_its_folds_keep_all_inner_products():
    values = np.random.default_rng(0).standard_normal((30_000, 3))
    regression = compressed(values)
    train, test = regression.split(1)
    assert regression.factor.T @ regression.factor == pytest.approx(values.T @ values)
    assert train.T @ train + test.T @ test == pytest.approx(values.T @ values)
    assert len(regression.kept.values) <= KEPT_ROWS + 7


def test_a_term_that_is_undefined_somewhere_is_unusable_and_a_target_is_refused():
    values = np.random.default_rng(0).standard_normal((700, 3))
    values[650, 0] = np.nan
    regression = compressed(values)
    assert not regression.factor[:, 0].any()
    assert regression.norms[1:] == pytest.approx(np.linalg.norm(values[:, 1:], axis=0))
    with pytest.raises(UserError, match="not finite"):
        compressed(values[:, ::-1])


@pytest.mark.filterwarnings("error")
def test_a_term_whose_noise_overflows_is_unusable():
    values = np.random.default_rng(0).standard_normal((700, 3))
    noise = (values * [4e152, 1, 1])[None, :70]
    regression = compress(Y, (A, B), [Rows(values, {}, noise)] * 7, "propagated")
    assert not regression.factor[:, 0].any()
    assert np.isfinite(regression.noise).all()

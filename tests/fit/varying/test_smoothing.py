"""The evidence for penalised splines, against direct Gaussian formulas."""

import numpy as np
from scipy import stats

from eqdiscover.fit.varying.formulas import Formulas
from eqdiscover.fit.varying.smoothing import Likelihood, Posterior, Prior, Splines, averaged

SPLINES = Splines((0.0, 4.0), 32)
X = np.linspace(0, 4, 300)
CONSTANT = np.ones((SPLINES.size, 1))


def readings(values: np.ndarray, std: float, seed: int = 0) -> tuple[Likelihood, np.ndarray]:
    design = SPLINES(X) / std
    y = values / std + np.random.default_rng(seed).standard_normal(len(X))
    return Likelihood(design.T @ design, design.T @ y), y


def test_deviance_and_complexity_make_the_marginal_likelihood():
    likelihood, y = readings(np.sin(2 * X), 0.1)
    root = 0.7 * SPLINES.priors[3]
    posterior = Posterior(likelihood, [Prior(CONSTANT[:, :0], root)])
    seen = SPLINES(X) / 0.1 @ root
    direct = stats.multivariate_normal.logpdf(y, cov=seen @ seen.T + np.eye(len(X)))
    deviance = y @ y + likelihood.deviance(posterior.basis @ posterior.mean)
    assert np.isclose(deviance + posterior.complexity, -2 * direct - len(X) * np.log(2 * np.pi))


def test_bands_cover_a_smooth_function():
    true, shares = np.exp(np.sin(2 * X)), []
    for seed in range(20):
        mean, covariance = averaged(readings(true, 0.2, seed)[0], CONSTANT, SPLINES.priors)
        stds = np.sqrt(np.diag(SPLINES(X) @ covariance @ SPLINES(X).T))
        shares.append(np.mean(np.abs(SPLINES(X) @ mean - true) < 2 * stds))
    assert 0.88 < np.mean(shares) < 0.99


def formula_for(values: np.ndarray):
    likelihood, _ = readings(values, 0.02)
    posterior = Posterior(likelihood, [Prior(CONSTANT, SPLINES.priors[4])])
    return Formulas("x", SPLINES, likelihood, 15.0).best(posterior, 0.0, of_field=False)


def test_a_formula_is_given_only_where_it_holds():
    formula = formula_for(1 + 0.5 * np.exp(-3 * (X - 1.5) ** 2))
    assert np.allclose(formula.values, [1, 0.5, 1.5, 3], rtol=0.03)
    assert formula_for(np.sin(X**2)) is None

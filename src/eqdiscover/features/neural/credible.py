"""What posterior draws say about an equation: credible intervals, and terms that it lacks.

The true field obeys the equation, and is like one more draw from the posterior. So the residual of
the posterior means is like a draw's error, and projects on any term as such errors do.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sympy

from eqdiscover.arrays import Array
from eqdiscover.features.neural.terms import NetworkFeatures
from eqdiscover.model.equation import Equation

SHORT_CHAINS = 1.5  # measured on known equations: errors are this much larger than the spread
SIGNIFICANT = 3.0  # in standard deviations


class _Projection(NamedTuple):
    """A fit, and the inner products of its terms, and of further ones, with residuals.

    `inverse` turns rows of `factor` into coefficients. `found` is for the fit's own residual, and
    `draws` (draws, terms) for those that the posterior's error would leave.
    """

    factor: Array
    inverse: Array
    coefficients: Array
    found: Array
    draws: Array


class BayesianFeatures(NetworkFeatures):
    name = "bnn"

    def refit(self, equation: Equation) -> Equation | None:
        """Fit the terms under their own weights, and see how far each draw would move the fit."""
        if (fit := self._projection(equation, ())) is None:
            return None
        stds = _spread(fit.draws @ fit.inverse @ fit.inverse.T)
        return replace(
            equation, coefficients=tuple(fit.coefficients.tolist()), stds=tuple(stds.tolist())
        )

    def omitted(self, equation: Equation, terms: Sequence[sympy.Expr]) -> sympy.Expr | None:
        """The term that the residual follows most, if far more than the draws' errors do."""
        others = [term for term in terms if term not in equation.terms]
        if not others or (fit := self._projection(equation, others)) is None:
            return None
        size = len(equation.terms)
        absorbed = fit.draws[:, :size] @ fit.inverse @ fit.factor[:, size:-1]
        spreads = _spread(fit.draws[:, size:] - absorbed)
        scores = np.abs(fit.found[size:]) / np.where(spreads > 0, spreads, np.inf)
        return others[int(scores.argmax())] if scores.max() > SIGNIFICANT else None

    def _projection(self, equation: Equation, others: Sequence[sympy.Expr]) -> _Projection | None:
        """None where the draws tell nothing: with no terms, or with one that is not finite."""
        size, terms = len(equation.terms), [*equation.terms, *others]
        if not size:
            return None
        regression = self.regression(equation.lhs, terms, equation)
        factor, norms = regression.factor, regression.norms[:size]
        inverse = np.linalg.pinv(factor[:, :size] / norms) / norms[:, None]
        coefficients = inverse @ factor[:, -1]
        own, vector = [*range(size), -1], np.append(coefficients, -1)
        residual = factor[:, own] @ vector
        expected = vector @ regression.error[np.ix_(own, own)] @ vector
        draws = np.zeros(1)
        for block in self.rows(equation.lhs, terms, equation):
            assert block.error is not None
            with np.errstate(all="ignore"):
                draws = draws + block.error[..., own] @ vector @ block.values[:, :-1]
        if not (expected > 0 and np.isfinite(draws[:, :size]).all()):
            return None
        # A residual larger than the posterior expects shows that the posterior is too narrow.
        widening = SHORT_CHAINS * np.sqrt(max(residual @ residual / expected, 1.0))
        return _Projection(
            factor, inverse, coefficients, residual @ factor[:, :-1], widening * draws
        )


def _spread(draws: Array) -> Array:
    return np.sqrt(np.square(draws).mean(axis=0))

"""Error bars from the posterior draws of features that have them."""

import numpy as np

from eqdiscover.algebra.equation import Equation
from eqdiscover.arrays import Array
from eqdiscover.features.base import Features

SHORT_CHAINS = 1.5  # measured on known equations: errors are this much larger than the spread


def posterior_fit(features: Features, equation: Equation) -> tuple[Array, Array] | None:
    """The terms' coefficients under their own weights, and the covariance that the draws give.

    The true field obeys the equation, and is like one more draw from the posterior. So the error
    of the coefficients is like the change that a draw makes in them. None if there are no draws.
    """
    if not (features.posterior_draws and equation.terms):
        return None
    regression = features.regression(equation.lhs, equation.terms, equation)
    factor, norms = regression.factor, regression.norms[:-1]
    inverse = np.linalg.pinv(factor[:, :-1] / norms) / norms[:, None]
    vector = np.append(inverse @ factor[:, -1], -1)
    if not (expected := vector @ regression.error @ vector) > 0:
        return None
    blocks = features.rows(equation.lhs, equation.terms, equation)
    moments = sum(b.error @ vector @ b.values[:, :-1] for b in blocks if b.error is not None)
    changes = moments @ inverse @ inverse.T
    # A residual larger than the posterior expects shows that the posterior is too narrow.
    widening = SHORT_CHAINS**2 * max(np.square(factor @ vector).sum() / expected, 1.0)
    return vector[:-1], widening * changes.T @ changes / len(changes)

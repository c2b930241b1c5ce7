"""One equation's regression in scaled units, without the bias that noise in the terms causes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from eqdiscover import policy
from eqdiscover.arrays import Array
from eqdiscover.features.regression import Regression
from eqdiscover.fit.regression.structure import structured_share

MOST_NOISE = 1.5  # no combination of columns can be much more than all noise
PRIOR_ROWS = 30  # the weight of the measured noise in a row's variance, beside the residual

Terms = tuple[sympy.Expr, ...]
Held = tuple[tuple[sympy.Expr, float], ...]


@dataclass(frozen=True)
class Solution:
    """The fit of some terms. All sums of squares are relative to the target's.

    `misfit` is free of the noise's bias and serves to compare sets of terms. `residual` is the
    plain sum of squares, of which `noise` and `error` are expected from noise and from the
    discretisation, and `excess` is left unexplained. `variance` is that of one row.
    """

    coefficients: Array
    misfit: float
    residual: float
    noise: float
    error: float
    excess: float
    variance: float


class Design:
    """Fits of any of a regression's terms.

    Noise in a term is correlated with the residual, which shrinks plain least squares and lets
    false terms in. For rows X = QR whose noise adds N to XᵀX on average, the moments (XᵀX - N) v
    vanish on average at the true v (Fuller, Measurement Error Models, 1987). Whitened, they are
    `matrix` @ v with `matrix` = R - R⁻ᵀN, so the misfit of the true equation is chi-squared.
    """

    def __init__(self, regression: Regression) -> None:
        self.regression, self.norms = regression, regression.norms
        self.places = {term: place for place, term in enumerate(regression.terms)}
        self.noise_known = regression.row_errors != "unknown"
        self.factor = regression.factor / self.norms
        self.noise = regression.noise / np.outer(self.norms, self.norms)
        self.error = regression.error / np.outer(self.norms, self.norms)
        self.matrix = _debiased(self.factor, self.noise)[:-1]
        self._solutions: dict[tuple[Terms, Held], Solution] = {}

    def solve(self, terms: Terms, held: Held = ()) -> Solution:
        """Fit the coefficients of `terms`, beside those in `held`, which are given."""
        if (terms, held) not in self._solutions:
            self._solutions[terms, held] = self._solve(terms, held)
        return self._solutions[terms, held]

    def explained_by_chance(self, solution: Solution) -> bool:
        """The chi-squared test at 1%, for rows that are weighted for the solution."""
        freedom = max(len(self.matrix) - len(solution.coefficients), 0)
        limit = (freedom + 2.5 * np.sqrt(2 * freedom)) * solution.variance
        return bool(solution.misfit <= limit + policy.EXACT**2)

    def weights(self, summands: Sequence[tuple[sympy.Expr, float]]) -> Array:
        """The weights of the scaled columns that make this sum, in units of the target's norm."""
        weights = np.zeros(len(self.factor))
        for term, factor in summands:
            weights[self.places[term]] += factor
        return weights * self.norms / self.norms[-1]

    def residual_weights(self, summands: Sequence[tuple[sympy.Expr, float]]) -> Array:
        """The same for the target less the sum."""
        weights = -self.weights(summands)
        weights[-1] = 1
        return weights

    def _solve(self, terms: Terms, held: Held) -> Solution:
        places, vector = [self.places[term] for term in terms], self.residual_weights(held)
        shares = np.linalg.lstsq(self.matrix[:, places], self.matrix @ vector, rcond=1e-13)[0]
        np.subtract.at(vector, places, shares)
        misfit = float(np.square(self.matrix @ vector).sum())
        residual = float(np.square(self.factor @ vector).sum())
        freedom = max(self.regression.count - len(terms), 1)
        error = max(float(vector @ self.error @ vector), 0.0)
        if self.noise_known:
            noise = max(float(vector @ self.noise @ vector), 0.0)
            excess = beyond_noise(residual, noise, freedom)
        else:
            excess = residual * structured_share(self.regression, vector / self.norms)
            noise = residual - excess
        variance = (residual + PRIOR_ROWS * noise / freedom) / (freedom + PRIOR_ROWS) + 1e-32
        coefficients = shares * self.norms[-1] / self.norms[places]
        return Solution(coefficients, misfit, residual, noise, error, excess, variance)


def beyond_noise(residual: float, noise: float, freedom: float) -> float:
    """What a sum of squares has over its noise, at four standard deviations of a chi-squared."""
    return max(residual - noise * policy.NOISE_MARGIN * (1 + 4 * math.sqrt(2 / freedom)), 0.0)


def _debiased(factor: Array, noise: Array) -> Array:
    """`factor - inv(factor.T) @ noise`, kept bounded where the noise has been overestimated."""
    if not noise.any():
        return factor
    left, singular, right = np.linalg.svd(factor)
    inverse = (left / np.maximum(singular, 1e-7 * np.sqrt(noise.max()))) @ right
    shares, directions = np.linalg.eigh(inverse @ noise @ inverse.T)
    shares = np.clip(shares, 0, None)
    shares = np.where(shares > MOST_NOISE, MOST_NOISE**2 / np.maximum(shares, 1), shares)
    return factor - (directions * shares) @ directions.T @ factor

"""A regression in scaled units, with the bias that noise in the terms causes taken out."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy

from eqdiscover.arrays import Array
from eqdiscover.features.regression import Regression
from eqdiscover.judge.search import Subset
from eqdiscover.judge.structure import structured_share
from eqdiscover.model.equation import Equation
from eqdiscover.model.symbols import Variables

NOISE_MARGIN = 1.25  # how far off the estimate of the noise's variance may be
MOST_NOISE = 1.5  # no combination of columns can be much more than all noise
PRIOR_ROWS = 30
ROUNDING = 1e-14  # squared relative misfits below this are alike


@dataclass(frozen=True)
class Fit:
    """One subset's fit. All sums of squares are relative to the target's.

    `misfit` is free of the noise's bias and serves to compare subsets. `residual` is the plain sum
    of squares, of which `noise` and `error` are expected from noise and from the discretisation,
    and `excess` is left unexplained. `variance` is that of one row.
    """

    subset: Subset
    shares: Array
    misfit: float
    residual: float
    noise: float
    error: float
    excess: float
    variance: float


class Design:
    """Fits of any subset of a regression's terms.

    Noise in a term is correlated with the residual, which shrinks plain least squares and lets
    false terms in. So the normal equations lose the noise's expected part, and `matrix` is the
    least-squares form of what remains: its misfit is chi-squared for the true equation.
    """

    def __init__(self, regression: Regression) -> None:
        self.regression = regression
        norms = regression.norms
        self.factor = regression.factor / norms
        self.noise = regression.noise / np.outer(norms, norms)
        self.error = regression.error / np.outer(norms, norms)
        self.matrix = _debiased(self.factor, self.noise)[:-1]
        self._fits: dict[Subset, Fit] = {}

    def fit(self, subset: Subset) -> Fit:
        if subset not in self._fits:
            self._fits[subset] = self._fit(subset)
        return self._fits[subset]

    def explained_by_chance(self, fit: Fit) -> bool:
        """The chi-squared test of a fit whose rows are weighted for it."""
        freedom = max(len(self.matrix) - len(fit.subset), 0)
        return fit.misfit <= (freedom + 2.5 * np.sqrt(2 * freedom)) * fit.variance + ROUNDING

    def inverse_root(self) -> Array:
        """A root of the inverse normal matrix: noise of unit variance gives each share a variance
        of its row's sum of squares."""
        _, singular, right = np.linalg.svd(self.matrix[:, :-1])
        return right.T / np.maximum(singular, 1e-14)

    def vector(self, subset: Subset, shares: Array) -> Array:
        """The weights of all columns in the residual."""
        vector = np.zeros(len(self.factor))
        vector[list(subset)], vector[-1] = shares, -1
        return vector

    def units(self, subset: Subset) -> Array:
        """What turns each share into a coefficient in the user's units."""
        norms = self.regression.norms
        return norms[-1] / norms[list(subset)]

    def equation(self, fit: Fit) -> Equation:
        terms = tuple(self.regression.terms[index] for index in fit.subset)
        coefficients = fit.shares * self.units(fit.subset)
        return Equation(self.regression.target, terms, tuple(coefficients.tolist()))

    def _fit(self, subset: Subset) -> Fit:
        shares = np.linalg.lstsq(self.matrix[:, subset], self.matrix[:, -1], rcond=1e-13)[0]
        vector = self.vector(subset, shares)
        misfit = float(np.square(self.matrix @ vector).sum())
        residual = float(np.square(self.factor @ vector).sum())
        freedom = max(self.regression.count - len(subset), 1)
        error = max(float(vector @ self.error @ vector), 0.0)
        if self.regression.row_errors == "unknown":
            excess = residual * structured_share(self.regression, vector / self.regression.norms)
            noise = residual - excess
        else:
            noise = max(float(vector @ self.noise @ vector), 0.0)
            excess = max(residual - noise * NOISE_MARGIN * (1 + 4 * np.sqrt(2 / freedom)), 0.0)
        # With few rows, the noise measured in the data says more than the residual does.
        variance = (residual + PRIOR_ROWS * noise / freedom) / (freedom + PRIOR_ROWS)
        return Fit(subset, shares, misfit, residual, noise, error, excess, variance)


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


@lru_cache(maxsize=8192)
def term_cost(term: sympy.Expr, variables: Variables, evolved: bool = False) -> float:
    """What a term counts for: 1, and a little for its order and size to break ties.

    An evolved term was picked from far more alternatives, so its size, poles and constants count
    more.
    """
    nodes = list(sympy.preorder_traversal(term))
    powers = sum(
        node.exp - 2 for node in nodes if node.is_Pow and node.exp.is_Integer and node.exp > 2
    )
    size = len(nodes) - 1 + int(powers)
    cost = 1 + 0.06 * variables.order(term)
    if evolved:
        poles = sum(1 for node in nodes if node.is_Pow and node.exp.is_negative)
        return cost + 0.08 * size + 0.15 * poles + 0.6 * len(term.atoms(sympy.Float))
    return cost + 0.025 * size

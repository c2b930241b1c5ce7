"""The final coefficients, their standard errors, and the error on held-out rows."""

from dataclasses import replace

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.features.regression import FOLDS, Regression
from eqdiscover.judge.design import ROUNDING, Design
from eqdiscover.model.equation import Equation


def estimate(regression: Regression, widened: Regression) -> Equation:
    """Fit the terms. `widened` has further columns after them, which only widen the error bars.

    Noise averages out over rows. A systematic error need not, so it counts as if half of it lay
    along each term.
    """
    if not regression.terms:
        return Equation(regression.target, (), ())
    everything = tuple(range(len(regression.terms)))
    design = Design(regression)
    fit = design.fit(everything)
    wide = design if widened is regression else Design(widened)
    inverse = wide.inverse_root()
    random = fit.variance * (1 + _noise_share(wide, inverse))
    systematic = (fit.error + fit.excess) / 2 + ROUNDING**2
    variances = np.square(inverse).sum(axis=1) * (random + systematic)
    stds = np.sqrt(variances[: len(everything)]) * design.units(everything)
    return replace(design.equation(fit), stds=tuple(stds.tolist()))


def _noise_share(design: Design, inverse: Array) -> Array:
    """The share of noise in each coefficient's effective column. Taking it out adds variance."""
    weights = inverse @ inverse.T
    noise = np.einsum("ij,jk,ik->i", weights, design.noise[:-1, :-1], weights)
    total = np.square(weights @ design.factor[:, :-1].T).sum(axis=1)
    return np.clip(noise / np.maximum(total, 1e-300), 0, 1)


def held_out_error(regression: Regression) -> float:
    """The residual's norm over the target's, with each fold predicted from the others."""
    squares = 0.0
    for fold in range(FOLDS):
        train, test = (factor / regression.norms for factor in regression.split(fold))
        shares = np.linalg.lstsq(train[:, :-1], train[:, -1])[0]
        squares += np.square(test[:, :-1] @ shares - test[:, -1]).sum()
    return float(np.sqrt(squares))


def correlation(regression: Regression, equation: Equation) -> float:
    """The cosine between the two sides, which is their correlation if their means are zero."""
    predicted = regression.factor[:, : len(equation.terms)] @ np.array(equation.coefficients)
    lengths = np.linalg.norm(predicted) * regression.norms[-1]
    return float(predicted @ regression.factor[:, -1] / lengths) if lengths else 0.0

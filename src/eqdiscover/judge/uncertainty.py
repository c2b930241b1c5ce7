"""The final coefficients, their standard errors, and the error on held-out rows."""

from dataclasses import replace

import numpy as np

from eqdiscover.algebra.equation import Equation
from eqdiscover.features.regression import FOLDS, Regression
from eqdiscover.judge.design import ROUNDING, Design


def estimate(regression: Regression, reported: int) -> Equation:
    """Fit all terms, and report the first few. The others only widen the error bars.

    Noise averages out over rows. A systematic error need not, so it counts as if half of it lay
    along each term.
    """
    design = Design(regression)
    fit = design.fit(tuple(range(len(regression.terms))))
    if not reported:
        return Equation(regression.target, (), ())
    _, singular, right = np.linalg.svd(design.matrix[:, :-1])
    inverse = right.T / np.maximum(singular, 1e-14)
    sensitivity = np.square(inverse).sum(axis=1)
    random = fit.variance * (1 + _noise_share(design, inverse))
    systematic = (fit.error + fit.excess) / 2 + ROUNDING**2
    stds = np.sqrt(sensitivity * (random + systematic)) * design.units(fit.subset)
    equation = design.equation(fit)
    return replace(
        equation,
        terms=equation.terms[:reported],
        coefficients=equation.coefficients[:reported],
        stds=tuple(stds[:reported].tolist()),
    )


def _noise_share(design: Design, inverse: np.ndarray) -> np.ndarray:
    """How much of each coefficient's effective column is noise, whose removal is itself uncertain."""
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
    """The cosine between the two sides over all rows: their correlation, if their means are zero."""
    predicted = regression.factor[:, : len(equation.terms)] @ np.array(equation.coefficients)
    lengths = np.linalg.norm(predicted) * regression.norms[-1]
    return float(predicted @ regression.factor[:, -1] / lengths) if lengths else 0.0

"""What a regression leaves of its target: how much, of what kind, and on held-out rows."""

import math

import numpy as np

from eqdiscover import policy
from eqdiscover.algebra.equation import text
from eqdiscover.features.regression import FOLDS, Regression
from eqdiscover.fit.base import Diagnosis
from eqdiscover.fit.regression.design import Design, Held, Solution
from eqdiscover.fit.regression.structure import strongest_drift
from eqdiscover.fit.space import Space


def diagnose(
    design: Design, summands: Held, solution: Solution, space: Space, pinned: bool
) -> Diagnosis:
    """`design` is of the equation's own terms. `pinned` coefficients are a method's own."""
    regression, residual = design.regression, design.residual_weights(summands)
    floor = policy.RESOLUTION if design.noise_known else policy.EXACT
    tolerance = policy.ERROR_MARGIN * solution.error + floor**2
    excess, pattern = solution.excess, None
    free = design.solve(regression.terms)
    loss = design.solve((), summands).misfit - free.misfit
    if pinned and loss > space.price * free.variance + tolerance:
        excess, pattern = max(excess, loss), "least squares fits these terms better than the method"
    if design.noise_known:
        signal = max(1 - design.noise[-1, -1], 1e-300)
        drift = strongest_drift(regression, -residual[:-1]) if space.variables.space else None
        if drift and (varying := drift.gain * solution.residual) > tolerance:
            if varying > policy.UNEXPLAINED * excess:
                what = "a source" if drift.term == 1 else f"the factor of {text(drift.term, 4)}"
                pattern = f"{what} seems to vary with {' and '.join(drift.axes)}"
            excess = max(excess, varying)
    else:  # a table's mean is no part of what there is to explain
        column = regression.kept.values[:, -1]
        signal = max(column.var() / (np.mean(column**2) or 1.0), policy.EXACT**2)
    share = math.sqrt(excess / signal) if excess > tolerance else 0.0
    predicted = design.factor[:, -1] - design.factor @ residual
    correlation = float(predicted @ design.factor[:, -1] / (np.linalg.norm(predicted) or 1.0))
    # Where nothing else measures the noise, it must not be most of the target.
    clear = design.noise_known or correlation**2 > policy.UNEXPLAINED
    predicts = share < policy.UNEXPLAINED and clear
    return Diagnosis(correlation, held_out_error(regression), share, predicts, pattern)


def held_out_error(regression: Regression) -> float:
    """The residual's norm over the target's, with each fold predicted from the others."""
    squares = 0.0
    for fold in range(FOLDS):
        train, test = (factor / regression.norms for factor in regression.split(fold))
        shares = np.linalg.lstsq(train[:, :-1], train[:, -1])[0]
        squares += np.square(test[:, :-1] @ shares - test[:, -1]).sum()
    return float(np.sqrt(squares))

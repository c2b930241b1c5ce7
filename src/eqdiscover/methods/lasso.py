"""The Lasso, as a baseline."""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eqdiscover.errors import require_amount
from eqdiscover.features.base import Features
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import Question
from eqdiscover.stopwatch import importing


@dataclass(frozen=True, kw_only=True)
class Lasso:
    """Every support on the Lasso's path is a candidate.

    `alpha` pins the penalty, for columns and a target of unit norm; the Lasso's own shrunken
    coefficients are then reported. With `polish`, the judge may add, drop and swap terms.
    """

    name: ClassVar[str] = "lasso"
    alpha: float | None = None
    polish: bool = True

    def __post_init__(self) -> None:
        if self.alpha is not None:
            require_amount("method.alpha", self.alpha)

    def propose(self, features: Features, question: Question, rng: np.random.Generator) -> Proposal:
        with importing():
            from sklearn.exceptions import ConvergenceWarning
            from sklearn.linear_model import lars_path

        regression = features.regression(question.target, question.terms)
        scaled = regression.factor / regression.norms
        with warnings.catch_warnings():
            warnings.simplefilter(
                "ignore", ConvergenceWarning
            )  # collinear terms end the path early
            smallest = (self.alpha or 0.0) / len(scaled)  # scikit-learn divides by the row count
            path = lars_path(scaled[:, :-1], scaled[:, -1], method="lasso", alpha_min=smallest)[2].T
        supports = [tuple(question.terms[i] for i in np.flatnonzero(shares)) for shares in path]
        if self.alpha is None:
            return Proposal(tuple(dict.fromkeys(supports)), question.terms if self.polish else ())
        coefficients = path[-1] * regression.norms[-1] / regression.norms[:-1]
        return Proposal((supports[-1],), coefficients=tuple(coefficients[path[-1] != 0].tolist()))

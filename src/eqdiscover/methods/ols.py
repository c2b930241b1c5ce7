"""Ordinary least squares, as a baseline."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from eqdiscover.features.base import Features
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import Question


@dataclass(frozen=True, kw_only=True)
class Ols:
    """The whole library is the one candidate.

    With `polish` the judge prunes it. Without, every least-squares coefficient is reported.
    """

    name: ClassVar[str] = "ols"
    polish: bool = True

    def propose(self, features: Features, question: Question, rng: np.random.Generator) -> Proposal:
        if self.polish:
            return Proposal((question.terms,), question.terms)
        regression = features.regression(question.target, question.terms)
        scaled = regression.factor / regression.norms
        shares = np.linalg.lstsq(scaled[:, :-1], scaled[:, -1])[0]
        coefficients = shares * regression.norms[-1] / regression.norms[:-1]
        return Proposal((question.terms,), coefficients=tuple(coefficients.tolist()))

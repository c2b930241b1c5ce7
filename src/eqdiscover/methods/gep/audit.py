"""What a search may ask of all the data, beyond its own rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from eqdiscover import policy
from eqdiscover.features.base import Features
from eqdiscover.model.library import Question


@dataclass(frozen=True)
class Audit:
    features: Features
    question: Question

    @property
    def has_independent_rows(self) -> bool:
        return self.features.row_errors == "unknown"

    def in_library(self, terms: Iterable[sympy.Expr]) -> list[sympy.Expr]:
        return [term for term in terms if term in self.question.terms]

    def explains(self, terms: Sequence[sympy.Expr], *, allowing_noise: bool = False) -> bool:
        """Whether the terms leave no more than the features' own numerical error, and noise."""
        if self.has_independent_rows:
            return False
        regression = self.features.regression(self.question.target, terms)
        factor = regression.factor / regression.norms
        shares = np.append(np.linalg.lstsq(factor[:, :-1], factor[:, -1])[0], -1)
        vector = shares / regression.norms
        expected = policy.ERROR_MARGIN * regression.error
        expected += allowing_noise * policy.NOISE_MARGIN * regression.noise
        return bool(np.square(factor @ shares).sum() <= vector @ expected @ vector)

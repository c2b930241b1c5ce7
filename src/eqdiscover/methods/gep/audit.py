"""What a search may ask of all the data, beyond its own rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from eqdiscover.features.base import Features
from eqdiscover.model.library import Question

ERROR_MARGIN = 4.0
NOISE_MARGIN = 1.3


@dataclass(frozen=True)
class Audit:
    features: Features
    question: Question

    def in_library(self, terms: Iterable[sympy.Expr]) -> list[sympy.Expr]:
        return [term for term in terms if term in self.question.terms]

    def explains(self, terms: Sequence[sympy.Expr], *, allowing_noise: bool = False) -> bool:
        """Whether the terms leave no more than the features' own numerical error, and noise."""
        if self.features.row_errors == "unknown":
            return False
        regression = self.features.regression(self.question.target, terms)
        factor = regression.factor / regression.norms
        shares = np.append(np.linalg.lstsq(factor[:, :-1], factor[:, -1])[0], -1)
        vector = shares / regression.norms
        expected = (
            ERROR_MARGIN * regression.error + allowing_noise * NOISE_MARGIN * regression.noise
        )
        return bool(np.square(factor @ shares).sum() <= vector @ expected @ vector)

"""What every search method provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
import sympy

from eqdiscover.features.base import Features
from eqdiscover.model.equation import Equation
from eqdiscover.model.library import Question
from eqdiscover.result import Detail

Candidate = tuple[sympy.Expr, ...]
"""Additive terms, without their outer coefficients. A `sympy.Float` in a term is a fitted inner
constant, unless the term comes from the library."""


@dataclass(frozen=True)
class Proposal:
    """A method's candidates for one target.

    The judge starts from `candidates`, and may add, drop and swap the terms in `pool`. With an
    empty pool it takes one of the candidates as it stands, as a paper's own rule would.
    `coefficients` replace the judge's fit where the method's own estimate is what was asked for;
    there is then one candidate. `conclude` makes a record that needs the judge's equation.
    """

    candidates: tuple[Candidate, ...]
    pool: tuple[sympy.Expr, ...] = ()
    coefficients: tuple[float, ...] | None = None
    details: tuple[Detail, ...] = ()
    conclude: Callable[[Equation], Detail] | None = None


class Method(Protocol):
    """A frozen dataclass whose fields are the `method.*` keys."""

    name: ClassVar[str]

    def propose(
        self, features: Features, question: Question, rng: np.random.Generator
    ) -> Proposal: ...

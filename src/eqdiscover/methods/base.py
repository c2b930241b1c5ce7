"""What every search method provides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.features.base import Features
from eqdiscover.model.library import Question
from eqdiscover.result import Detail

Candidate = tuple[sympy.Expr, ...]
"""Additive terms, without their outer coefficients. A `sympy.Float` in a term is a fitted inner
constant, unless the term comes from the library."""


class Family(NamedTuple):
    """A term with slots, and starting values for the constants in them."""

    term: sympy.Expr
    constants: tuple[float, ...]


@dataclass(frozen=True)
class Proposal:
    """A method's candidates for one target.

    The judge starts from `candidates`, and may add, drop and swap the terms in `pool`. With an
    empty pool it takes one of the candidates as it stands, as a paper's own rule would.
    `coefficients` replace the judge's fit where the method's own estimate is what was asked for;
    there is then one candidate. `conclude` makes a record that needs the judge's equation.
    `families` are further terms of the pool. `wider` holds further searches, by name and in order,
    which are made only if the judge is not content.
    """

    candidates: tuple[Candidate, ...]
    pool: tuple[sympy.Expr, ...] = ()
    coefficients: tuple[float, ...] | None = None
    details: tuple[Detail, ...] = ()
    conclude: Callable[[Equation], Detail] | None = None
    families: tuple[Family, ...] = ()
    wider: Mapping[str, Callable[[], "Proposal"]] = field(default_factory=dict)


class Method(Protocol):
    """A frozen dataclass whose fields are the `method.*` keys."""

    name: ClassVar[str]

    def propose(
        self, features: Features, question: Question, rng: np.random.Generator
    ) -> Proposal: ...

"""The weak form of the momentum equations' curl, in which the pressure has no part.

For a test function φ that vanishes at the edge of its support, ∫ φ (∇ × F)_z = ∫ F · (φ_y, -φ_x),
and that vector has no divergence. So any gradient drops out, whatever the window's edges are
(Reinbold, Gurevich and Grigoriev, Physical Review E 101, 010203, 2020).
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.symbols import symbol
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.features.base import Features
from eqdiscover.features.regression import Regression, Rows, compress
from eqdiscover.features.weak.builder import Weak, WeakFeatures
from eqdiscover.flow.momentum import Momentum
from eqdiscover.model.library import Question


@dataclass(frozen=True)
class Curl:
    """Builds the features for a `Momentum`'s question."""

    momentum: Momentum
    weak: Weak

    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> Features:
        momentum, (question,) = self.momentum, questions
        parts = [part for term in question.terms for part in momentum.components(term)]
        order, field = 1 + max(map(momentum.variables.order, parts)), momentum.velocity[0]
        highest = tuple(symbol(f"{field}_{axis * order}") for axis in momentum.space)
        sizing = replace(question, target=symbol(f"{field}_t"), symbols=highest)
        return CurlFeatures(momentum, self.weak.build(observations, [sizing], rng))


class CurlFeatures(Features):
    """The rows of each component of the curl, one after another."""

    name = WeakFeatures.name

    def __init__(self, momentum: Momentum, weak: WeakFeatures) -> None:
        self.row_errors, self.errors = weak.row_errors, weak.errors
        self.steps, self.notes = weak.steps, weak.notes
        self._curl = cache(momentum.curl)
        # The copies share their integrals, and each keeps the weights of its own component.
        self._components = [copy(weak) for _ in self._curl(momentum.target)]

    def sample(
        self, names: Sequence[str], count: int, rng: np.random.Generator
    ) -> dict[str, Array]:
        return self._components[0].sample(names, count, rng)

    def rows(
        self, target: sympy.Expr, terms: Sequence[sympy.Expr], guess: Equation | None
    ) -> Iterator[Rows]:
        for index in range(len(self._components)):
            yield from self._rows(index, target, terms, guess)

    def regression(
        self, target: sympy.Expr, terms: Sequence[sympy.Expr], guess: Equation | None = None
    ) -> Regression:
        """A curl in space has no divergence, so its three components count as two.

        The sample of rows, in which patterns are sought, comes from one of them alone.
        """
        whole = super().regression(target, terms, guess)
        if len(self._components) == 1:
            return whole
        first = compress(target, whole.terms, self._rows(0, target, terms, guess), self.row_errors)
        return replace(whole, count=2 * first.count, kept=first.kept)

    def _rows(
        self, index: int, target: sympy.Expr, terms: Sequence[sympy.Expr], guess: Equation | None
    ) -> Iterator[Rows]:
        def curl(vector: sympy.Expr) -> sympy.Expr:
            return self._curl(vector)[index]

        if guess is not None:
            guess = Equation(curl(guess.lhs), tuple(map(curl, guess.terms)), guess.coefficients)
        return self._components[index].rows(curl(target), list(map(curl, terms)), guess)

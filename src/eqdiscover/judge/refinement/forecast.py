"""The energy that any model would reach, forecast from one linearisation."""

from collections.abc import Iterable, Sequence
from itertools import groupby, islice

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.features.regression import triangular
from eqdiscover.judge.refinement.fitting import price
from eqdiscover.judge.refinement.linear import Linearised, State
from eqdiscover.judge.refinement.space import Model, Space, merged
from eqdiscover.judge.rivals import RIVAL_EXTRA_TERMS
from eqdiscover.judge.search import SubsetSearch

PER_SIZE = 6


class Forecast:
    """Least squares on the Gram matrix of all columns, with the targets last."""

    def __init__(self, space: Space, gram: Array) -> None:
        self.space = space
        norms = np.sqrt(np.diag(gram).clip(0))
        self._usable = norms > 0
        self._norms = np.where(norms > 0, norms, 1.0)
        values, vectors = np.linalg.eigh(gram / np.outer(self._norms, self._norms))
        self._matrix = np.sqrt(values.clip(1e-15))[:, None] * vectors.T

    @property
    def current(self) -> bool:
        """Whether it has every column: refitting a term's constants adds one."""
        return len(self._norms) > len(self.space.columns)

    def coefficients(self, model: Model) -> Array:
        return -self._shares(model) * self._norms[-1] / self._norms[list(model)]

    def energy(self, model: Model) -> float:
        left = self._matrix[:, -1] - self._matrix[:, list(model)] @ self._shares(model)
        return float(left @ left * self._norms[-1] ** 2)

    def best(self, size: int, pool: Model) -> Model:
        """The best model with up to `size` terms in each equation."""
        model = self.space.fixed
        for equation in range(len(self.space.questions)):
            variants = self._variants(model, equation, pool, size)
            model = min(variants, key=self.energy, default=model)
        return model

    def rich(self, size: int, pool: Model) -> Model:
        """Up to `size` terms of the pool in each equation: the cheapest, and the most promising."""
        space, chosen = self.space, [self.best(4, pool)]
        for equation in range(len(space.questions)):
            usable = [index for index in space.part(pool, equation) if self._usable[index]]
            chosen.append(tuple(sorted(usable, key=lambda index: space.cost((index,)))[:size]))
        return merged(*chosen)

    def hopes(self, model: Model) -> dict[Model, float]:
        """The change in score that the best other models of each size would bring, least first."""
        space, leaders = self.space, []
        scores: dict[Model, float] = {}
        for equation in range(len(space.questions)):
            size = len(space.part(model, equation)) + 3
            own = {
                m: self._score(m)
                for m in [model, *self._variants(model, equation, space.pool, size)]
            }
            leaders.append(space.part(min(own, key=own.__getitem__), equation))
            scores |= own
        scores[merged(*leaders)] = self._score(merged(*leaders))
        base = scores.pop(model)
        return {other: scores[other] - base for other in sorted(scores, key=scores.__getitem__)}

    def substitutes(self, model: Model, lacking: int, margin: float, count: int = 2) -> list[Model]:
        """The best model of each size without one term, if it is within `margin` in energy."""
        equation = self.space.columns[lacking].equation
        others = [index for index in self.space.everything if index != lacking]
        size = len(self.space.part(model, equation)) + RIVAL_EXTRA_TERMS
        found, bar = [], self.energy(model) + margin
        for _, group in groupby(self._variants(model, equation, others, size), key=len):
            leading = [(self.energy(other), other) for other in islice(group, count)]
            found += [other for energy, other in leading if energy < bar]
            bar = min(bar, leading[0][0] - 0.08 * margin)
        return found

    def novelty(self, model: Model, columns: Sequence[int]) -> Array:
        """The norm of what each column adds to the model's."""
        basis, matrix = (
            np.linalg.qr(self._matrix[:, list(model)])[0],
            self._matrix[:, list(columns)],
        )
        lengths = np.linalg.norm(matrix - basis @ (basis.T @ matrix), axis=0)
        return lengths * (self._norms * self._usable)[list(columns)]

    def _score(self, model: Model) -> float:
        return self.energy(model) + price(self.space, model)

    def _variants(self, model: Model, equation: int, pool: Iterable[int], size: int) -> list[Model]:
        """The best few of each size, with other terms in one equation and the rest as they are."""
        if self.space.questions[equation].known_form:
            return []
        present = self.space.part(model, equation)
        others = [index for index in model if index not in present]
        own = [index for index in self.space.part(pool, equation) if self._usable[index]]
        basis = np.linalg.qr(self._matrix[:, others])[0]
        matrix = self._matrix[:, [*own, -1]]
        search = SubsetSearch(triangular(matrix - basis @ (basis.T @ matrix)), range(len(own)))
        kept = tuple(place for place, index in enumerate(own) if index in present)
        search.add([kept, *(kept[:i] + kept[i + 1 :] for i in range(len(kept)))])
        largest = search.explore(min(size, self.space.most_terms(equation)), -np.inf)
        subsets = [s for count in range(largest + 1) for s in search.best(count, PER_SIZE)]
        return [merged(others, (own[place] for place in subset)) for subset in subsets]

    def _shares(self, model: Model) -> Array:
        return np.linalg.lstsq(self._matrix[:, list(model)], self._matrix[:, -1])[0]


def joint_forecast(state: State) -> Forecast:
    """With the fields free to follow each model, as far as a linearisation can tell."""
    gram = Linearised(state).reduced(state.space.columns).gram
    # From changes of the coefficients to the coefficients themselves.
    shift = np.eye(len(gram))
    shift[list(state.model), -1] = -state.coefficients
    return Forecast(state.space, shift.T @ gram @ shift)


def plain_forecast(state: State) -> Forecast:
    """Ordinary least squares on the fields as they are, with each target scaled to a norm of 1."""
    space = state.space
    gram = np.zeros((len(space.columns) + 1,) * 2)
    for index, question in enumerate(space.questions):
        own = space.part(space.everything, index)
        parts = [*((-1.0, space.columns[i].term) for i in own), (1.0, question.target)]
        runs = [
            [np.sqrt(run.cells.areas) * run.average([p]) for p in parts] for run in state.samples
        ]
        rows = np.hstack(runs)
        rows = np.where(np.isfinite(rows).all(axis=1, keepdims=True), rows, 0.0)
        gram[np.ix_([*own, -1], [*own, -1])] += rows @ rows.T / (rows[-1] @ rows[-1] or 1.0)
    return Forecast(space, gram)

"""The mean and variance of any term over the networks, and the regression rows made of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import Variables, symbol
from eqdiscover.arrays import Array
from eqdiscover.features.base import Features
from eqdiscover.features.regression import Rows
from eqdiscover.model.library import Question
from eqdiscover.noise.model import ErrorModel
from eqdiscover.result import Detail

if TYPE_CHECKING:
    from eqdiscover.features.neural.fitting import Ensemble

Summary = Callable[[Array], tuple[Array, Array]]
"""From values of shape (chains, draws, points) to an estimate and draws of its error."""

BLOCK_VALUES = 2**21
ERROR_DRAWS = 48


class Surrogate:
    """One run's fields and their derivatives at `count` places that fill the readings' box."""

    def __init__(
        self, fields: Mapping[str, "Ensemble"], variables: Variables, count: int, summary: Summary
    ) -> None:
        self._fields, self._variables, self._summary = fields, variables, summary
        self.count = count
        self.places = spread_places([field.readings.box for field in fields.values()], count)
        self._shape = next(iter(fields.values())).weights.shape[:2]
        self._scaled: dict[str, Array] = {}
        self._moments: dict[sympy.Expr, tuple[Array, Array]] = {}

    def prepare(self, expressions: Sequence[sympy.Expr]) -> None:
        """Differentiate for all the expressions at once, since they share their lower orders."""
        needed = self._variables.derivatives(expressions)
        for field, ensemble in self._fields.items():
            new = {n: d.orders for n, d in needed.items() if d.field == field}
            new = {name: orders for name, orders in new.items() if name not in self._scaled}
            if new:
                values = ensemble.derivatives(self.places, list(new.values()))
                self._scaled.update(zip(new, values, strict=True))

    def moments(self, expression: sympy.Expr) -> tuple[Array, Array]:
        """The expression's mean and variance at every place."""
        if expression not in self._moments:
            mean, variance = np.empty((2, self.count))
            for block in self.blocks(1):
                mean[block], errors = next(self.estimates([expression], block))
                with np.errstate(all="ignore"):
                    variance[block] = np.einsum("ij,ij->j", errors, errors) / len(errors)
            self._moments[expression] = mean, variance
        return self._moments[expression]

    def blocks(self, columns: int) -> list[slice]:
        """Places are in order of time. Each block spans them all, so that folds are eras."""
        per_place = max(ERROR_DRAWS * columns, self._shape[0] * self._shape[1])
        stride = -(-self.count * per_place // BLOCK_VALUES)
        return [slice(start, None, stride) for start in range(min(stride, self.count))]

    def estimates(
        self, expressions: Sequence[sympy.Expr], block: slice
    ) -> Iterator[tuple[Array, Array]]:
        """Each expression's mean and draws of its error, in a block of places."""
        self.prepare(expressions)
        values = {axis: places[block] for axis, places in self.places.items()}
        shape = (*self._shape, len(range(self.count)[block]))
        for name, (field, orders) in self._variables.derivatives(expressions).items():
            values[name] = self._fields[field].in_units(self._scaled[name][..., block], orders)
        for expression in expressions:
            with np.errstate(all="ignore"):
                estimate = self._summary(np.broadcast_to(evaluate(expression, values), shape))
            yield estimate


class NetworkFeatures(Features):
    """Rows of means. With `weighted`, each counts for less the more its terms are in doubt."""

    row_errors = "propagated"

    def __init__(
        self,
        runs: Sequence[Surrogate],
        questions: Sequence[Question],
        *,
        weighted: bool,
        noise: Mapping[str, float],
        notes: Sequence[str],
        records: Sequence[Detail],
    ) -> None:
        self._runs, self._weighted, self._records = runs, weighted, tuple(records)
        self._libraries = {question.target: question.terms for question in questions}
        self.errors, self.notes = ErrorModel.white(noise), tuple(notes)
        for run in runs:
            run.prepare([e for question in questions for e in (question.target, *question.terms)])

    def sample(
        self, names: Sequence[str], count: int, rng: np.random.Generator
    ) -> dict[str, Array]:
        """Means from the better known half of the places: a search cannot weight them."""
        symbols = [symbol(name) for name in names]
        for run in self._runs:
            run.prepare(symbols)
        weights = self._weights(symbols)
        chosen = rng.permutation(np.flatnonzero(weights >= np.median(weights)))[:count]
        return {s.name: self._moments(s)[0][chosen] for s in symbols}

    def rows(
        self, target: sympy.Expr, terms: Sequence[sympy.Expr], guess: Equation | None
    ) -> Iterator[Rows]:
        weighing = guess.terms if guess else self._libraries.get(target, (target,))
        roots = np.split(np.sqrt(self._weights(weighing)), len(self._runs))
        expressions = [*terms, target]
        for run, root in zip(self._runs, roots, strict=True):
            for block in run.blocks(len(expressions)):
                estimates = [(m, _thinned(e)) for m, e in run.estimates(expressions, block)]
                with np.errstate(all="ignore"):
                    values, error = (
                        np.stack(columns, axis=-1) * root[block, None]
                        for columns in zip(*estimates, strict=True)
                    )
                yield Rows(values, {a: p[block] for a, p in run.places.items()}, error=error)

    def details(self) -> tuple[Detail, ...]:
        return self._records

    def _moments(self, expression: sympy.Expr) -> Array:
        return np.hstack([run.moments(expression) for run in self._runs])

    def _weights(self, terms: Sequence[sympy.Expr]) -> Array:
        """The paper's: one over the sum of the terms' variances, each relative to its largest."""
        doubt = np.zeros(sum(run.count for run in self._runs))
        for term in terms if self._weighted else ():
            mean, variance = self._moments(term)
            # A term of the coordinates alone varies between draws by rounding only.
            if np.isfinite(variance).all() and variance.max() > (1e-12 * np.abs(mean).max()) ** 2:
                doubt += variance / variance.max()
        if not doubt.any():
            return np.ones_like(doubt)
        weights = 1 / np.maximum(doubt, 1e-4 * np.median(doubt) + 1e-30)
        return weights / weights.mean()


class BayesianFeatures(NetworkFeatures):
    name = "bnn"
    posterior_draws = True


class PlainFeatures(NetworkFeatures):
    name = "dnn"


def spread_places(
    boxes: Sequence[Mapping[str, tuple[float, float]]], count: int
) -> dict[str, Array]:
    """Evenly scattered places in the box that holds all the boxes, in order along the first axis.

    The other axes follow Roberts's generalisation of the golden-ratio sequence.
    """
    axes = list(boxes[0])
    ratio = 2.0
    for _ in range(40):  # the root of ratio**len(axes) = ratio + 1
        ratio = (1 + ratio) ** (1 / max(len(axes), 2))
    steps = [1 / count, *(ratio**-power for power in range(1, len(axes)))]
    places = {}
    for axis, step in zip(axes, steps, strict=True):
        low, high = min(box[axis][0] for box in boxes), max(box[axis][1] for box in boxes)
        places[axis] = low + (high - low) * ((np.arange(count) + 0.5) * step % 1)
    return places


def _thinned(errors: Array) -> Array:
    return errors[np.linspace(0, len(errors) - 1, min(len(errors), ERROR_DRAWS)).astype(int)]

"""Terms evaluated on the smoothed fields, with posterior draws to show how far to trust them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import Derivative, Variables, symbol, symbol_names
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.errors import UserError, require_whole
from eqdiscover.features.base import Features
from eqdiscover.features.regression import Rows
from eqdiscover.features.spline.smoothing import WORK, Smoothed, outlier_notes, pooled_noise, smooth
from eqdiscover.features.values import SymbolValues
from eqdiscover.model.library import Question
from eqdiscover.noise.model import ErrorModel
from eqdiscover.progress import track

DRAWS = 24
BLOCK_ROWS = 500


@dataclass(frozen=True, kw_only=True)
class Spline:
    """A smooth field through scattered readings. `rows` is the most readings used as rows."""

    rows: int = 3000

    def __post_init__(self) -> None:
        require_whole("features.rows", self.rows, 100, 100_000)

    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> Features:
        variables = observations.variables
        if len(variables.axes) not in WORK:
            raise UserError(
                f"features=spline takes 1 to 3 coordinates, and the data has "
                f"{len(variables.axes)}. Name them with problem.time and problem.space."
            )
        asked = [e for q in questions for e in (q.target, *q.symbols, *q.terms)]
        with track("Smoothing the readings"):
            runs = smooth(observations, asked)
        share = max(self.rows // len(runs), 20)
        return SplineFeatures(
            [_Sample(run, variables, share, rng) for run in runs], runs, variables
        )


class _Sample:
    """One run's symbols at the places of its readings, where the fields are best known."""

    def __init__(
        self, run: Smoothed, variables: Variables, count: int, rng: np.random.Generator
    ) -> None:
        self.run, self.variables = run, variables
        read = [np.column_stack([f.places[name] for name in variables.axes]) for f in run.readings]
        places = np.unique(np.vstack(read), axis=0)
        chosen = np.sort(rng.permutation(len(places))[:count])
        self.places = dict(zip(variables.axes, places[chosen].T, strict=True))
        self.count = len(chosen)
        self._coefficients = []
        for posterior in run.posteriors():
            draws = np.pad(posterior.draws(DRAWS, rng)[:, 0], ((0, 0), (1, 0)))
            self._coefficients.append(posterior.surface.coefficients + draws)
        tiled = {name: np.tile(values, (1 + DRAWS, 1)) for name, values in self.places.items()}
        self.values = SymbolValues(variables, tiled, self._derivative)

    def _derivative(self, derivative: Derivative) -> Array:
        """Its mean and then its draws, of shape (1 + draws, places)."""
        index = self.variables.fields.index(derivative.field)
        surface = self.run.surfaces[index]
        orders = dict(zip(self.variables.axes, derivative.orders, strict=True))
        scaled = (surface.mesh.design(self.places, orders) @ self._coefficients[index]).T
        field = self.run.readings[index]
        return field.scale * scaled + (0 if any(derivative.orders) else field.offset)

    def variance(self, expression: sympy.Expr) -> Array:
        """The posterior variance of an expression at each place."""
        values = _columns([expression], self.values, self.count)[..., 0]
        with np.errstate(all="ignore"):
            return np.nan_to_num(np.mean((values[1:] - values[0]) ** 2, axis=0), nan=np.inf)


class SplineFeatures(Features):
    name = "spline"
    row_errors = "propagated"

    def __init__(
        self, samples: Sequence[_Sample], runs: Sequence[Smoothed], variables: Variables
    ) -> None:
        self._samples, self.runs, self._variables = samples, runs, variables
        self.notes = outlier_notes(sum(run.wild for run in runs))
        scales = [field.scale for field in runs[0].readings]
        levels = zip(variables.fields, pooled_noise(runs) * scales, strict=True)
        self.errors = ErrorModel.white(dict(levels))

    def sample(
        self, names: Sequence[str], count: int, rng: np.random.Generator
    ) -> dict[str, Array]:
        """Values from the better known three quarters of the places."""
        doubt = self._doubt()
        chosen = rng.permutation(np.flatnonzero(doubt <= np.quantile(doubt, 0.75)))[:count]
        return {n: np.concatenate([s.values[n][0] for s in self._samples])[chosen] for n in names}

    def rows(
        self, target: sympy.Expr, terms: Sequence[sympy.Expr], guess: Equation | None
    ) -> Iterator[Rows]:
        doubt = self._doubt() if guess is None else self._relative_variance(target - guess.rhs)
        # The variance comes from few draws, so no row may count for much more than the median one.
        weights = (doubt + 0.5) ** -0.5
        ends = np.cumsum([sample.count for sample in self._samples])
        expressions = [*terms, target]
        for sample, run_weights in zip(self._samples, np.split(weights, ends[:-1]), strict=True):
            for start in range(0, sample.count, BLOCK_ROWS):
                block = slice(start, start + BLOCK_ROWS)
                part = {name: sample.values[name][:, block] for name in symbol_names(expressions)}
                places = {name: array[block] for name, array in sample.places.items()}
                with np.errstate(all="ignore"):
                    columns = _columns(expressions, part, len(run_weights[block]))
                    columns *= run_weights[block, None]
                    error = columns[1:] - columns[0]
                yield Rows(columns[0], places, error=error)

    def _doubt(self) -> Array:
        """How uncertain the first derivatives are at each place, with 1 for a typical one."""
        names = [f"{f}_{axis}" for f in self._variables.fields for axis in self._variables.axes]
        return np.mean([self._relative_variance(symbol(name)) for name in names], axis=0)

    def _relative_variance(self, expression: sympy.Expr) -> Array:
        variance = np.concatenate([sample.variance(expression) for sample in self._samples])
        typical = np.median(variance)
        return variance / typical if 0 < typical < np.inf else np.ones_like(variance)


def _columns(expressions: Sequence[sympy.Expr], values: Mapping[str, Array], count: int) -> Array:
    shape = (1 + DRAWS, count)
    return np.stack([np.broadcast_to(evaluate(e, values), shape) for e in expressions], axis=-1)

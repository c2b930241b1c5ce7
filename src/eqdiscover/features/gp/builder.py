"""Averages of terms over the smoothed fields, with posterior draws for their errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import Derivative, Variables
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.errors import UserError
from eqdiscover.features.base import Features, sample_points
from eqdiscover.features.gp.smoothing import Smoothed, error_model, smooth
from eqdiscover.features.regression import Rows
from eqdiscover.features.spline.smoothing import outlier_notes
from eqdiscover.features.values import SymbolValues
from eqdiscover.model.library import Question
from eqdiscover.progress import track

DRAWS = 6
SAMPLE_MARGIN = 0.1  # of each side: derivatives are poorly known at the edges


@dataclass(frozen=True, kw_only=True)
class GaussianProcess:
    """A smooth field through readings with three coordinates."""

    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> Features:
        variables = observations.variables
        if len(variables.axes) != 3:
            raise UserError(
                f"features=gp takes 3 coordinates, and the data has {len(variables.axes)}. "
                "Name them with problem.time and problem.space, or leave features out."
            )
        with track("Smoothing the readings"):
            return ProcessFeatures(smooth(observations), variables, rng)


def node_values(run: Smoothed, variables: Variables, coefficients: Sequence[Array]) -> SymbolValues:
    """The symbols at the run's nodes, in the user's units, for each field's coefficients."""

    def differentiate(derivative: Derivative) -> Array:
        index = variables.fields.index(derivative.field)
        readings = run.fields[index].readings
        values = run.tests.field(readings.scale * coefficients[index], derivative.orders)
        return values if any(derivative.orders) else values + readings.offset

    grids = dict(zip(run.tests.nodes, np.ix_(*run.tests.nodes.values()), strict=True))
    return SymbolValues(variables, grids, differentiate)


class ProcessFeatures(Features):
    name = "gp"
    row_errors = "propagated"

    def __init__(
        self, runs: Sequence[Smoothed], variables: Variables, rng: np.random.Generator
    ) -> None:
        self.runs, self.notes = runs, outlier_notes(sum(run.wild for run in runs))
        self.errors = error_model(runs, variables.fields)
        self._layers = []  # for each run, the mean and then the draws
        for run in runs:
            layers = [[field.mean for field in run.fields]] + [
                [f.mean + f.root @ rng.standard_normal(len(f.mean)) for f in run.fields]
                for _ in range(DRAWS)
            ]
            self._layers.append([node_values(run, variables, layer) for layer in layers])

    def sample(
        self, names: Sequence[str], count: int, rng: np.random.Generator
    ) -> dict[str, Array]:
        parts: dict[str, list[Array]] = {name: [] for name in names}
        for run, (mean, *_) in zip(self.runs, self._layers, strict=True):
            shape = run.tests.shape
            inner = tuple(slice(edge := round(SAMPLE_MARGIN * n), n - edge) for n in shape)
            for name, values in parts.items():
                values.append(np.broadcast_to(mean[name], shape)[inner].ravel())
        return sample_points({name: np.concatenate(v) for name, v in parts.items()}, count, rng)

    def rows(
        self, target: sympy.Expr, terms: Sequence[sympy.Expr], guess: Equation | None
    ) -> Iterator[Rows]:
        """Folds are runs of rows, so each must get its share of the low frequencies."""
        for run, layers in zip(self.runs, self._layers, strict=True):
            order = np.random.default_rng(0).permutation(run.tests.count)
            with np.errstate(all="ignore"):
                averages = np.array(
                    [
                        [run.tests.averages(evaluate(e, values))[order] for e in (*terms, target)]
                        for values in layers
                    ]
                ).swapaxes(1, 2)
                error = averages[1:] - averages[0]
            yield Rows(averages[0], {}, error=error)

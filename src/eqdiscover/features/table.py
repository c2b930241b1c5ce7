"""Tables that need no derivatives: their columns pass straight through."""

from collections.abc import Iterator, Sequence

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.symbols import symbol_names
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations, Run
from eqdiscover.features.base import Features, columns, sample_points
from eqdiscover.features.regression import BLOCK_ROWS, Rows
from eqdiscover.model.library import Question


class TableFeatures(Features):
    """Each complete reading is one row, with no smoothing and equal weights."""

    name = "table"
    row_errors = "unknown"

    def __init__(self, observations: Observations, questions: Sequence[Question]) -> None:
        runs = [_flattened(run) for run in observations.runs]
        table = {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}
        self._inputs = symbol_names(e for q in questions for e in (*q.symbols, *q.terms))
        used = {*self._inputs, *symbol_names(q.target for q in questions)} & table.keys()
        complete = np.flatnonzero(
            np.all([np.isfinite(table[name]) for name in used or table], axis=0)
        )
        # Sorted rows make every sample and fold independent of the order in the file.
        order = complete[np.lexsort([table[name][complete] for name in sorted(used or table)])]
        self._table = {name: values[order] for name, values in table.items()}
        self._count = len(order)
        if missing := len(next(iter(table.values()))) - self._count:
            self.notes = (f"{missing} rows with missing values were left out.",)

    def sample(
        self, names: Sequence[str], count: int, rng: np.random.Generator
    ) -> dict[str, Array]:
        return sample_points({name: self._table[name] for name in names}, count, rng)

    def rows(
        self, target: sympy.Expr, terms: Sequence[sympy.Expr], guess: Equation | None
    ) -> Iterator[Rows]:
        shuffled = np.random.default_rng(0).permutation(self._count)
        for start in range(0, self._count, BLOCK_ROWS):
            chosen = shuffled[start : start + BLOCK_ROWS]
            block = {name: values[chosen] for name, values in self._table.items()}
            places = {name: block[name] for name in self._inputs}
            yield Rows(columns([*terms, target], block, len(chosen)), places)


def _flattened(run: Run) -> dict[str, Array]:
    coordinates = list(run.coordinates.values())
    if isinstance(run, Grid):
        coordinates = list(np.meshgrid(*coordinates, indexing="ij"))
    named = dict(zip(run.coordinates, coordinates, strict=True)) | dict(run.fields)
    return {name: np.ravel(values) for name, values in named.items()}

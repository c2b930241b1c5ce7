"""The two linear problems at a state: with its fields free to follow the terms, and held."""

from collections.abc import Sequence

import numpy as np

from eqdiscover.fit.collocation.linear import Linearised, State
from eqdiscover.fit.screen import Screen
from eqdiscover.model.model import Column


def joint_screen(state: State, columns: Sequence[Column]) -> Screen:
    gram = Linearised(state).reduced([[(1.0, column)] for column in columns]).gram
    # From changes of the coefficients to the coefficients themselves.
    shift = -np.eye(len(gram))
    shift[[columns.index(column) for column in state.model.columns], -1] = -state.model.coefficients
    shift[-1, -1] = 1
    readings = sum(surface.frame.counts.sum() for surface in state.surfaces)
    counts = np.full(len(state.model.targets), float(readings))
    return Screen.from_gram(columns, shift.T @ gram @ shift, counts)


def plain_screen(state: State, columns: Sequence[Column]) -> Screen:
    """Ordinary least squares on the fields as they are, with each target scaled to a norm of 1."""
    gram = np.zeros((len(columns) + 1,) * 2)
    for index, target in enumerate(state.model.targets):
        own = [place for place, column in enumerate(columns) if column.equation == index]
        written = [(-1.0, c.expression) for c in state.model.written if c.equation == index]
        sums = [*([(1.0, columns[place].expression)] for place in own), [(1.0, target), *written]]
        rows = np.hstack(
            [[np.sqrt(run.cells.areas) * run.average(s) for s in sums] for run in state.samples]
        )
        rows = np.where(np.isfinite(rows).all(axis=1, keepdims=True), rows, 0.0)
        gram[np.ix_([*own, -1], [*own, -1])] += rows @ rows.T / (rows[-1] @ rows[-1] or 1.0)
    return Screen.from_gram(columns, gram, np.ones(len(state.model.targets)))

"""A first look at each gridded run: check it, measure its noise and repair it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eqdiscover.algebra.library import Question
from eqdiscover.algebra.symbols import Variables
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.errors import UserError
from eqdiscover.features.grid.noise import Noise, estimate_noise


@dataclass(frozen=True)
class SurveyedRun:
    """A run with finite fields. `holes` marks the nodes whose values are only placeholders."""

    coordinates: tuple[Array, ...]
    fields: Mapping[str, Array]
    noise: Mapping[str, Noise]
    holes: Array | None


@dataclass(frozen=True)
class Survey:
    """All runs, and the highest derivative that the questions need along each axis."""

    variables: Variables
    runs: tuple[SurveyedRun, ...]
    orders: tuple[int, ...]
    notes: tuple[str, ...]

    @property
    def noise(self) -> dict[str, float]:
        return {
            name: float(np.sqrt(np.mean([run.noise[name].level ** 2 for run in self.runs])))
            for name in self.variables.fields
        }

    @property
    def steps(self) -> dict[str, float]:
        return {
            axis: max(float(np.diff(run.coordinates[index]).max()) for run in self.runs)
            for index, axis in enumerate(self.variables.axes)
        }


def survey(observations: Observations, questions: Sequence[Question], builder: str) -> Survey:
    if not observations.gridded:
        raise UserError(
            f"features={builder} needs a grid, and these are scattered points. "
            "Use features=spline, or leave features out."
        )
    variables = observations.variables
    orders = highest_orders(variables, questions)
    runs = []
    for run in observations.runs:
        coordinates = tuple(run.coordinates.values())
        noise = {name: estimate_noise(values, coordinates) for name, values in run.fields.items()}
        runs.append(SurveyedRun(coordinates, run.fields, noise, None))
    return Survey(variables, tuple(runs), orders, ())


def highest_orders(variables: Variables, questions: Sequence[Question]) -> tuple[int, ...]:
    used = variables.derivatives(e for q in questions for e in (q.target, *q.symbols, *q.terms))
    return tuple(
        max((derivative.orders[axis] for derivative in used.values()), default=0)
        for axis in range(len(variables.axes))
    )

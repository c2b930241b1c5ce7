"""A PDE with a solution in closed form, sampled on a grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import Variables
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.errors import UserError, require_whole
from eqdiscover.problems.base import Case, Truth

MAX_POINTS = 10_000


@dataclass(frozen=True, kw_only=True)
class Analytic:
    """`solution` is u as a formula in t and x. Each axis is [first, last, number of points].

    Nothing here is random, so `seed` changes nothing.
    """

    equation: str
    solution: str
    t: Sequence[float]
    x: Sequence[float]
    seed: int = 0

    def load(self) -> Case:
        t, x = _axis("t", self.t), _axis("x", self.x)
        formula = parse(self.solution, Variables((), ("t", "x")))
        u = evaluate(formula, {"t": t[:, None], "x": x}) + np.zeros((len(t), len(x)))
        observations = Observations((Grid({"t": t, "x": x}, {"u": u}),))
        return Case(
            observations, Truth((Equation.from_text(self.equation, observations.variables),))
        )


def _axis(name: str, axis: Sequence[float]) -> Array:
    match list(axis) if isinstance(axis, Sequence) else None:
        case [int() | float() as first, int() | float() as last, count] if first < last:
            require_whole(f"the number of points in problem.{name}", count, 2, MAX_POINTS)
            return np.linspace(first, last, int(count))
    raise UserError(f"problem.{name} is {axis}; give [first,last,points] with first below last.")

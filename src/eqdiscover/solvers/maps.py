"""Maps from one reading to the next, such as `x_next = r*x*(1 - x)`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import sympy

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.arrays import Array
from eqdiscover.solvers.inputs import SAME_TIME
from eqdiscover.solvers.integrate import CEILING, Trajectory


def iterate(
    rules: Mapping[str, sympy.Expr],
    start: Mapping[str, Array],
    times: Array,
    given: Mapping[str, Array],
) -> Trajectory:
    """Apply the rules once from each time to the next. `given` holds the inputs at every time."""
    states = {name: np.full((len(times), *start[name].shape), np.nan) for name in rules}
    for name, values in states.items():
        values[0] = start[name]
    known = {**given, **states, "t": times}
    past = {f"{name}()": partial(latest, times, values) for name, values in known.items()}
    for step in range(len(times) - 1):
        now = {name: values[step] for name, values in known.items()}
        following = {name: evaluate(rule, now | past) for name, rule in rules.items()}
        if not all((np.abs(value) <= CEILING).all() for value in following.values()):
            return Trajectory(states, "blew_up", float(times[step]), step)
        for name, value in following.items():
            states[name][step + 1] = value
    return Trajectory(states, "finished", float(times[-1]), len(times) - 1)


def latest(times: Array, values: Array, when: Any) -> Array:
    """The last values at or before the times `when`, and the first ones before those."""
    slack = SAME_TIME * (times[-1] - times[0])
    return values[np.maximum(times.searchsorted(when + slack, side="right") - 1, 0)]

"""Adaptive steps from one output time to the next, with a bound on the work."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from eqdiscover.arrays import Array

Status = Literal["finished", "blew_up", "out_of_steps"]

SMALLEST_STEP = 1e-11  # of the whole span: only a singularity asks for less
MEAN_WEIGHT = 1e-3  # of a state's mean in its size, so that an offset does not loosen the tolerance


class Stepper(Protocol):
    """A scheme of fourth order on states whose first axis runs over the system's states."""

    start: Array

    def values(self, time: float, state: Array) -> Array:
        """The states on the caller's grid."""
        ...

    def step(self, time: float, state: Array, size: float) -> tuple[Array, Array]:
        """The state one step later, and an estimate of its error."""
        ...

    def norms(self, state: Array, mean_weight: float) -> Array:
        """The root mean square of each state, with its mean scaled by `mean_weight`."""
        ...


@dataclass
class Control:
    """The limits of one integration, and how far it has come.

    `ceilings` holds the size of each state beyond which it has blown up.
    """

    tolerance: float
    max_steps: int
    ceilings: Array
    reached: float
    steps: int = 0
    status: Status = "finished"

    def proceed(self, sizes: Array) -> bool:
        """Count a step, and say whether another may follow."""
        self.steps += 1
        if not (sizes <= self.ceilings).all():
            self.status = "blew_up"
        elif self.steps > self.max_steps:
            self.status = "out_of_steps"
        return self.status == "finished"


def march(stepper: Stepper, times: Array, control: Control) -> Iterator[Array]:
    """The values at each of `times[1:]`, until `control` calls a halt."""
    state = stepper.start
    scales = stepper.norms(state, MEAN_WEIGHT)
    wanted = span = times[-1] - times[0]
    for end in times[1:]:
        while control.reached < end:
            count = math.ceil((end - control.reached) / wanted * (1 - 1e-9))
            size = (end - control.reached) / count
            trial, error = stepper.step(control.reached, state, size)
            sizes = stepper.norms(trial, MEAN_WEIGHT)
            excess = _excess(stepper.norms(error, 1.0), np.maximum(scales, sizes), control)
            if excess <= 1:
                state, scales = trial, np.maximum(scales, sizes)
                control.reached = end if count == 1 else control.reached + size
            wanted = _next_size(wanted, size, excess)
            if wanted < SMALLEST_STEP * span:
                control.status = "blew_up"
            if not control.proceed(scales):
                return
        yield stepper.values(end, state)


def _excess(errors: Array, scales: Array, control: Control) -> float:
    """The error as a multiple of the tolerance."""
    floor = 1e-12 * scales.max() + 1e-300  # for a state that holds only round-off
    excess = float((errors / (scales + floor)).max()) / control.tolerance
    return excess if math.isfinite(excess) and np.isfinite(scales).all() else math.inf


def _next_size(wanted: float, size: float, excess: float) -> float:
    """Small changes are skipped, since a stepper may have to prepare for each new size."""
    factor = min(max(0.85 * max(excess, 1e-10) ** -0.2, 0.1), 4.0)
    if excess > 1:
        return size * factor
    return max(wanted, size * factor) if factor > 1.2 else wanted

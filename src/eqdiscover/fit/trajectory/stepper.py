"""Adaptive Runge-Kutta steps of a state and of its sensitivities, which share the stages.

The sensitivities S obey S' = J S + G, where J and G are the derivatives of the rates by the state
and by the parameters, so they are the exact derivatives of the computed step. The scheme is the
explicit one of Cash and Karp (1990). Once stability limits its steps, it is the L-stable SDIRK4 of
Hairer and Wanner (Solving Ordinary Differential Equations II, table IV.6.5).
"""

from typing import Any, NamedTuple

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.compiling import kernel
from eqdiscover.fit.trajectory.tape import UNCOUNTED, Program, Signals, differentiate, forward

STAGES = 6


def _tableau(rows: list[list[float]], weights: list[float], embedded: list[float]) -> Array:
    """The stages' rows, then the weights of the solution and of its error."""
    errors = np.subtract(weights, embedded).tolist()
    rows = [*rows, *[[]] * (STAGES - len(rows)), weights, errors]
    return np.array([np.pad(row, (0, STAGES - len(row))) for row in rows])


_SDIRK = [25 / 24, -49 / 48, 125 / 16, -85 / 12, 1 / 4]
TABLEAUS = np.array(
    [
        _tableau(
            [
                [0.0],
                [1 / 5],
                [3 / 40, 9 / 40],
                [3 / 10, -9 / 10, 6 / 5],
                [-11 / 54, 5 / 2, -70 / 27, 35 / 27],
                [1631 / 55296, 175 / 512, 575 / 13824, 44275 / 110592, 253 / 4096],
            ],
            [37 / 378, 0, 250 / 621, 125 / 594, 0, 512 / 1771],
            [2825 / 27648, 0, 18575 / 48384, 13525 / 55296, 277 / 14336, 1 / 4],
        ),
        _tableau(
            [
                [1 / 4],
                [1 / 2, 1 / 4],
                [17 / 50, -1 / 25, 1 / 4],
                [371 / 1360, -137 / 2720, 15 / 544, 1 / 4],
                _SDIRK,
            ],
            _SDIRK,
            [59 / 48, -17 / 96, 225 / 32, -85 / 12, 0],
        ),
    ]
)
NODES = TABLEAUS.sum(axis=2)
NEWTON_STEPS = 7
STEPS_PER_INTERVAL, SPARE_STEPS = 20, 2000
STIFF_STEPS = 8  # in one interval, each at the limit of stability
JUMP_STEP = 1e-4  # of an interval: the shortest step, which is taken to cross a jump in the rates


class Dynamics(NamedTuple):
    """`program` gives the rates, the measured quantities and the starts, in that order.

    `probes` gives further terms, whose coefficients are zero, and `probed` the state on whose rate
    each acts. `tolerances` bound the error of a step in each state.
    """

    program: Program
    probes: Program
    probed: Array
    signals: Signals
    tolerances: Array


class Workspace(NamedTuple):
    """`control` holds the next step's size, whether the system is stiff, the steps that may
    yet be taken, and the work done, in explicit steps."""

    unknowns: Array
    registers: Array
    probe_registers: Array
    jets: Array
    stages: Array
    trial: Array
    matrix: Array
    control: Array


@kernel(**UNCOUNTED)
def _solve(jets: Array, factor: float, matrix: Array, right: Array, columns: int) -> None:
    """Overwrite the first columns of `right` with inv(I - factor*J) times them, by elimination."""
    size = len(matrix)
    for i in range(size):
        for j in range(size):
            matrix[i, j] = (i == j) - factor * jets[i, 1 + j]
    for j in range(size):
        pivot = j
        for i in range(j + 1, size):
            if abs(matrix[i, j]) > abs(matrix[pivot, j]):
                pivot = i
        if pivot != j:
            for k in range(size):
                matrix[j, k], matrix[pivot, k] = matrix[pivot, k], matrix[j, k]
            for k in range(columns):
                right[j, k], right[pivot, k] = right[pivot, k], right[j, k]
        for i in range(j + 1, size):
            ratio = matrix[i, j] / matrix[j, j]
            if ratio != 0:
                for k in range(j, size):
                    matrix[i, k] -= ratio * matrix[j, k]
                for k in range(columns):
                    right[i, k] -= ratio * right[j, k]
    for j in range(size - 1, -1, -1):
        for i in range(j + 1, size):
            for k in range(columns if matrix[j, i] != 0 else 0):
                right[j, k] -= matrix[j, i] * right[i, k]
        for k in range(columns):
            right[j, k] /= matrix[j, j]


@kernel(error_model="numpy", inline="always")
def _stage(
    dynamics: Dynamics, work: Workspace, run: int, elapsed: float, implicit: float, rates: Array
) -> bool:
    """The rates K of all columns at `work.trial` + implicit*K. False if none is found."""
    program, signals, tolerances = dynamics.program, dynamics.signals, dynamics.tolerances
    trial, jets, unknowns = work.trial, work.jets, work.unknowns
    size, width = trial.shape
    for i in range(size):
        unknowns[1 + i] = trial[i, 0]
    for attempt in range(NEWTON_STEPS + 1):
        differentiate(program, 0, unknowns, signals, run, elapsed, work.registers, jets)
        if implicit == 0:
            break
        for i in range(size):
            rates[i, 0] = trial[i, 0] + implicit * jets[i, 0] - unknowns[1 + i]
        _solve(jets, implicit, work.matrix, rates, 1)
        change = 0.0
        for i in range(size):
            unknowns[1 + i] += rates[i, 0]
            change += abs(rates[i, 0]) / tolerances[i]
        if change < 0.01:
            break
        if attempt == NEWTON_STEPS:
            return False
    for i in range(size):
        for k in range(width):
            rates[i, k] = jets[i, k] if size < k < jets.shape[1] else 0.0
        for j in range(size):
            slope = jets[i, 1 + j]
            if slope != 0:
                for k in range(width):
                    rates[i, k] += slope * trial[j, k]
    probes, registers = dynamics.probes, work.probe_registers
    if len(dynamics.probed):
        forward(probes, 0, len(probes.numbers), unknowns, signals, run, elapsed, registers)
        for k in range(len(dynamics.probed)):
            row, column = dynamics.probed[k, 0], dynamics.probed[k, 1]
            rates[row, jets.shape[1] + column] += registers[probes.outputs[k], 0]
    if implicit != 0:
        _solve(jets, implicit, work.matrix, rates, width)
    for i in range(size):
        rates[i, 0] = (unknowns[1 + i] - trial[i, 0]) / implicit if implicit else jets[i, 0]
    return True


@kernel(error_model="numpy", inline="always")
def _combine(state: Array, step: float, weights: Array, count: int, work: Workspace) -> None:
    trial, stages = work.trial, work.stages
    for i in range(len(trial)):
        for k in range(trial.shape[1]):
            trial[i, k] = state[i, k]
        for stage in range(count):
            weight = step * weights[stage]
            for k in range(trial.shape[1] if weight != 0 else 0):
                trial[i, k] += weight * stages[stage, i, k]


@kernel(**UNCOUNTED)
def advance(
    dynamics: Dynamics, work: Workspace, run: int, start: float, end: float, state: Array
) -> Any:
    """Move `state` from one time to another; False if it blows up or the steps run out.

    Its columns are the state, and its derivatives by the first state, parameters and probes.
    """
    control, size, elapsed, limited = work.control, len(state), 0.0, 0
    control[2] += STEPS_PER_INTERVAL
    shortest = JUMP_STEP * (end - start)
    while elapsed < end - start:
        stiff, left = int(control[1]), end - start - elapsed
        control[2], control[3] = control[2] - 1, control[3] + 1 + 4 * stiff
        step = left if control[0] >= 0.99 * left else min(control[0], left / 2)
        tableau, count, error = TABLEAUS[stiff], STAGES - stiff, 0.0
        for stage in range(count):
            _combine(state, step, tableau[stage], stage, work)
            now = elapsed + NODES[stiff, stage] * step
            work.unknowns[0] = start + now
            if not _stage(
                dynamics, work, run, now, step * tableau[stage, stage], work.stages[stage]
            ):
                error = np.inf
                break
        decay = 0.0
        for i in range(size):
            estimate = 0.0
            for stage in range(count):
                estimate += step * tableau[-1, stage] * work.stages[stage, i, 0]
            damping = max(-step * work.jets[i, 1 + i], 0.0)
            decay = max(decay, damping)
            # The estimate of an L-stable scheme overstates the error of a component that decays.
            share = abs(estimate) / dynamics.tolerances[i] / (1 + stiff * damping / 4)
            error = max(error, share) if share == share else np.inf
        smooth = stiff or decay > 1
        if error <= 1 or (step <= shortest and error < 1 / JUMP_STEP and not smooth):
            _combine(state, step, tableau[-2], count, work)
            for i in range(size):
                for k in range(state.shape[1]):
                    state[i, k] = work.trial[i, k]
            elapsed = end - start if step == left else elapsed + step
            limited += decay > 1
            control[1] = max(control[1], limited >= STIFF_STEPS)
        factor = min(max(0.85 * max(error, 1e-10) ** -(0.2 + 0.05 * stiff), 0.1), 5.0)
        control[0] = step * factor if factor < 1 else max(control[0], step * factor)
        if error < 1 / JUMP_STEP and not smooth:
            control[0] = max(control[0], shortest)
        if control[2] < 0 or control[0] < 1e-13 * (end - start):
            return False
    return True

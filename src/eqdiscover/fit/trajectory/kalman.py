"""An extended Kalman filter that also carries the derivatives of its estimate by the parameters.

The innovations, each over its standard deviation, are the residuals of the likelihood. With the
gains held, their derivatives follow the same recursion as the state (de Jong, The diffuse Kalman
filter, 1991). With no process noise the gains are zero, and this is plain shooting. With much, each
interval starts from its reading, as in multiple shooting, which is why far starts converge.
"""

import math
from typing import NamedTuple

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.compiling import kernel
from eqdiscover.fit.trajectory.stepper import SPARE_STEPS, STAGES, Dynamics, Workspace, advance
from eqdiscover.fit.trajectory.tape import differentiate


class Schedule(NamedTuple):
    """Segment s has the times `bounds[s]` up to `bounds[s + 1]`, and belongs to `runs[s]`.

    Time k has the readings `firsts[k]` up to `firsts[k + 1]`, each of a channel. One that is not
    `used` is only predicted.
    """

    times: Array
    bounds: Array
    runs: Array
    firsts: Array
    channels: Array
    readings: Array
    used: Array


class Disturbances(NamedTuple):
    """The variance of each reading, and of each state's process noise per unit of time.

    That of `settling` holds until `settled` after a segment's start. A row of `slow` is an error
    that follows an Ornstein-Uhlenbeck process: its channel, variance, correlation time, and
    whether it multiplies the signal.
    """

    readings: Array
    process: Array
    settling: Array
    settled: float
    slow: Array


class Path(NamedTuple):
    """The linearised model. Over the interval that ends at time k, the state `before[k]` becomes
    column 0 of `steps[k]`, whose other columns are its derivatives. `outputs[k]` is alike for the
    measured quantities. Arrays with a single entry are reused, where the path need not be kept.
    """

    before: Array
    steps: Array
    outputs: Array


@kernel(error_model="numpy", inline="always")
def _propagate(
    step: Array, before: Array, estimate: Array, covariance: Array, scratch: Array
) -> None:
    """x <- f + A (x - before), its derivatives Z <- A Z + B, and P <- A P Aᵀ."""
    size, width, total = len(step), estimate.shape[1], len(covariance)
    for i in range(size):
        estimate[i, 0] -= before[i]
    for i in range(size):
        scratch[i, 0] = step[i, 0]
        for k in range(1, width):
            scratch[i, k] = step[i, size + k]
        for j in range(size):
            for k in range(width):
                scratch[i, k] += step[i, 1 + j] * estimate[j, k]
    for i in range(size):
        for k in range(width):
            estimate[i, k] = scratch[i, k]
    for _ in range(2):  # multiply from the left, and transpose
        for i in range(total):
            for k in range(total):
                scratch[i, k] = covariance[i, k] if i >= size else 0.0
            for j in range(size if i < size else 0):
                for k in range(total):
                    scratch[i, k] += step[i, 1 + j] * covariance[j, k]
        for i in range(total):
            for k in range(total):
                covariance[i, k] = scratch[k, i]


@kernel(error_model="numpy", inline="always")
def _disturb(
    step: Array, interval: float, process: Array, slow: Array, estimate: Array, covariance: Array
) -> None:
    """Add process noise by the trapezoidal rule, and let the slow errors fade and renew."""
    size = len(step)
    for j in range(size):
        half = process[j] * interval / 2 if interval < np.inf else 0.0
        covariance[j, j] += half
        for i in range(size if half else 0):
            for k in range(size):
                covariance[i, k] += half * step[i, 1 + j] * step[k, 1 + j]
    for error in range(len(slow)):
        i, kept = size + error, math.exp(-interval / slow[error, 2]) if interval < np.inf else 0.0
        for k in range(estimate.shape[1]):
            estimate[i, k] *= kept
        for k in range(len(covariance)):
            covariance[i, k] *= kept
            covariance[k, i] *= kept
        covariance[i, i] += slow[error, 1] * (1 - kept * kept)


@kernel(error_model="numpy")
def run_filter(
    dynamics: Dynamics,
    schedule: Schedule,
    disturbances: Disturbances,
    parameters: Array,
    path: Path,
    integrate: bool,
    rows: Array,
    variances: Array,
) -> tuple[bool, float]:
    """Filter all segments, each with its own row of `parameters`; give its success and its steps.

    It will `integrate` the model and fill `path`, or else follow the path's linearisation. Each of
    `rows` gets an innovation and the derivatives of the prediction, over the root of its variance.
    """
    program, signals, slow = dynamics.program, dynamics.signals, disturbances.slow
    size, count, width = path.steps.shape[1], parameters.shape[1], rows.shape[1]
    total, channels = size + len(slow), path.outputs.shape[1]
    work = Workspace(
        np.zeros(1 + size + count),
        np.zeros((len(program.numbers), 4)),
        np.zeros((len(dynamics.probes.numbers), 4)),
        np.zeros((size, 1 + size + count)),
        np.zeros((STAGES, size, size + width)),
        np.zeros((size, size + width)),
        np.zeros((size, size)),
        np.array([np.inf, 0.0, SPARE_STEPS, 0.0]),
    )
    estimate, covariance = np.zeros((total, width)), np.zeros((total, total))
    scratch, loads, gains = np.zeros((total, max(total, width))), np.zeros(total), np.zeros(total)
    unknowns, times = work.unknowns, schedule.times
    for segment in range(len(schedule.runs)):
        first, run = schedule.bounds[segment], schedule.runs[segment]
        estimate.fill(0.0)
        covariance.fill(0.0)
        for k in range(count):
            unknowns[1 + size + k] = parameters[segment, k]
        for now in range(first, schedule.bounds[segment + 1]):
            place = now % len(path.steps)
            step, before, output = path.steps[place], path.before[place], path.outputs[place]
            if integrate:
                step.fill(0.0)
                for i in range(size):
                    step[i, 0] = before[i] = estimate[i, 0]
                    step[i, 1 + i] = 1.0
                if now == first:
                    unknowns[0] = times[now]
                    differentiate(
                        program, size + channels, unknowns, signals, run, 0.0, work.registers, step
                    )
                elif not advance(dynamics, work, run, times[now - 1], times[now], step):
                    return False, work.control[3]
                unknowns[0] = times[now]
                for i in range(size):
                    unknowns[1 + i] = step[i, 0]
                differentiate(program, size, unknowns, signals, run, 0.0, work.registers, output)
            _propagate(step, before, estimate, covariance, scratch)
            interval = times[now] - times[now - 1] if now > first else np.inf
            settled = now == first or times[now - 1] >= times[first] + disturbances.settled
            process = disturbances.process if settled else disturbances.settling
            _disturb(step, interval, process, slow, estimate, covariance)
            for index in range(schedule.firsts[now], schedule.firsts[now + 1]):
                channel, row = schedule.channels[index], rows[index]
                row.fill(0.0)
                row[0] = output[channel, 0]
                for k in range(count):
                    row[1 + k] = output[channel, 1 + size + k]
                for i in range(size):
                    loads[i] = output[channel, 1 + i]
                    row[0] -= loads[i] * step[i, 0]
                for error in range(len(slow)):
                    load = output[channel, 0] if slow[error, 3] else 1.0
                    loads[size + error] = load * (slow[error, 0] == channel)
                variance = disturbances.readings[index]
                gains.fill(0.0)
                for i in range(total):
                    if loads[i] != 0:
                        for k in range(width):
                            row[k] += loads[i] * estimate[i, k]
                        for j in range(total):
                            gains[j] += covariance[i, j] * loads[i]
                for i in range(total):
                    variance += loads[i] * gains[i]
                if not (0 < variance < np.inf and abs(row[0]) < np.inf):
                    return False, work.control[3]
                row[0] -= schedule.readings[index]
                for i in range(total if schedule.used[index] else 0):
                    gain = gains[i] / variance
                    for k in range(width):
                        estimate[i, k] -= gain * row[k]
                    for j in range(total):
                        covariance[i, j] -= gain * gains[j]
                variances[index], scale = variance, 1 / math.sqrt(variance)
                for k in range(width):
                    row[k] *= scale
                row[0] = -row[0]
    return True, work.control[3]

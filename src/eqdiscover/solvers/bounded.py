"""An interval with prescribed edges: finite differences in space, and RODAS in time.

RODAS is the L-stable Rosenbrock scheme of fourth order by Hairer and Wanner.
"""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg.lapack import dgbtrf, dgbtrs

from eqdiscover.algebra.evaluation import compiled
from eqdiscover.arrays import Array
from eqdiscover.errors import UserError
from eqdiscover.numerics.stencils import stencil_weights
from eqdiscover.solvers.interpolation import Drive, Signal
from eqdiscover.solvers.system import System

REACH = 4
WIDTH = 2 * REACH + 1
DAMPING = 0.5  # of the shortest wave, relative to the frequency that odd derivatives give it

DIAGONAL = 0.25
_NODES = (0.0, 0.386, 0.21, 0.63, 1.0, 1.0)
_DRIFTS = (0.25, -0.1043, 0.1035, -0.0362, 0.0, 0.0)
_LAST = (1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895)
_ARGUMENTS = (
    (),
    (1.544,),
    (0.9466785280815826, 0.2557011698983284),
    (3.314825187068521, 2.896124015972201, 0.9986419139977817),
    _LAST,
    (*_LAST, 1.0),
)
_COUPLINGS = (
    (),
    (-5.6688,),
    (-2.430093356833875, -0.2063599157091915),
    (-0.1073529058151375, -9.594562251023355, -20.47028614809616),
    (7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616),
    (
        8.083246795921522,
        -7.981132988064893,
        -31.52159432874371,
        16.31930543123136,
        -6.058818238834054,
    ),
)
_TABLE = [np.array(rows) for rows in zip(_ARGUMENTS, _COUPLINGS, strict=True)]


class BoundedStepper:
    """States are values at the inner nodes, and the nodes nearest each end are prescribed.

    With a drive, these are as many as a central stencil reaches, so that no boundary condition
    need be known. Without one, they are as few as the equation's order allows, and stay at the
    start's values. A slight eighth difference damps the sawtooth that surplus conditions excite.
    """

    def __init__(
        self, system: System, space: Mapping[str, Array], start: Array, drive: Drive, time: float
    ) -> None:
        self.system, self.count = system, len(start)
        ((self.axis, x),) = space.items()
        highest = max((entry.orders[0] for entry in system.inputs.values()), default=0)
        driven = system.states[0] in drive.fields
        self.held = held = REACH if driven and highest else math.ceil(highest / 2)
        if len(x) < 2 * WIDTH:
            raise UserError(f"{self.axis} has {len(x)} points, and a simulation needs {2 * WIDTH}.")
        self.inner = slice(held, len(x) - held)
        self.outer = np.r_[:held, len(x) - held : len(x)]
        self.x, self.start = x[self.inner], start[:, self.inner]
        self.stencils = central_stencils(x)[:, :, self.inner]
        self.rows = {name: row for row, name in enumerate(system.states + system.given)}
        self.given = [Signal(drive.times, drive.fields[name]) for name in system.given]
        self.edges = self._edge_signals(drive, start, time)
        self.known = lru_cache(maxsize=4)(self._known)
        self.padded = np.zeros((len(self.rows), len(x) + 2 * REACH))
        windows = np.lib.stride_tricks.sliding_window_view(self.padded, len(x), axis=1)
        self.windows = windows[:, :, self.inner]
        self.functions = [compiled(rate) for rate in system.rates]
        self.partials = [(row, name, compiled(entry)) for row, name, entry in system.partials]
        self.damping = self._damping(self._symbols(time, self.start), np.gradient(x)[self.inner])

    def step(self, time: float, state: Array, size: float) -> tuple[Array, Array]:
        band = self.count * (REACH + 1) - 1
        matrix = self._negative_jacobian(self._symbols(time, state), band)
        matrix[2 * band] += 1 / (DIAGONAL * size)
        factors, pivots, _ = dgbtrf(matrix, band, band, overwrite_ab=True)

        def solve(vector: Array) -> Array:
            return dgbtrs(factors, band, band, vector, pivots)[0]

        new, error = rosenbrock_step(self._rates, solve, time, state.T.ravel(), size)
        return new.reshape(-1, self.count).T, error.reshape(-1, self.count).T

    def norms(self, state: Array, mean_weight: float) -> Array:
        shifted = state - (1 - mean_weight) / state.shape[1] * state.sum(axis=1, keepdims=True)
        return np.sqrt((shifted * shifted).sum(axis=1) / state.shape[1])

    def values(self, time: float, state: Array) -> Array:
        return self._filled(time, state)[: self.count].copy()

    def _edge_signals(self, drive: Drive, start: Array, time: float) -> list[tuple[Signal, int]]:
        """For each state, the signal at its edges and which time derivative of it to take."""
        signals: list[tuple[Signal, int]] = []
        for name, values in zip(self.system.states, start, strict=True):
            if name.endswith("_t") and name[:-2] in self.system.states:
                signals.append((signals[self.rows[name[:-2]]][0], 1))
            elif name in drive.fields:
                signals.append((Signal(drive.times, drive.fields[name][:, self.outer]), 0))
            else:
                signals.append((Signal(np.array([time]), values[None, self.outer]), 0))
        return signals

    def _known(self, time: float) -> tuple[list[Array], list[Array]]:
        return [edge(time, order) for edge, order in self.edges], [g(time) for g in self.given]

    def _filled(self, time: float, state: Array) -> Array:
        """All states and given fields at all nodes, in the buffer that `windows` views."""
        filled = self.padded[:, REACH:-REACH]
        edges, given = self.known(time)
        filled[: self.count, self.inner] = state
        filled[: self.count, self.outer] = edges
        if given:
            filled[self.count :] = given
        return filled

    def _symbols(self, time: float, state: Array) -> dict[str, Any]:
        self._filled(time, state)
        values: dict[str, Any] = {"t": time, self.axis: self.x}
        for name, (source, (order,)) in self.system.inputs.items():
            near = self.windows[self.rows[source]]
            values[name] = (
                np.einsum("ij,ij->j", self.stencils[order], near) if order else near[REACH]
            )
        return values

    def _rates(self, time: float, vector: Array) -> Array:
        values = self._symbols(time, vector.reshape(-1, self.count).T)
        rates = np.einsum("kij,kij->kj", self.damping, self.windows[: self.count])
        for row, function in enumerate(self.functions):
            rates[row] += function(values)
        return rates.T.ravel()

    def _negative_jacobian(self, values: dict[str, Any], band: int) -> Array:
        """In LAPACK's band storage, with the states of one node next to each other."""
        count, size = self.count, len(self.x)
        blocks = {(row, row): -self.damping[row] for row in range(count)}
        for row, name, partial in self.partials:
            source, (order,) = self.system.inputs[name]
            key = row, self.rows[source]
            blocks[key] = blocks.get(key, 0.0) - partial(values) * self.stencils[order]
        matrix = np.zeros((3 * band + 1, count * (size + 2 * REACH)), order="F")
        for (row, column), block in blocks.items():
            for shift, weights in enumerate(block):
                diagonal = 2 * band + row - column - count * (shift - REACH)
                matrix[diagonal, column + count * shift :: count][:size] = weights
        return matrix[:, count * REACH : -count * REACH]

    def _damping(self, values: dict[str, Any], spacing: Array) -> Array:
        frequency = np.zeros(len(self.x))
        for row, name, partial in self.partials:
            source, (order,) = self.system.inputs[name]
            if order % 2 and self.rows[source] == row:
                frequency += np.abs(partial(values)).max() / spacing**order
        difference = self.stencils[WIDTH - 1] * (spacing / 2) ** (WIDTH - 1)
        return np.stack([-DAMPING * np.nan_to_num(frequency) * difference] * self.count)


def central_stencils(x: Array) -> Array:
    """Central weights of shape (order, neighbour, node), which narrow towards the ends."""
    stencils = np.zeros((WIDTH, WIDTH, len(x)))
    nodes = np.arange(len(x))
    reaches = np.minimum(np.minimum(nodes, nodes[::-1]), REACH)
    for reach in range(REACH + 1):
        chosen = nodes[reaches == reach]
        offsets = x[chosen[:, None] + np.arange(-reach, reach + 1)] - x[chosen, None]
        weights = stencil_weights(offsets, 2 * reach).swapaxes(1, 2)
        stencils[: 2 * reach + 1, REACH - reach : REACH + reach + 1, chosen] = weights
    return stencils


def rosenbrock_step(
    rates: Callable[[float, Array], Array],
    solve: Callable[[Array], Array],
    time: float,
    state: Array,
    size: float,
) -> tuple[Array, Array]:
    """The next state vector and its error. `solve` inverts 1 / (DIAGONAL * size) - Jacobian."""
    rate = rates(time, state)
    later = time + max(1e-4 * size, 4 * np.spacing(abs(time)))
    drift = (rates(later, state) - rate) * (size / (later - time))
    stages = np.empty((len(_NODES), len(state)))
    stages[0] = solve(rate + _DRIFTS[0] * drift)
    for index in range(1, len(stages)):
        shift, coupling = _TABLE[index] @ stages[:index]
        rate = rates(time + _NODES[index] * size, state + shift)
        stages[index] = solve(rate + coupling / size + _DRIFTS[index] * drift)
    return state + shift + stages[-1], stages[-1]

"""A box with prescribed edges: finite differences in space, and Dormand-Prince steps in time.

A Jacobian on several axes has no narrow band, so steps are explicit, and short if it is stiff.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.integrate import RK45

from eqdiscover.algebra.evaluation import compiled
from eqdiscover.arrays import Array, along_axes, along_axis
from eqdiscover.errors import UserError
from eqdiscover.solvers.bounded import DAMPING, REACH, WIDTH, central_stencils
from eqdiscover.solvers.interpolation import Drive, Signal
from eqdiscover.solvers.system import System


class WindowStepper:
    """States are values at the inner nodes. Edges and damping are those of `BoundedStepper`."""

    def __init__(
        self, system: System, space: Mapping[str, Array], start: Array, drive: Drive, time: float
    ) -> None:
        self.system, self.names = system, system.states + system.given
        driven, sides = system.states[0] in drive.fields, []
        for index, (axis, x) in enumerate(space.items()):
            if len(x) < 2 * WIDTH:
                raise UserError(f"{axis} has {len(x)} points, and a simulation needs {2 * WIDTH}.")
            highest = max((entry.orders[index] for entry in system.inputs.values()), default=0)
            held = REACH if driven and highest else math.ceil(highest / 2)
            sides.append(slice(held, len(x) - held))
        self.inner = tuple(sides)
        pairs = list(zip(space.values(), sides, strict=True))
        self.places = dict(zip(space, np.ix_(*(x[side] for x, side in pairs)), strict=True))
        self.matrices = [_matrices(x)[:, side] for x, side in pairs]
        self.start = start[:, *self.inner]
        self.signals = {name: Signal(drive.times, values) for name, values in drive.fields.items()}
        for name, values in zip(system.states, start, strict=True):
            if name.removesuffix("_t") not in self.signals:
                self.signals[name] = Signal(np.array([time]), values[None])
        self.known = lru_cache(maxsize=2)(self._known)
        self.functions = [compiled(rate) for rate in system.rates]
        first = self._symbols(time, self._filled(time, self.start))
        self.damping = [
            self._damping(first, index, np.gradient(x)[side])
            for index, (x, side) in enumerate(pairs)
        ]

    def step(self, time: float, state: Array, size: float) -> tuple[Array, Array]:
        rates = np.zeros((len(RK45.E), *state.shape))
        for index, (node, weights) in enumerate(zip([*RK45.C, 1], [*RK45.A, RK45.B], strict=True)):
            stage = state + size * np.tensordot(weights[:index], rates[:index], 1)
            rates[index] = self._rates(time + node * size, stage)
        return stage, size * np.tensordot(RK45.E, rates, 1)

    def norms(self, state: Array, mean_weight: float) -> Array:
        flat = state.reshape(len(state), -1)
        shifted = flat - (1 - mean_weight) * flat.mean(axis=1, keepdims=True)
        return np.sqrt(np.mean(shifted**2, axis=1))

    def values(self, time: float, state: Array) -> Array:
        return self._filled(time, state)[: len(state)]

    def _known(self, time: float) -> Array:
        """All states and given fields as the drive has them. A rate follows from its field."""
        signals = self.signals
        return np.array(
            [signals[n](time) if n in signals else signals[n[:-2]](time, 1) for n in self.names]
        )

    def _filled(self, time: float, state: Array) -> Array:
        filled = self.known(time).copy()
        filled[: len(state), *self.inner] = state
        return filled

    def _derivative(self, values: Array, orders: tuple[int, ...]) -> Array:
        """At the inner nodes."""
        sides = (slice(None) if n else side for n, side in zip(orders, self.inner, strict=True))
        matrices = [m[n] if n else None for n, m in zip(orders, self.matrices, strict=True)]
        return along_axes(matrices, values[*sides])

    def _symbols(self, time: float, filled: Array) -> dict[str, Any]:
        values: dict[str, Any] = {"t": time, **self.places}
        for name, (source, orders) in self.system.inputs.items():
            values[name] = self._derivative(filled[self.names.index(source)], orders)
        return values

    def _rates(self, time: float, state: Array) -> Array:
        filled = self._filled(time, state)
        values, rates = self._symbols(time, filled), np.zeros_like(state)
        for rate, function in zip(rates, self.functions, strict=True):
            rate += function(values)
        for axis, matrix in enumerate(self.damping):
            if matrix.any():
                sides = (*self.inner[:axis], slice(None), *self.inner[axis + 1 :])
                rates += along_axis(matrix, filled[: len(state), *sides], 1 + axis)
        return rates

    def _damping(self, values: dict[str, Any], axis: int, spacing: Array) -> Array:
        frequency = np.zeros(len(spacing))
        for row, name, partial in self.system.partials:
            source, orders = self.system.inputs[name]
            if orders[axis] % 2 and orders[axis] == sum(orders) and self.names[row] == source:
                frequency += np.abs(compiled(partial)(values)).max() / spacing ** orders[axis]
        scale = -DAMPING * np.nan_to_num(frequency) * (spacing / 2) ** (WIDTH - 1)
        return scale[:, None] * self.matrices[axis][WIDTH - 1]


def _matrices(x: Array) -> Array:
    """The central stencils, of shape (order, node, node)."""
    nodes, padded = np.arange(len(x)), np.zeros((WIDTH, len(x), len(x) + 2 * REACH))
    padded[:, nodes, nodes + np.arange(WIDTH)[:, None]] = central_stencils(x)
    return padded[..., REACH:-REACH].copy()

"""Periodic domains: Fourier modes in space, and Krogstad's exponential Runge-Kutta scheme in time.

The scheme's matrices have the shape (states, states, *wavenumbers).
"""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sympy

from eqdiscover.algebra.equation import additive_terms
from eqdiscover.algebra.evaluation import compiled, evaluate
from eqdiscover.algebra.symbols import symbol, symbol_names
from eqdiscover.arrays import Array, outer
from eqdiscover.solvers.interpolation import Drive, Signal, fourier_resample
from eqdiscover.solvers.system import System

TAYLOR_TERMS = 10
TAYLOR_RADIUS = 0.25

PADDING = 1.5  # products of two fields then have no aliasing


class Phi(NamedTuple):
    """exp(A) - 1, and the functions φₖ(A) = Σⱼ Aʲ / (j + k)! for k = 1, 2, 3."""

    growth: Array
    first: Array
    second: Array
    third: Array

    def doubled(self) -> "Phi":
        """The functions of 2A. Carrying exp(A) - 1 keeps the precision where A is small."""
        growth, first, second, third = self
        return Phi(
            product(growth, growth) + 2 * growth,
            product(growth, first) / 2 + first,
            (product(growth, second) + first) / 4 + second / 2,
            (product(growth, third) + first / 2 + second) / 8 + third / 4,
        )


def product(left: Array, right: Array) -> Array:
    return left * right if len(left) == 1 else np.einsum("ij...,jk...->ik...", left, right)


def apply(matrix: Array, vector: Array) -> Array:
    return matrix[0] * vector if len(matrix) == 1 else (matrix * vector).sum(axis=1)


def identity_like(matrix: Array) -> Array:
    return np.eye(len(matrix)).reshape(matrix.shape[:2] + (1,) * (matrix.ndim - 2))


def phi_functions(matrix: Array) -> Phi:
    """By Taylor series of a fraction of the matrix, then doubling. It may be defective."""
    norm = float(np.abs(matrix).sum(axis=1).max())
    halvings = math.ceil(math.log2(max(norm / TAYLOR_RADIUS, 1.0)))
    small, identity = matrix / 2.0**halvings, identity_like(matrix)
    series = [identity / math.factorial(TAYLOR_TERMS + 3)]
    for order in range(TAYLOR_TERMS + 2, 0, -1):
        series = [product(small, series[0]) + identity / math.factorial(order), *series[:2]]
    functions = Phi(product(small, series[0]), *series)
    for _ in range(halvings):
        functions = functions.doubled()
    return functions


class ExponentialStep:
    """One step of u' = L u + N(t, u), exact in L, given the functions of half the step times L."""

    def __init__(self, half: Phi, size: float) -> None:
        full, identity = half.doubled(), identity_like(half.growth)
        self.size = size
        self.half_flow, self.flow = half.growth + identity, full.growth + identity
        self.half_first, self.half_second = size / 2 * half.first, size * half.second
        self.first, self.second = size * full.first, 2 * size * full.second
        self.middle_weight = size * (2 * full.second - 4 * full.third)
        self.last_weight = size * (4 * full.third - full.second)

    def __call__(
        self, nonlinear: Callable[[float, Array], Array], time: float, state: Array, rate: Array
    ) -> Array:
        """The next state, where `rate` is N at the start."""
        middle, end = time + self.size / 2, time + self.size
        halfway = apply(self.half_flow, state) + apply(self.half_first, rate)
        second = nonlinear(middle, halfway) - rate
        third = nonlinear(middle, halfway + apply(self.half_second, second)) - rate
        euler = apply(self.flow, state) + apply(self.first, rate)
        last = nonlinear(end, euler + apply(self.second, third)) - rate
        return euler + apply(self.middle_weight, second + third) + apply(self.last_weight, last)


class PeriodicStepper:
    """States are Fourier modes on a grid finer than the caller's, and zero beyond its modes.

    The linear part, which is integrated exactly, is the Jacobian averaged over the start. So an
    offset in `u*u_x`, or a diffusivity that varies mildly, does not shorten the step.
    """

    def __init__(
        self, system: System, space: Mapping[str, Array], start: Array, drive: Drive, time: float
    ) -> None:
        self.system, self.coarse = system, start.shape[1:]
        self.shape = tuple(fast_size(PADDING * size) for size in self.coarse)
        self.axes = tuple(range(-len(space), 0))
        periods = [len(x) * (x[-1] - x[0]) / (len(x) - 1) for x in space.values()]
        nodes = [
            x[0] + period * np.arange(size) / size
            for x, period, size in zip(space.values(), periods, self.shape, strict=True)
        ]
        self.places = dict(zip(space, np.ix_(*nodes), strict=True))
        modes = [np.fft.fftfreq(size, 1 / size).round() for size in self.shape]
        modes[-1] = np.arange(self.shape[-1] // 2 + 1.0)
        self.kept = outer([2 * abs(m) < n for m, n in zip(modes, self.coarse, strict=True)])
        waves = [2j * np.pi * m / period for m, period in zip(modes, periods, strict=True)]
        self.factors = {
            name: self.kept * outer([k**n for k, n in zip(waves, entry.orders, strict=True)])
            for name, entry in system.inputs.items()
        }
        self.rows = {name: row for row, name in enumerate(system.states + system.given)}
        self.given = [Signal(drive.times, self._modes(drive.fields[n])) for n in system.given]
        self.start = self._modes(start)
        self.linear, remainders = self._split(time)
        self.names = [name for name in symbol_names(remainders) if name in system.inputs]
        self.remainders = [compiled(remainder) for remainder in remainders]
        self.schemes = lru_cache(maxsize=4)(self._schemes)

    def step(self, time: float, state: Array, size: float) -> tuple[Array, Array]:
        """Two half steps, checked against a whole one."""
        whole, half = self.schemes(float(f"{size:.11e}"))
        rate = self._nonlinear(time, state)
        rough = whole(self._nonlinear, time, state, rate)
        middle, state = time + size / 2, half(self._nonlinear, time, state, rate)
        fine = half(self._nonlinear, middle, state, self._nonlinear(middle, state))
        return fine, (fine - rough) / 8

    def norms(self, state: Array, mean_weight: float) -> Array:
        flat = state.reshape(len(state), -1)
        waves = flat[:, 1:].view(float)
        return np.sqrt(2 * (waves * waves).sum(axis=1) + (mean_weight * flat[:, 0].real) ** 2)

    def values(self, time: float, state: Array) -> Array:
        return fourier_resample(self._inverse(state), self.coarse)

    def _modes(self, values: Array) -> Array:
        return self._forward(fourier_resample(values, self.shape))

    def _forward(self, values: Array) -> Array:
        if len(self.axes) == 1:  # the general transform's overhead doubles the cost in 1-D
            return np.fft.rfft(values, norm="forward") * self.kept
        return np.fft.rfftn(values, axes=self.axes, norm="forward") * self.kept

    def _inverse(self, modes: Array) -> Array:
        if len(self.axes) == 1:
            return np.fft.irfft(modes, self.shape[0], norm="forward")
        return np.fft.irfftn(modes, self.shape, axes=self.axes, norm="forward")

    def _symbols(self, names: list[str], time: float, state: Array) -> dict[str, Any]:
        sources = [*state, *(signal(time) for signal in self.given)]
        modes = np.empty((len(names), *state.shape[1:]), dtype=complex)
        for name, row in zip(names, modes, strict=True):
            source = sources[self.rows[self.system.inputs[name].source]]
            np.multiply(self.factors[name], source, out=row)
        return dict(zip(names, self._inverse(modes), strict=True), t=time, **self.places)

    def _nonlinear(self, time: float, state: Array) -> Array:
        values = self._symbols(self.names, time, state)
        rates = np.empty((len(state), *self.shape))
        for row, remainder in enumerate(self.remainders):
            rates[row] = remainder(values)
        return self._forward(rates)

    def _split(self, time: float) -> tuple[Array, list[sympy.Expr]]:
        """The linear part's matrix for each mode, and what is left of each rate."""
        values = self._symbols(list(self.system.inputs), time, self.start)
        linear = np.zeros((len(self.start), *self.start.shape), dtype=complex)
        remainders = [additive_terms(rate) for rate in self.system.rates]
        for row, name, partial in self.system.partials:
            mean = float(evaluate(partial, values).mean())
            if abs(mean) < 1e100:
                linear[row, self.rows[self.system.inputs[name].source]] += mean * self.factors[name]
                remainders[row][symbol(name)] = remainders[row].get(symbol(name), 0.0) - mean
        sums = [sympy.Add(*(c * term for term, c in terms.items() if c)) for terms in remainders]
        return linear, sums

    def _schemes(self, size: float) -> tuple[ExponentialStep, ExponentialStep]:
        quarter = phi_functions(size / 4 * self.linear)
        return ExponentialStep(quarter.doubled(), size), ExponentialStep(quarter, size / 2)


def fast_size(least: float) -> int:
    """The smallest even size of at least `least` whose factors are 2 and at most 15."""
    sizes = (odd * 2**power for odd in (1, 3, 5, 9, 15) for power in range(1, 40))
    return min(size for size in sizes if size >= least)

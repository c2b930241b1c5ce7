"""Weights of Krogstad's exponential Runge-Kutta scheme, for a small matrix per wavenumber.

Matrices have the shape (states, states, *wavenumbers).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eqdiscover.arrays import Array

TAYLOR_TERMS = 10
TAYLOR_RADIUS = 0.25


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

"""Nonlinear least squares with bounds, by the method of Levenberg (1944) and Marquardt (1963)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np

from eqdiscover.arrays import Array

LEAST_DAMPING, FIRST_DAMPING, MOST_DAMPING = 1e-16, 1e-6, 1e4


class Linearisation(Protocol):
    """A problem at one point. `cost` is a sum of squares, or a deviance that varies like one."""

    @property
    def cost(self) -> float: ...

    def step(self, damping: float, free: Array) -> tuple[Array, float]:
        """The damped Gauss-Newton step in the `free` unknowns, and the fall in cost it promises."""
        ...


Linear = TypeVar("Linear", bound=Linearisation)


@dataclass(frozen=True)
class Dense:
    """A linearisation whose step d minimises |jacobian @ d - residual|²."""

    cost: float
    jacobian: Array
    residual: Array

    def step(self, damping: float, free: Array) -> tuple[Array, float]:
        scaled, norms = unit_columns(self.jacobian * free)
        left, singular, right = np.linalg.svd(scaled, full_matrices=False)
        projected = left.T @ self.residual
        kept = singular**2 / (singular**2 + damping)
        step = right.T @ (projected * singular / (singular**2 + damping))
        return step * free / norms, float(projected**2 @ (kept * (2 - kept)))


def minimise(
    linearise: Callable[[Array], Linear | None],
    start: Array,
    bounds: tuple[Array, Array],
    tolerance: Callable[[Linear], float],
    steps: int = 40,
) -> tuple[Array, Linear] | None:
    """The best point, reached once a step promises less than `tolerance`.

    `linearise` gives None where the problem is undefined. An unknown that a step would push through
    its bound is held there. The damping is relative to each column's own norm, and so has no units.
    """
    point, damping = start, FIRST_DAMPING
    if (best := linearise(point)) is None:
        return None
    for _ in range(steps):
        step, promise = best.step(damping, np.ones(len(point), dtype=bool))
        held = ((point <= bounds[0]) & (step < 0)) | ((point >= bounds[1]) & (step > 0))
        if held.any():
            step, promise = best.step(damping, ~held)
        if not promise > tolerance(best):
            if damping > FIRST_DAMPING or damping <= LEAST_DAMPING:
                break
            # Damping hides the gain along narrow valleys, so look once without it.
            step, promise = best.step(LEAST_DAMPING, ~held)
            if not promise > tolerance(best):
                break
        moved = np.clip(point + step, *bounds)
        trial = linearise(moved)
        if trial is not None and trial.cost < best.cost:
            point, best, damping = moved, trial, max(damping / 30, LEAST_DAMPING)
        elif (damping := max(damping, FIRST_DAMPING**2) * 100) > MOST_DAMPING:
            break
    return point, best


def unit_columns(matrix: Array) -> tuple[Array, Array]:
    """The matrix with columns of unit norm, and their norms.

    A column whose norm overflows becomes zeros, and a column of zeros has the norm 1.
    """
    norms = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    norms = np.where(norms > 0, norms, 1.0)
    return matrix / norms, np.where(np.isfinite(norms), norms, 1.0)


def inverse_root(jacobian: Array) -> Array:
    """R with R @ R.T the inverse of the normal matrix. Dependent columns get a huge variance."""
    scaled, norms = unit_columns(jacobian)
    padded = np.pad(scaled, ((0, max(len(norms) - len(scaled), 0)), (0, 0)))
    _, singular, right = np.linalg.svd(padded, full_matrices=False)
    return right.T / np.maximum(singular, 1e-14) / norms[:, None]

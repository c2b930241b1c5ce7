"""A model's regression on the derivatives of its right sides with respect to its parameters."""

from collections.abc import Callable, Iterable

import numpy as np
import sympy

from eqdiscover.arrays import Array
from eqdiscover.fit.regression.design import Design
from eqdiscover.model.model import Model, Sum
from eqdiscover.numerics.least_squares import Dense, inverse_root, minimise

STEPS = 12

Designer = Callable[[int, Iterable[sympy.Expr]], Design]


class Linearised:
    """`cost` is the sum of squared residuals less the noise's expected part, in chi-squared.

    Each equation counts by the inverse of its entry in `variances`, by default its own residual's.
    """

    def __init__(self, design: Designer, model: Model, variances: Array | None = None) -> None:
        self.model, self.designs, self.solutions = model, [], []
        self._slopes, self._residuals, jacobian = [], [], model.jacobian()
        for index in range(len(model.targets)):
            summands, *slopes = (_of(index, parts) for parts in (model.summands, *jacobian))
            own = design(index, (term for parts in (summands, *slopes) for term, _ in parts))
            self.designs.append(own)
            self.solutions.append(own.solve((), summands))
            self._slopes.append(
                np.reshape([own.weights(s) for s in slopes], (-1, len(own.factor))).T
            )
            self._residuals.append(own.residual_weights(summands))
            self.defined = all(own.factor[:, own.places[term]].any() for term, _ in summands)
            if not self.defined:
                return
        self.variances = np.array([s.variance for s in self.solutions])
        self._scales = (self.variances if variances is None else variances) ** -0.5
        known = [design.noise_known for design in self.designs]
        squares = [s.residual - k * s.noise for s, k in zip(self.solutions, known, strict=True)]
        self.cost = float(squares @ self._scales**2)

    def step(self, damping: float, free: Array) -> tuple[Array, float]:
        residual = self._stacked(self._residuals, self._scales)
        return Dense(0.0, self._stacked(self._slopes, self._scales), residual).step(damping, free)

    @np.errstate(all="ignore")
    def covariance(self, *, systematic: bool) -> Array:
        """Noise averages out over rows, and taking its bias out adds its share of each column.

        A systematic error need not average out, so it counts as if half of it lay along each term.
        """
        biases = np.array([(s.error + s.excess) / 2 * systematic for s in self.solutions])
        scales = (self.variances + biases + 1e-28) ** -0.5
        root = inverse_root(self._stacked(self._slopes, scales))
        inverse = root @ root.T
        noise, total = np.zeros((2, len(inverse)))
        for design, slopes, scale, variance in zip(
            self.designs, self._slopes, scales, self.variances, strict=True
        ):
            weights = scale * slopes @ inverse
            noise += variance * scale**2 * np.einsum("ji,jk,ki->i", weights, design.noise, weights)
            total += np.square(design.factor @ weights).sum(axis=0)
        widening = np.sqrt(1 + np.clip(noise / np.maximum(total, 1e-300), 0, 1))
        return inverse * np.outer(widening, widening)

    def _stacked(self, weights: list[Array], scales: Array) -> Array:
        parts = zip(self.designs, weights, scales, strict=True)
        return np.concatenate([scale * design.matrix @ own for design, own, scale in parts])


def converged(design: Designer, model: Model) -> Linearised | None:
    """The linearisation at the best values near the model's; None if a term is undefined."""
    if not (first := Linearised(design, model)).defined:
        return None
    if not model.parameters:
        return first
    if model.linear:
        step, _ = first.step(1e-28, np.ones(len(model.values), dtype=bool))
        return Linearised(design, model.at(model.values + step))

    def linearise(values: Array) -> Linearised | None:
        if values is model.values:
            return first
        moved = Linearised(design, model.at(values), first.variances)
        return moved if moved.defined else None

    def tolerance(best: Linearised) -> float:
        return (
            0.01 * float((best.variances / first.variances).min()) + 1e-22 / first.variances.min()
        )

    found = minimise(linearise, model.values, model.bounds, tolerance, STEPS)
    return found and found[1]


def _of(equation: int, parts: Sum) -> tuple[tuple[sympy.Expr, float], ...]:
    return tuple((c.expression, factor) for factor, c in parts if c.equation == equation)

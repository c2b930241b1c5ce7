"""Penalised B-splines whose smoothness is chosen by the evidence.

A function is a free constant plus B-splines with even knots (Eilers and Marx, 1996). Their
coefficients have a Gaussian prior, whose correlation length and size maximise the marginal
likelihood (MacKay, Bayesian Interpolation, 1992).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special
from scipy.linalg import block_diag

from eqdiscover.arrays import Array
from eqdiscover.numerics.bsplines import splines

DEGREE = 3
SHORTEST_LENGTH = 1.2  # in cells: splines cannot follow a shorter correlation
LENGTH_RATIO = 1.7
NEGLIGIBLE = 1e-12  # of the largest eigenvalue
SCREENING_LENGTH, SCREENING_RANK = 0.08, 14
SIZES = np.geomspace(1e-2, 1e13, 76)  # the prior's variance over that of the best known direction


class Splines:
    """B-splines over the `span` of one argument, with priors for their coefficients."""

    def __init__(self, span: tuple[float, float], cells: int) -> None:
        self.span, self.cells, self.size = span, cells, cells + DEGREE
        self.width = (span[1] - span[0]) / cells
        self._knots = span[0] + self.width * np.arange(-DEGREE, cells + DEGREE + 1)

    def __call__(self, points: Array, order: int = 0) -> Array:
        return splines(self._knots, DEGREE, points, order).toarray()

    def coarse(self, points: Array) -> Array:
        return self(points) @ self.coarsening

    @cached_property
    def coarsening(self) -> Array:
        """The coefficients of a constant and a few smooth shapes, which suffice to rank terms."""
        shapes = self._smooth(SCREENING_LENGTH * self.cells)[:, -SCREENING_RANK:]
        return np.column_stack([np.ones(self.size), shapes])

    @cached_property
    def priors(self) -> list[Array]:
        """Roots of covariances: Gaussian correlations, a random walk for edges, and its sum."""
        count = 1 + int(np.log(self.cells / SHORTEST_LENGTH) / np.log(LENGTH_RATIO))
        walk = np.tri(self.size, self.size - 1, -1)
        smooth = map(self._smooth, self.cells / LENGTH_RATIO ** np.arange(count))
        walk = (walk - walk.mean(axis=0)) / np.sqrt(self.size)
        slopes = np.column_stack([np.ones(self.size), walk]).cumsum(axis=0) / self.size
        return [*smooth, walk, slopes - slopes.mean(axis=0)]

    def _smooth(self, length: float) -> Array:
        lags = np.subtract.outer(np.arange(self.size), np.arange(self.size))
        variances, shapes = np.linalg.eigh(np.exp(-((lags / length) ** 2) / 2))
        kept = variances > NEGLIGIBLE * variances[-1]
        return shapes[:, kept] * np.sqrt(variances[kept])


@dataclass(frozen=True)
class Prior:
    """Coefficients are `free @ a + root @ b`, for any a and a standard normal b."""

    free: Array
    root: Array

    @classmethod
    def flat(cls, free: Array) -> "Prior":
        return cls(free, np.zeros((len(free), 0)))


@dataclass(frozen=True)
class Likelihood:
    """-2 log likelihood is `c @ information @ c - 2 * score @ c`, up to a constant."""

    information: Array
    score: Array

    def deviance(self, coefficients: Array) -> float:
        return float(coefficients @ (self.information @ coefficients - 2 * self.score))

    def of(self, basis: Array) -> "Likelihood":
        return Likelihood(basis.T @ self.information @ basis, basis.T @ self.score)

    def marginal(self, own: slice, priors: Sequence[Prior]) -> "Likelihood":
        """For the coefficients in `own`, with all that `priors` allow integrated out."""
        posterior = Posterior(self, priors)
        cross = self.information[own] @ posterior.basis
        return Likelihood(
            self.information[own, own] - cross @ posterior.solve(cross.T),
            self.score[own] - cross @ posterior.mean,
        )

    def best_size(self) -> tuple[float, float]:
        """For independent priors of one size: the best gain in evidence, and that size."""
        values, vectors = np.linalg.eigh(self.information)
        if not values[-1] > 0:
            return 0.0, 0.0
        seen = values > NEGLIGIBLE * values[-1]
        variances, scores = SIZES / values[-1], self.score @ vectors[:, seen]
        ratios = np.outer(variances, values[seen])
        gains = (variances[:, None] * scores**2 / (1 + ratios) - np.log1p(ratios)).sum(axis=1)
        return float(gains.max()), float(np.sqrt(variances[gains.argmax()]))


class Posterior:
    """Of the unknowns of some priors, whose blocks of coefficients follow one another.

    The coefficients are `basis @ mean`.
    """

    def __init__(self, likelihood: Likelihood, priors: Sequence[Prior]) -> None:
        blocks = [np.hstack([prior.free, prior.root]) for prior in priors]
        self.basis = block_diag(*blocks) if blocks else np.zeros((0, 0))
        kinds = [[False] * p.free.shape[1] + [True] * p.root.shape[1] for p in priors]
        self.penalised = np.array([kind for own in kinds for kind in own], dtype=bool)
        self.starts = np.cumsum([0, *map(len, kinds)])
        own = likelihood.of(self.basis)
        precision = own.information + np.diag(self.penalised)
        self._scales = np.sqrt(np.where(precision.diagonal() > 0, precision.diagonal(), 1.0))
        # A trace of ridge keeps dependent terms finite.
        self._precision = precision / np.outer(self._scales, self._scales)
        self._precision += 1e-14 * np.eye(len(precision))
        self.mean = self.solve(own.score[:, None])[:, 0]

    def solve(self, right: Array) -> Array:
        scales = self._scales[:, None]
        return np.linalg.solve(self._precision, right / scales) / scales

    @cached_property
    def covariance(self) -> Array:
        return self.solve(np.eye(len(self.mean)))

    @property
    def freedoms(self) -> Array:
        """Each unknown's part of the effective number of parameters."""
        return 1 - self.penalised * self.covariance.diagonal()

    @property
    def complexity(self) -> float:
        """What the functions' freedom adds to -2 log evidence: the penalty and Occam's factor."""
        free = self._precision[np.ix_(~self.penalised, ~self.penalised)]
        volume = np.linalg.slogdet(self._precision)[1] - np.linalg.slogdet(free)[1]
        volume += 2 * np.log(self._scales[self.penalised]).sum()
        return float(volume + np.square(self.mean[self.penalised]).sum())


def choose_priors(
    likelihood: Likelihood, priors: list[Prior], options: Mapping[int, Sequence[Array]]
) -> dict[int, float]:
    """Give each block in `options` its best root, one after another, in place.

    Returns the evidence that each of them gains over a constant.
    """
    starts, gains = np.cumsum([0, *(len(prior.free) for prior in priors)]), {}
    order = list(options)
    for index in order + order[:-1]:
        priors[index] = Prior.flat(priors[index].free)
        own = likelihood.marginal(slice(starts[index], starts[index + 1]), priors)
        tried = [(*own.of(root).best_size(), root) for root in options[index]]
        gains[index], size, root = max(tried, key=lambda row: row[0])
        priors[index] = Prior(priors[index].free, size * root)
    return gains


def averaged(likelihood: Likelihood, free: Array, roots: Sequence[Array]) -> tuple[Array, Array]:
    """The mean and covariance of one function's coefficients, over priors as likely as they are.

    The best prior alone would give a band that takes the smoothness as known.
    """
    varying = likelihood.marginal(slice(None), [Prior.flat(free)])
    gains, sizes = np.transpose([varying.of(root).best_size() for root in roots])
    weights = special.softmax(gains / 2)
    fits = [Posterior(likelihood, [Prior(free, s * r)]) for s, r in zip(sizes, roots, strict=True)]
    means = np.array([fit.basis @ fit.mean for fit in fits])
    within = np.array([fit.basis @ fit.covariance @ fit.basis.T for fit in fits])
    gaps = means - weights @ means
    return weights @ means, np.tensordot(weights, within, 1) + (weights * gaps.T) @ gaps

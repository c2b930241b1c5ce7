"""The fit of a set of constant and varying terms, and forecasts of what other terms would add."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import sympy
from scipy import linalg

from eqdiscover import policy
from eqdiscover.algebra.evaluation import tabulated
from eqdiscover.algebra.symbols import symbol
from eqdiscover.arrays import Array
from eqdiscover.features.weak.modulated import Varying
from eqdiscover.fit.regression.design import PRIOR_ROWS, beyond_noise
from eqdiscover.fit.varying.design import SCREENING_DRAWS, Block, Blocks, Term
from eqdiscover.fit.varying.smoothing import Likelihood, Posterior, Prior, choose_priors

RIDGE = 1e-12
LEAST_RESIDUAL = (policy.RESOLUTION / policy.DECISIVE_RATIO) ** 2  # of the target's squares


class Solution:
    """`target` as a sum of `terms`. Sums of squares are in the units of the weighted rows.

    Noise in a term would shrink its function wherever the term is weak. For columns X whose noise
    adds N to G = XᵀX, the moments (G - N) v vanish on average at the true v (Fuller, 1987), and
    their covariance is at most G + N times a row's variance. That gives the `likelihood`.
    """

    def __init__(self, blocks: Blocks, terms: Sequence[Term], target: Term) -> None:
        self.blocks, self.terms, self.target = blocks, tuple(terms), target
        self._gram, noise = blocks.products([*terms, target])
        ends = np.cumsum([0, *(blocks[term].values.shape[1] for term in terms)])
        self.slices = [slice(*pair) for pair in zip(ends[:-1], ends[1:], strict=True)]
        self.likelihood = self._likelihood(noise)
        self.priors = [self._first_prior(index) for index in range(len(terms))]
        options = {
            index: blocks.averages.splines(term.argument).priors
            for index, term in enumerate(terms)
            if isinstance(term, Varying)
        }
        self.variation = choose_priors(self.likelihood, self.priors, options)
        self.posterior = Posterior(self.likelihood, self.priors)
        self.coefficients = self.posterior.basis @ self.posterior.mean
        self.complexity = self.posterior.complexity
        parts = [self.fitted(index) for index in range(len(terms))]
        self.left = Block(*(y - sum(x) for y, *x in zip(blocks[target], *parts, strict=True)))
        self.residual, self.error, self.noise = (float(np.square(a).sum()) for a in self.left)
        freedom = max(blocks.count - self.posterior.freedoms.sum(), 1)
        self.excess = beyond_noise(self.residual, self.noise, freedom)
        self.variance = self._variance(self.residual, self.noise, freedom)

    @property
    def unresolved(self) -> float:
        """In chi-squared, what numerical error may make, and no less than the data's resolution."""
        floor = policy.RESOLUTION**2 * self.blocks.total / policy.ERROR_MARGIN
        return (self.error + floor) / self.variance

    def fitted(self, index: int) -> Block:
        """One term with its coefficient or function, as a single column."""
        weights = self.coefficients[self.slices[index], None]
        return Block(*(layer @ weights for layer in self.blocks[self.terms[index]]))

    def table(self, index: int) -> sympy.Expr:
        """A fitted function that carries its values, held constant in the outermost cells."""
        argument = self.terms[index].argument
        splines = self.blocks.averages.splines(argument)
        at = np.linspace(*splines.span, splines.cells + 1)[1:-1]
        values = splines(at) @ self.coefficients[self.slices[index]]
        return tabulated("f", at, values)(symbol(argument))

    def gain(self, other: "Solution") -> float:
        """In -2 log evidence, with the noise's expected part taken out of both residuals.

        No more is taken out than either fit has left, and a change in the fit counts only by the
        share of it that is not noise. If this fit has the larger variance, the other's freedom is
        charged as it would be at that: amplifying the noise earns nothing.
        """
        level = min([1.0, *(fit.residual / fit.noise for fit in (self, other) if fit.noise)])
        squares = other.residual - self.residual - level * (other.noise - self.noise)
        change = float(np.square(other.left.values - self.left.values).sum())
        noise = level * float(np.square(other.left.noise - self.left.noise).sum())
        signal = max(1 - noise / change, 0.0) if change else 0.0
        freedom = other.posterior.freedoms[other.posterior.penalised].sum()
        coarser = freedom * max(math.log(self.variance / other.variance), 0.0)
        saved = max(other.complexity - coarser, 0.0) - self.complexity
        return signal * squares / self.variance + float(saved)

    def forecasts(self, terms: tuple[Term, ...], places: Iterable[int]) -> list[float]:
        """The evidence that each of the terms at these places would add to those present."""
        count, basis, variance = self.blocks.count, self.posterior.basis, self.variance
        empty = Block(*(layer[:, :0] for layer in self.left))
        own = Block(*map(np.hstack, zip(empty, *(self.blocks[t] for t in self.terms), strict=True)))
        plain = Likelihood(self._gram[:-1, :-1] / variance, np.zeros(len(basis)))
        covariance, spanned = Posterior(plain, self.priors).covariance, own.values @ basis
        draws = len(self.left.noise) // count
        used = min(draws, SCREENING_DRAWS)
        left, shaken = self.left.values[:, 0], self.left.noise[: used * count, 0]
        shaken = shaken * math.sqrt(draws) / max(used, 1)
        # With these few draws the present terms have a score too, which is none of a new term's.
        score = left @ own.values - math.sqrt(draws) * shaken @ own.noise[: used * count]
        step = covariance @ (
            score @ basis / variance - self.posterior.penalised * self.posterior.mean
        )
        left = left - spanned @ step
        gains, columns = [], self.blocks.coarse(terms)
        for layers in (columns[place] for place in places):
            values, noise = layers[0], layers[1:].reshape(-1, layers.shape[2])
            gram, cross = values.T @ values / variance, spanned.T @ values / variance
            information = gram - cross.T @ covariance @ cross + np.diag(1e-9 * gram.diagonal())
            score = (left @ values - shaken @ noise) / variance
            gains.append(_forecast(Likelihood(information, score)))
        return gains

    @cached_property
    def needs(self) -> Array:
        """For each term, the square of its first free unknown over that one's variance."""
        firsts = self.posterior.starts[:-1]
        firsts = np.minimum(firsts, len(self.posterior.mean) - 1)
        return self.posterior.mean[firsts] ** 2 / self.posterior.covariance.diagonal()[firsts]

    def _likelihood(self, noise: Array) -> Likelihood:
        gram, size = self._gram, len(noise) - 1
        sizes = np.zeros(size)
        for own in self.slices:
            sizes[own] = (gram + noise).diagonal()[own].max() or 1.0
        root = np.linalg.cholesky((gram + noise)[:-1, :-1] + np.diag(RIDGE * sizes))
        moments = linalg.solve_triangular(root, (gram - noise)[:-1], lower=True, check_finite=False)
        # Unpenalised least squares gives the variance of a row before any smoothness is known.
        plain = np.linalg.solve(gram[:-1, :-1] + np.diag(RIDGE * sizes), gram[:-1, -1])
        vector = np.append(plain, -1)
        freedom = max(self.blocks.count - size, 0)
        variance = self._variance(vector @ gram @ vector, self.blocks.noise, freedom)
        products = moments.T @ moments / variance
        return Likelihood(products[:-1, :-1], products[:-1, -1])

    def _variance(self, residual: float, noise: float, freedom: float) -> float:
        variance = (residual + PRIOR_ROWS * noise / self.blocks.count) / (freedom + PRIOR_ROWS)
        return max(variance, LEAST_RESIDUAL * self.blocks.total / self.blocks.count)

    def _first_prior(self, index: int) -> Prior:
        """Two functions on the same carrier share one constant, which goes to the first."""
        term, own = self.terms[index], self.slices[index]
        if not isinstance(term, Varying):
            return Prior.flat(np.ones((1, 1)))
        earlier = [t.carrier if isinstance(t, Varying) else t for t in self.terms[:index]]
        free = np.ones((own.stop - own.start, int(term.carrier not in earlier)))
        root = self.blocks.averages.splines(term.argument).coarsening[:, 1:]
        column = np.trace(root.T @ self._gram[own, own] @ root) or 1.0
        return Prior(free, root * math.sqrt(self._gram[-1, -1] / column))


def _forecast(likelihood: Likelihood) -> float:
    """The first column has a free coefficient, and the others a prior of the best size."""
    information, score = likelihood.information, likelihood.score
    if not information[0, 0] > 0:
        return 0.0
    gain, share = score[0] ** 2 / information[0, 0], information[1:, 0] / information[0, 0]
    if len(score) == 1:
        return float(gain)
    rest = information[1:, 1:] - np.outer(share, information[0, 1:])
    return float(gain + Likelihood(rest, score[1:] - share * score[0]).best_size()[0])

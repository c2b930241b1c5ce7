"""Bayesian linear regression with sequential thresholding (Bonneville and Earls, 2021)."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation, text
from eqdiscover.arrays import Array
from eqdiscover.errors import require_amount
from eqdiscover.features.base import Features
from eqdiscover.features.posterior import posterior_fit
from eqdiscover.features.regression import Regression
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import Question

FIRST_SHARE = 1e-4  # of the target's norm: where the threshold starts unless it is pinned
EVIDENCE_ROUNDS = 200


class Posterior(NamedTuple):
    """The coefficients' Gaussian posterior, and the two precisions that maximise the evidence."""

    mean: Array
    covariance: Array
    noise_precision: float
    prior_precision: float


def bayesian_ridge(factor: Array, count: int) -> Posterior:
    """Regress the last column on the others, by MacKay's fixed-point iteration.

    `factor` stands for `count` rows: any matrix with their Gram matrix. Its columns should have
    about unit norm, since they share one prior.
    """
    left, singular, right = np.linalg.svd(factor[:, :-1], full_matrices=False)
    along = left.T @ factor[:, -1]
    beyond = np.square(factor[:, -1] - left @ along).sum()
    noise, prior = float(count), 1.0
    for _ in range(EVIDENCE_ROUNDS):
        variances = 1 / (noise * singular**2 + prior)
        rotated = noise * variances * singular * along
        determined = noise * variances @ singular**2
        misfit = beyond + np.square(along - singular * rotated).sum()
        before = noise / prior
        # The small numbers keep an exact fit, and one that explains nothing, finite.
        noise = max(count - determined, 1e-6) / (misfit + 1e-24)
        prior = (determined + 1e-12) / (rotated @ rotated + 1e-12)
        if abs(noise / prior - before) <= 1e-8 * before:
            break
    return Posterior(right.T @ rotated, right.T * variances @ right, float(noise), float(prior))


@dataclass(frozen=True)
class Round:
    """One fit: in the user's units, and for columns and a target of unit norm."""

    equation: Equation
    posterior: Posterior

    @classmethod
    def of(cls, regression: Regression) -> "Round":
        norms = regression.norms
        posterior = bayesian_ridge(regression.factor / norms, regression.count)
        units, variances = norms[-1] / norms[:-1], posterior.covariance.diagonal()
        means, stds = (tuple((v * units).tolist()) for v in (posterior.mean, np.sqrt(variances)))
        equation = Equation(regression.target, regression.terms, means, stds)
        return cls(equation, posterior)


@dataclass(frozen=True)
class Thresholding:
    """The fits from the whole library down, and the threshold that the first one met.

    A round's `stds` take its rows as independent, which those of a smoothed field are not. Those of
    `whole`, the first round again, and of the judge's `answer` include the features' own error.
    """

    kind: ClassVar[str] = "blr"
    rounds: tuple[Round, ...]
    threshold: float | None
    whole: Equation
    answer: Equation

    def summary(self) -> dict[str, Any]:
        rounds = [
            {
                "terms": [text(term) for term in fit.equation.terms],
                "coefficients": list(fit.equation.coefficients),
                "independent_stds": list(fit.equation.stds),
                "noise_precision": fit.posterior.noise_precision,
                "prior_precision": fit.posterior.prior_precision,
            }
            for fit in self.rounds
        ]
        return {"threshold": self.threshold, "rounds": rounds}


@dataclass(frozen=True, kw_only=True)
class Blr:
    """Fit, drop the terms under a threshold, double it, and fit again.

    `threshold` pins the paper's rule: it applies to the coefficients in the user's units, the
    first fit that drops nothing is the answer, and its posterior mean is reported. Otherwise the
    threshold applies to each term's share of the target, and every fit on the way is a candidate.
    """

    name: ClassVar[str] = "blr"
    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.threshold is not None:
            require_amount("method.threshold", self.threshold)

    def propose(self, features: Features, question: Question, rng: np.random.Generator) -> Proposal:
        regression = features.regression(question.target, question.terms)
        first = Round.of(regression)
        if self.threshold is None:
            rounds = [first] if question.known_form else _descending(regression, first)
            proposal = Proposal(tuple(fit.equation.terms for fit in rounds), question.terms)
        else:
            rounds, last = _pinned(features, question, first, self.threshold)
            proposal = Proposal((last.terms,), coefficients=last.coefficients)
        whole = _with_shared_error(features, regression, first)
        return replace(
            proposal, conclude=partial(Thresholding, tuple(rounds), self.threshold, whole)
        )


def _pinned(
    features: Features, question: Question, first: Round, threshold: float
) -> tuple[list[Round], Equation]:
    """The rounds of the paper's rule, and what is left after them."""
    rounds, equation = [first], first.equation
    while not question.known_form:
        survivors = _survivors(equation, threshold, question.max_terms)
        if survivors.terms == equation.terms:
            break
        equation, threshold = survivors, 2 * threshold
        if equation.terms:
            # As in the authors' code, the rows are weighted afresh for the terms that remain.
            rounds.append(Round.of(features.regression(equation.lhs, equation.terms, equation)))
            equation = rounds[-1].equation
    return rounds, equation


def _survivors(equation: Equation, threshold: float, most: int | None) -> Equation:
    """The terms that reach the threshold. While too many do, the smallest of them goes too."""
    kept: dict[sympy.Expr, float] = {
        term: value for term, value in equation.by_term().items() if abs(value) >= threshold
    }
    if len(kept) == len(equation.terms) > (most or len(kept)):
        del kept[min(kept, key=lambda term: abs(kept[term]))]
    return Equation(equation.lhs, tuple(kept), tuple(kept.values()))


def _descending(regression: Regression, first: Round) -> list[Round]:
    """Double the threshold until one term is left."""
    rounds, threshold = [first], FIRST_SHARE
    while len(regression.terms) > 1:
        sizes = np.abs(rounds[-1].posterior.mean)
        kept = np.flatnonzero(sizes >= min(threshold, sizes.max()))
        if threshold > sizes.max():
            kept = kept[:1]
        if len(kept) < len(sizes):
            regression = regression.subset(kept.tolist())
            rounds.append(Round.of(regression))
        threshold *= 2
    return rounds


def _with_shared_error(features: Features, regression: Regression, fit: Round) -> Equation:
    """The fit with the features' own `stds`, or else as if half their error lay along each term."""
    if drawn := posterior_fit(features, fit.equation):
        return replace(fit.equation, stds=tuple(np.sqrt(np.diag(drawn[1])).tolist()))
    vector = np.append(fit.posterior.mean, -1) / regression.norms
    shared = max(vector @ regression.error @ vector, 0.0) / 2
    widening = math.sqrt(1 + fit.posterior.noise_precision * shared)
    return replace(fit.equation, stds=tuple(widening * std for std in fit.equation.stds))

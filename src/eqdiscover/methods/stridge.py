"""Sequential threshold ridge regression, with the tolerance search of Rudy et al. (2017)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import sympy

from eqdiscover.arrays import Array
from eqdiscover.errors import require_amount, require_whole
from eqdiscover.features.base import Features
from eqdiscover.features.regression import FOLDS, Regression
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import Question

Support = tuple[int, ...]

LAMBDA_RANGE = (1e-10, 1.0)
TOLERANCE_STEPS = 25
FIRST_TOLERANCE = 0.01
TERM_PENALTY = 0.002


@dataclass(frozen=True)
class LambdaSweep:
    """The best model at each λ: `coefficients` has a row per λ and a column per term.

    `shares` are the same coefficients for columns and a target of unit norm.
    """

    kind: ClassVar[str] = "lambda_sweep"
    target: sympy.Expr
    terms: tuple[sympy.Expr, ...]
    lambdas: Array
    coefficients: Array
    shares: Array
    chosen: int

    def summary(self) -> dict[str, Any]:
        return {
            "lambdas": self.lambdas.tolist(),
            "sizes": np.count_nonzero(self.coefficients, axis=1).tolist(),
            "chosen_lambda": float(self.lambdas[self.chosen]),
        }


@dataclass(frozen=True, kw_only=True)
class Stridge:
    """`lam` and `tol` apply to columns and a target of unit norm; None sweeps or searches them.

    With `polish`, the judge may add, drop and swap terms. A pinned `tol` turns that off.
    """

    name: ClassVar[str] = "stridge"
    lam: float | None = None
    tol: float | None = None
    sweep: int = 11
    polish: bool = True

    def __post_init__(self) -> None:
        require_whole("method.sweep", self.sweep, 1, 1000)
        for key in ("lam", "tol"):
            if (value := getattr(self, key)) is not None:
                require_amount(f"method.{key}", value)

    def propose(self, features: Features, question: Question, rng: np.random.Generator) -> Proposal:
        regression = features.regression(question.target, question.terms)
        system = _System(regression)
        lambdas = np.geomspace(*LAMBDA_RANGE, self.sweep) if self.lam is None else [self.lam]
        best = [
            system.search_tolerance(lam) if self.tol is None else system.threshold(lam, self.tol)
            for lam in lambdas
        ]
        shares = np.array([system.least_squares(support) for support in best])
        winner = min(best, key=system.score)
        winners = [index for index, support in enumerate(best) if support == winner]
        sweep = LambdaSweep(
            question.target,
            question.terms,
            np.array(lambdas, dtype=float),
            shares * regression.norms[-1] / regression.norms[:-1],
            shares,
            winners[len(winners) // 2],
        )
        supports = system.visited if self.tol is None else dict.fromkeys(best)
        candidates = tuple(tuple(question.terms[i] for i in support) for support in supports)
        pool = question.terms if self.polish and self.tol is None else ()
        return Proposal(candidates, pool, details=(sweep,))


class _System:
    """Training and test factors in scaled units. The search revisits supports, so all is cached."""

    def __init__(self, regression: Regression) -> None:
        train, test = (factor / regression.norms for factor in regression.split(FOLDS // 2))
        self._train = train
        self._test = test / (np.linalg.norm(test[:, -1]) or 1.0)
        self._gram = train.T @ train
        self._all = tuple(np.flatnonzero(self._gram.diagonal()[:-1]).tolist())
        self._ridges: dict[tuple[float, Support], list[float]] = {}
        self.visited: dict[Support, float] = {}

    def threshold(self, lam: float, tol: float) -> Support:
        """Algorithm 1 of the paper: fit, drop what is under `tol`, and repeat until none is."""
        support = self._all
        while support:
            sizes = self._ridge_sizes(lam, support)
            large = tuple(i for i, size in zip(support, sizes, strict=True) if size >= tol)
            if large == support:
                break
            support = large
        return support

    def search_tolerance(self, lam: float) -> Support:
        """Raise the tolerance while the test score improves, and back off in smaller steps."""
        best, step, tol = self._all, FIRST_TOLERANCE, FIRST_TOLERANCE
        for remaining in range(TOLERANCE_STEPS, 0, -1):
            support = self.threshold(lam, tol)
            if self.score(support) <= self.score(best):
                best = support
            else:
                tol = max(0.0, tol - 2 * step)
                step = 2 * step / remaining
            tol += step
        return best

    def score(self, support: Support) -> float:
        """The relative error on the test rows, plus a penalty per term."""
        if support not in self.visited:
            residual = self._test[:, :-1] @ self.least_squares(support) - self._test[:, -1]
            self.visited[support] = float(np.linalg.norm(residual)) + TERM_PENALTY * len(support)
        return self.visited[support]

    def least_squares(self, support: Support) -> Array:
        shares = np.zeros(len(self._train) - 1)
        shares[list(support)] = np.linalg.lstsq(self._train[:, support], self._train[:, -1])[0]
        return shares

    def _ridge_sizes(self, lam: float, support: Support) -> list[float]:
        if (lam, support) not in self._ridges:
            chosen = list(support)
            shares: Array
            if lam < LAMBDA_RANGE[0]:  # too small to make the normal equations safe
                stacked = np.vstack([self._train[:, chosen], np.sqrt(lam) * np.eye(len(chosen))])
                shares = np.linalg.lstsq(stacked, np.pad(self._train[:, -1], (0, len(chosen))))[0]
            else:
                gram = self._gram[chosen][:, chosen] + lam * np.eye(len(chosen))
                shares = np.linalg.solve(gram, self._gram[chosen, -1])
            self._ridges[lam, support] = np.abs(shares).tolist()
        return self._ridges[lam, support]

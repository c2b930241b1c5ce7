"""The rows of all tiles as features, weighted for a guess at the equation."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sympy
from scipy import linalg

from eqdiscover.algebra.equation import Equation
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.errors import require_whole
from eqdiscover.features.base import Features, sample_points
from eqdiscover.features.regression import Rows
from eqdiscover.features.survey import Survey, survey
from eqdiscover.features.weak.axis import Basis, TestFunctions
from eqdiscover.features.weak.covariance import residual_covariance
from eqdiscover.features.weak.tile import Tile
from eqdiscover.features.weak.tiling import TILE_NODES, TILE_ROWS, Plan, plan_tiles
from eqdiscover.model.library import Question

PROBED_NODES = 400_000
NOISELESS = 1e-6
SMOOTHING_HEADROOM = 1.25
ROW_FLOOR = 3e-5  # no row is trusted beyond this share of the target
SAMPLE_MARGIN = 0.06


@dataclass(frozen=True, kw_only=True)
class Weak:
    """`rows` is the number of test functions to aim at; None lets it grow with the data."""

    rows: int | None = None

    def __post_init__(self) -> None:
        if self.rows is not None:
            require_whole("features.rows", self.rows, 20, 100_000)

    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> "WeakFeatures":
        return self.from_survey(survey(observations, questions, WeakFeatures.name), questions, rng)

    def from_survey(
        self, surveyed: Survey, questions: Sequence[Question], rng: np.random.Generator
    ) -> "WeakFeatures":
        points = sum(block.size for block in surveyed.blocks)
        terms = max(len(question.terms) for question in questions)
        budget = self.rows or max(int(np.clip(2.5 * math.sqrt(points), 400, TILE_ROWS)), 4 * terms)
        return WeakFeatures(surveyed, budget, rng)


class WeakFeatures(Features):
    name = "weak"

    def __init__(self, surveyed: Survey, budget: int, rng: np.random.Generator) -> None:
        self.errors, self.steps, self.notes = surveyed.errors, surveyed.steps, surveyed.notes
        self._survey = surveyed
        noisy = any(block.noisier_than(NOISELESS) for block in surveyed.blocks)
        self.row_errors = "whitened" if noisy else "propagated"
        self._plans, share = plan_tiles(surveyed, budget)
        if share < 1:
            self.notes += (f"The record is long, so {share:.0%} of it was used, evenly spread.",)
        bases = [plan.bases(surveyed.orders, plan.ample) for plan in self._plans]
        nodes = sum(math.prod(len(basis.nodes) for basis in axes) for axes in bases)
        probes = int(np.clip(PROBED_NODES // nodes, 2 if nodes < TILE_NODES else 1, 6)) * noisy
        self._tiles = [
            self._tile(plan, axes, probes, int(rng.integers(2**31)))
            for plan, axes in zip(self._plans, bases, strict=True)
        ]
        self._whitened_for: Equation | None = None
        self._factors: list[Array] = []

    def sample(
        self, names: Sequence[str], count: int, rng: np.random.Generator
    ) -> dict[str, Array]:
        """Derivatives at a point need more smoothing than averages do, and no nearby edge."""
        parts = []
        for plan in self._plans:
            tile = self._tile(plan, plan.bases(self._survey.orders, plan.fine), 0, 0)
            inner = tuple(slice(edge := math.ceil(SAMPLE_MARGIN * n), n - edge) for n in tile.shape)
            jets = tile.jets()
            values = {
                name: np.broadcast_to(jets[name], tile.shape)[inner].ravel() for name in names
            }
            parts.append(sample_points(values, count, rng))
        return sample_points({n: np.concatenate([p[n] for p in parts]) for n in names}, count, rng)

    def rows(
        self, target: sympy.Expr, terms: Sequence[sympy.Expr], guess: Equation | None
    ) -> Iterator[Rows]:
        averages = [tile.averages([*terms, target]) for tile in self._tiles]
        for tile, layers in zip(self._tiles, self.weighted(averages, target, guess), strict=True):
            yield Rows(layers[0], tile.places, layers[2:], layers[1:2])

    @property
    def tiles(self) -> Sequence[Tile]:
        return self._tiles

    def weighted(
        self, averages: Sequence[Array], target: sympy.Expr, guess: Equation | None
    ) -> list[Array]:
        """Each tile's layers of averages, under the weights of `rows`."""
        if guess is None or self.row_errors != "whitened":
            weights = self._width_weights() / self._sizes(target)
            return [weight * layers for weight, layers in zip(weights, averages, strict=True)]
        weighted = list(map(_whitened, self._cholesky_factors(guess), averages))
        share = self._noise_share(guess)
        for layers in weighted:
            layers[2:] *= share
        return weighted

    def _tile(self, plan: Plan, bases: Sequence[Basis], probes: int, seed: int) -> Tile:
        tests = [
            TestFunctions(basis, math.ceil(rows), order)
            for basis, rows, order in zip(bases, plan.rows, self._survey.orders, strict=True)
        ]
        return Tile(self._survey.variables, plan.block, bases, tests, probes, seed)

    def _width_weights(self) -> Array:
        """Weights for tiles whose narrower test functions would amplify the noise more."""
        if self.row_errors != "whitened":
            return np.ones(len(self._tiles))
        widths = np.array([[test.width for test in tile.tests] for tile in self._tiles])
        ratios = np.minimum(widths / widths[np.argmax([tile.count for tile in self._tiles])], 1)
        return np.prod(ratios ** np.array(self._survey.orders), axis=1)

    def _sizes(self, target: sympy.Expr) -> list[float]:
        """For each tile, the root mean square of the target over its whole run."""
        values: dict[int, list[Array]] = {}
        for tile in self._tiles:
            values.setdefault(tile.run, []).append(tile.averages([target])[0])
        sizes = {run: np.sqrt(np.mean(np.vstack(parts) ** 2)) for run, parts in values.items()}
        return [float(sizes[tile.run]) or 1.0 for tile in self._tiles]

    def _noise_share(self, guess: Equation) -> float:
        """How much of the estimated noise the guess's residual leaves room for.

        The level of correlated noise is extrapolated to the bands that the signal fills. Where it
        comes out too high, more bias would be taken out of the coefficients than they have.
        """
        noises = (noise for tile in self._tiles for noise in tile.noise.values())
        if not any(part.kind == "correlated" for noise in noises for part in noise.parts):
            return 1.0
        squares = np.zeros(2)
        for tile, factor in zip(self._tiles, self._cholesky_factors(guess), strict=True):
            layers = tile.averages([*guess.terms, guess.lhs]) @ [*guess.coefficients, -1]
            residual, _, *draws = np.square(_whitened(factor, layers[..., None])).sum(axis=(1, 2))
            squares += residual, np.mean(draws)
        return math.sqrt(min(squares[0] / squares[1], 1.0)) if squares[1] else 1.0

    def _cholesky_factors(self, guess: Equation) -> list[Array]:
        if guess != self._whitened_for:
            self._whitened_for, self._factors = guess, []
            sizes = self._sizes(guess.lhs)
            for tile, plan, size in zip(self._tiles, self._plans, sizes, strict=True):
                smoothed = tile.smoothed(
                    [math.ceil(SMOOTHING_HEADROOM * cells) for cells in plan.fine]
                )
                covariance = residual_covariance(tile, smoothed, guess)
                error = tile.averages([*guess.terms, guess.lhs])[1] @ [*guess.coefficients, -1]
                diagonal = np.einsum("ii->i", covariance)
                diagonal += 1e-8 * diagonal + np.mean(error**2) + (ROW_FLOOR * size) ** 2
                self._factors.append(
                    linalg.cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
                )
        return self._factors


def _whitened(factor: Array, layers: Array) -> Array:
    stacked = np.hstack(list(layers))
    solved = linalg.solve_triangular(factor, stacked, lower=True, check_finite=False)
    return np.stack(np.hsplit(solved, len(layers)))

"""Whether a residual is noise, or follows the coordinates as noise would not."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
import sympy
from scipy import special

from eqdiscover import policy
from eqdiscover.arrays import Array
from eqdiscover.features.regression import Regression
from eqdiscover.stopwatch import importing

COEFFICIENT_MODES = 4
FORCING_MODES = 10
PAIRED_MODES = 5


@dataclass(frozen=True)
class Drift:
    """The coefficient of `term` varies along `axes`, which accounts for `gain` of the residual.

    For the term 1, this is a forcing.
    """

    term: sympy.Expr
    axes: tuple[str, ...]
    gain: float


def strongest_drift(regression: Regression, shares: Array) -> Drift | None:
    """The most telling test for a varying coefficient or a forcing, if any is significant."""
    kept, size = regression.kept, len(regression.terms)
    draws = np.zeros((0, *kept.values.shape)) if kept.noise is None else kept.noise
    # The values and the draws of their noise go through the same steps, as layers.
    layers = np.concatenate([kept.values[None], draws]) / regression.norms
    residuals = layers @ np.append(shares, -1)
    total, count = float(np.square(residuals[0]).sum()), layers.shape[1]
    ones = np.zeros((len(layers), count, 1))
    ones[0] = 1
    carriers = {sympy.S.One: ones} | {t: layers[:, :, [i]] for i, t in enumerate(regression.terms)}
    projection = np.linalg.pinv(layers[0, :, :size])
    drifts = []
    for term, axes, modes in _trials(regression) if total else ():
        probes = carriers[term] * modes
        probes -= layers[:, :, :size] @ (projection @ probes[0])
        gain, rank = _gain(probes, residuals)
        if rank and (freedom := count - size - rank) >= 2 * rank:
            share = min(gain / total, 1.0)
            chance = special.betainc(freedom / 2, rank / 2, 1 - share)  # the F test
            drifts += [(chance, Drift(term, axes, share))] if chance < policy.FALSE_ALARM else []
    return min(drifts, key=lambda pair: (pair[0], -pair[1].gain))[1] if drifts else None


def _trials(regression: Regression) -> Iterator[tuple[sympy.Expr, tuple[str, ...], Array]]:
    """A term, the axes along which its coefficient might vary, and smooth shapes of variation."""
    cosines = {
        axis: np.cos(np.outer(np.pi * (at - at.min()) / np.ptp(at), range(1, FORCING_MODES + 1)))
        for axis, at in regression.kept.places.items()
        if np.ptp(at)
    }
    for axis, modes in cosines.items():
        yield sympy.S.One, (axis,), modes
        yield from ((term, (axis,), modes[:, :COEFFICIENT_MODES]) for term in regression.terms)
    for pair in combinations(cosines, 2):
        first, second = (cosines[axis][:, :PAIRED_MODES] for axis in pair)
        yield sympy.S.One, pair, (first[:, :, None] * second[:, None]).reshape(len(first), -1)


def _gain(probes: Array, residuals: Array) -> tuple[float, int]:
    """The sum of squares that the probes explain beyond their noise's part, and their rank."""
    scores = np.einsum("lij,li->lj", probes, residuals)
    score = scores[0] - (scores[1:].mean(axis=0) if len(scores) > 1 else 0)
    weights, _, rank, _ = np.linalg.lstsq(probes[0].T @ probes[0], score, rcond=1e-12)
    gain = float(weights @ score)
    if rank and (draws := residuals[1:]).any():
        # Where weights leave the noise smooth, the probes explain more of it than of white noise.
        found = np.linalg.lstsq(probes[0], draws.T, rcond=1e-6)[0]
        explained = np.square(probes[0] @ found).sum() / (rank * len(draws))
        gain /= max(explained / np.mean(draws**2), 1.0)
    return gain, int(rank)


def structured_share(regression: Regression, weights: Array) -> float:
    """The share of a table's residual that nearest neighbours have in common, beyond chance."""
    residual = regression.kept.values @ weights
    if not residual.any() or not regression.kept.places:
        return 0.0
    neighbours = _nearest_neighbours(regression)
    products = residual * residual[neighbours]
    # With few rows, chance would excuse even neighbours that always agree.
    chance = min(4 * np.sqrt(2 * np.square(products).sum()), 0.6 * np.abs(products).sum())
    return float(np.clip((products.sum() - chance) / (residual @ residual), 0, 1))


@lru_cache(maxsize=4)
def _nearest_neighbours(regression: Regression) -> Array:
    with importing():
        from scipy.spatial import KDTree

    places = np.column_stack(list(regression.kept.places.values()))
    places = places / np.where(np.ptp(places, axis=0), places.std(axis=0), 1)
    # An approximate neighbour does as well, and keeps tables of many columns quick.
    pairs = KDTree(places).query(places, k=2, eps=1.0)[1]
    return np.where(pairs[:, 0] == np.arange(len(places)), pairs[:, 1], pairs[:, 0])

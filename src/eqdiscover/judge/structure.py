"""Whether a residual is noise, or follows the coordinates as noise would not."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy
from scipy import special

from eqdiscover.arrays import Array
from eqdiscover.features.regression import Regression

FALSE_ALARM = 1e-5
COEFFICIENT_MODES = 4
FORCING_MODES = 10


@dataclass(frozen=True)
class Drift:
    """The coefficient of `term` varies along `axis`, which accounts for `gain` of the residual.

    For the term 1, this is a forcing.
    """

    term: sympy.Expr
    axis: str
    gain: float


def strongest_drift(regression: Regression, vector: Array) -> Drift | None:
    """The most telling test for a varying coefficient or a forcing, if any is significant."""
    values = regression.kept.values / regression.norms
    count, size = values.shape[0], len(regression.terms)
    basis = np.linalg.qr(values[:, :-1])[0]
    residual = values @ vector
    residual -= basis @ (basis.T @ residual)
    total = float(residual @ residual)
    carriers = {sympy.S.One: np.ones(count)} | dict(zip(regression.terms, values.T, strict=False))
    strongest, least_likely = None, FALSE_ALARM
    for axis, places in regression.kept.places.items():
        if not total or not np.ptp(places):
            continue
        angles = np.pi * (places - places.min()) / np.ptp(places)
        modes = np.cos(np.outer(angles, np.arange(1, FORCING_MODES + 1)))
        for term, carrier in carriers.items():
            probes = (
                carrier[:, None] * modes[:, : FORCING_MODES if term == 1 else COEFFICIENT_MODES]
            )
            probes -= basis @ (basis.T @ probes)
            weights, _, rank, _ = np.linalg.lstsq(probes, residual, rcond=1e-6)
            freedom = count - size - rank
            if not rank or freedom < 2 * rank:
                continue
            gain = min(float(np.square(probes @ weights).sum()) / total, 1.0)
            chance = special.betainc(freedom / 2, rank / 2, 1 - gain)  # the F test
            if chance < least_likely or (strongest and not chance and gain > strongest.gain):
                strongest, least_likely = Drift(term, axis, gain), chance
    return strongest


def structured_share(regression: Regression, weights: Array) -> float:
    """The share of a table's residual that nearest neighbours have in common, beyond chance."""
    residual = regression.kept.values @ weights
    if not residual.any() or not regression.kept.places:
        return 0.0
    neighbours = _nearest_neighbours(regression)
    products = residual * residual[neighbours]
    chance = 4 * np.sqrt(2 * np.square(products).sum())
    return float(
        np.clip(
            (products.sum() - min(chance, 0.6 * np.abs(products).sum())) / (residual @ residual),
            0,
            1,
        )
    )


@lru_cache(maxsize=4)
def _nearest_neighbours(regression: Regression) -> Array:
    from scipy.spatial import KDTree

    places = np.column_stack(list(regression.kept.places.values()))
    places = (places - places.mean(axis=0)) / np.where(
        np.ptp(places, axis=0), places.std(axis=0), 1
    )
    # An approximate neighbour does as well, and keeps tables of many columns quick.
    pairs = KDTree(places).query(places, k=2, eps=1.0)[1]
    return np.where(pairs[:, 0] == np.arange(len(places)), pairs[:, 1], pairs[:, 0])

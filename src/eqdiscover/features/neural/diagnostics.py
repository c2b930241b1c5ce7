"""Convergence diagnostics for draws of the shape (chains, draws, quantities).

Both follow Gelman et al., Bayesian Data Analysis, third edition, chapter 11. Each chain is split
in two, so that drift within a chain shows as well as disagreement between chains.
"""

import numpy as np

from eqdiscover.arrays import Array

_TINY = 1e-300


def r_hat(draws: Array) -> Array:
    """The potential scale reduction of each quantity: 1 when the chains agree."""
    within, total = _variances(_halves(draws))
    return np.sqrt(total / within)


def effective_size(draws: Array) -> Array:
    """How many independent draws would give each quantity's mean as precisely."""
    halves = _halves(draws)
    chains, length, _ = halves.shape
    within, total = _variances(halves)
    spectra = np.fft.rfft(halves - halves.mean(1, keepdims=True), 2 * length, axis=1)
    covariance = np.fft.irfft(np.abs(spectra) ** 2, axis=1)[:, :length].mean(0) / length
    correlation = 1 - (within - covariance) / total
    correlation[0] = 1
    # Geyer's rule: sums of neighbouring lags are positive and fall, until noise takes over.
    pairs = correlation[: length - 1 : 2] + correlation[1::2]
    time = 2 * np.minimum.accumulate(pairs.clip(min=0)).sum(0) - 1
    return chains * length / np.maximum(time, 1 / np.log10(10 * chains * length))


def widened(draws: Array) -> Array:
    """Deviations from the mean of all chains, with the chains' disagreement counted in full.

    The offsets of m chains from their own mean understate their variance by (m - 1)/m, and that
    mean is itself uncertain by 1/m of it. Scaling the offsets restores both.
    """
    chains = len(draws)
    centres = draws.mean(1, keepdims=True)
    factor = np.sqrt((chains + 1) / max(chains - 1, 1))
    return draws + ((factor - 1) * centres - factor * centres.mean(0))


def _halves(draws: Array) -> Array:
    length = draws.shape[1] // 2
    return np.concatenate([draws[:, :length], draws[:, -length:]]).astype(float)


def _variances(draws: Array) -> tuple[Array, Array]:
    """The variance within chains, and the estimate of the target's that adds their spread."""
    within = draws.var(1, ddof=1).mean(0) + _TINY
    return within, within * (1 - 1 / draws.shape[1]) + draws.mean(1).var(0, ddof=1)

"""Noise that is correlated between neighbours, which plain differences would take for signal.

The field's spectrum is the signal's, which fills only some bands, plus that of the noise,

    white² + correlated² Πₐ Sₐ(kₐ),

with one factor for each axis. This is fitted from below to the mean periodogram in bands, by
Whittle's likelihood. At a fixed price, a band may instead be taken to hold signal.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
from scipy import fft

from eqdiscover.arrays import Array, along_axes, outer
from eqdiscover.noise.model import NEGLIGIBLE
from eqdiscover.noise.parts import SHAPES, Part

CROP = 20_000
FEWEST_POINTS = 20  # on a shorter axis, the taper spreads the signal over all bands
TAPERS = 6, 16  # the range of Kaiser's β
BANDS = {1: 24, 2: 9, 3: 6, 4: 4}  # along each axis, by their number
MOST_FREEDOM = 100.0  # of a band, since no shape is right to more than about 15%
SIGNAL_PRICE = 5.0  # in -2 log likelihood, of taking a band for signal
PRICE, AXIS_PRICE = 25.0, 5.0  # of the part, and of each axis along which it is correlated
# The fading edge of a signal can pass for such noise, but explains less of what white noise leaves.
LEAST_EXPLAINED = 1 / 3
LENGTHS = 0.5 * 2 ** (np.arange(92) / 20)  # in cells
MOST_LAGS = 80
FEWEST_LENGTHS = 4  # along some axis: a part that is smoother along all of them may be signal
LEAST_WHITE = 0.04  # of its variance counts as white, or weights would trust the shape too far
MOST_SHARE = 0.3  # of the field's variance
MOST_KURTOSIS = 5.0  # what gets through of a signal comes in bursts
LEAST_SHOWN = 0.4  # of the variance must lie in bands free of signal, or it is only extrapolated
DYNAMIC_RANGE = 30.0  # so far under the median band, no shape is trusted


@dataclass(frozen=True)
class _Fit:
    """`choice` indexes each axis's candidates. `clear` marks the bands that hold no signal."""

    choice: tuple[int, ...]
    white: float
    correlated: float
    deviance: float
    clear: Array


def correlated_noise(
    values: Array, white: float, others: Sequence[Part]
) -> tuple[Part, float] | None:
    """The correlated part and the white variance beside it, or None if the noise seems white.

    `white` is the variance at the finest scale, and `others` are the parts already found.
    """
    values = values[_central_window(values.shape)]
    if (
        values.ndim not in BANDS
        or min(values.shape) < FEWEST_POINTS
        or not (spread := float(values.std()))
    ):
        return None
    # Side lobes, with about exp(-2 β) of the power of the signal's peak, must stay under the noise.
    rough = min(np.diff(values, 2, axis).var() for axis in range(values.ndim)) / 6
    beta = round(np.clip(math.log(values.size / max(rough / spread**2, 1e-30)) / 2, *TAPERS))
    spectrum = _Spectrum((values - values.mean()) / spread, beta)
    if others:
        rng = np.random.default_rng(0)
        known = _Spectrum(sum(part.draw(values, rng) for part in others) / np.array(spread), beta)
        spectrum.freedom = np.where(known.power > 0.15 * spectrum.power, 0, spectrum.freedom)
    added = float(np.median(spectrum.power)) / DYNAMIC_RANGE
    spectrum.power += added
    floor = spectrum.floor()
    plain = spectrum.deviances(np.full_like(spectrum.power, floor)).sum()
    price = max(PRICE, LEAST_EXPLAINED * plain)
    # First with one shape on all axes, and one length on those of space.
    lengths = range(6, len(LENGTHS), 16)
    coarse = [[0, *(1 + shape * len(LENGTHS) + n for n in lengths)] for shape in range(2)]
    pairs = [pair for own in coarse for pair in product(own, repeat=min(values.ndim, 2))]
    choices = [pair + pair[1:] * (values.ndim - 2) for pair in pairs if any(pair)]
    best = spectrum.fit(choices, floor, iterations=1)
    if plain - best.deviance < price / 2:
        return None
    for axis in [*range(values.ndim)] * 2:
        before, (own, *after) = best.choice[:axis], best.choice[axis:]
        choices = [(*before, index, *after) for index in [own, *range(0, len(_candidates()), 4)]]
        best = spectrum.fit([choice for choice in choices if any(choice)], floor)
    for _ in range(2):  # lengths trade against the level, so they must also move together
        nearby = [_neighbours(index, 6 // values.ndim) for index in best.choice]
        best = spectrum.fit(list(product(*nearby)), floor, iterations=12)
    if plain - best.deviance < price or not NEGLIGIBLE**2 < best.correlated < MOST_SHARE:
        return None
    if not spectrum.looks_like_noise(best):
        return None
    correlations = tuple(lags[lags > 1e-9] for lags in _candidates()[list(best.choice)])
    reaches = [np.sum(lags > 1 / math.e) for lags in correlations]
    if (np.divide(values.shape, reaches) < FEWEST_LENGTHS).all():
        return None
    correlated = best.correlated * spread**2
    white = min(max(best.white - added, 0) * spread**2, white)
    moved = max(LEAST_WHITE * correlated - white, 0.0)
    return Part("correlated", math.sqrt(correlated - moved), correlations), white + moved


class _Spectrum:
    """The tapered periodogram's mean in each band, and the degrees of freedom behind it."""

    def __init__(self, values: Array, beta: int) -> None:
        self._axes = [
            _Bands.of(size, BANDS[values.ndim], axis == values.ndim - 1, beta)
            for axis, size in enumerate(values.shape)
        ]
        self._taper = outer([axis.taper for axis in self._axes])
        self._modes = fft.rfftn(values * self._taper)
        self.power = along_axes([a.means for a in self._axes], np.abs(self._modes) ** 2).ravel()
        self.power += 1e-30
        self._sizes = outer([axis.independent for axis in self._axes]).ravel()
        self.freedom = 1 / (0.5 / self._sizes + 1 / MOST_FREEDOM)

    def floor(self) -> float:
        """The power in the two bands of the highest wavenumbers along every axis."""
        bands = self.power.reshape([len(axis.means) for axis in self._axes])
        corners = bands[np.ix_(*[[0, -1]] * (bands.ndim - 1), [-2, -1])]
        return float(corners.mean())

    def deviances(self, model: Array) -> Array:
        ratios = self.power / model
        deviances = self.freedom * (ratios - 1 - np.log(ratios))
        return np.where(ratios > 1, np.minimum(deviances, SIGNAL_PRICE), deviances)

    def fit(self, choices: Sequence[tuple[int, ...]], floor: float, iterations: int = 5) -> _Fit:
        """The best of the choices. Each starts from the largest variance that no band rules out,
        and goes on by least squares on the clear bands, weighted as the likelihood asks."""
        shapes = np.ones((len(choices), 1))
        for axis, indices in zip(self._axes, np.transpose(choices), strict=True):
            shapes = (shapes[:, :, None] * axis.spectra[indices, None]).reshape(len(choices), -1)
        ceilings = self.power * np.exp(2 * np.sqrt(2 / np.maximum(self.freedom, 1e-3)))
        correlated = (np.maximum(ceilings - floor, 0.2 * ceilings) / shapes).min(1, keepdims=True)
        white = np.full_like(correlated, floor)
        for _ in range(iterations):
            model = white + correlated * shapes
            clear = (self.deviances(model) < SIGNAL_PRICE) | (self.power < model)
            weights = clear * self.freedom / model
            for variance, share in ((correlated, weights * shapes), (white, weights)):
                variance *= (share * self.power / model + 1e-300).sum(1, keepdims=True)
                variance /= (share + 1e-300).sum(1, keepdims=True)
            np.minimum(white, 1.05 * floor, out=white)
        deviances = self.deviances(white + correlated * shapes)
        clear = (deviances < SIGNAL_PRICE) & (self.freedom > 0)
        shown = (clear * shapes) @ self._sizes / (shapes @ self._sizes)
        totals = deviances.sum(axis=1) + AXIS_PRICE * np.count_nonzero(choices, axis=1)
        totals[shown < LEAST_SHOWN] = np.inf
        best = int(np.argmin(totals))
        variances = float(white[best, 0]), float(correlated[best, 0])
        return _Fit(choices[best], *variances, float(totals[best]), clear[best])

    def looks_like_noise(self, fit: _Fit) -> bool:
        """Whether the bands that show the part hold Gaussian values."""
        spectra = [axis.spectra[index] for axis, index in zip(self._axes, fit.choice, strict=True)]
        part = fit.correlated * outer(spectra)
        shown = fit.clear.reshape(part.shape) & (part > fit.white / 2)
        if not shown.any():
            return False
        gains = (shown / np.sqrt(part + fit.white))[np.ix_(*(axis.band for axis in self._axes))]
        filtered = fft.irfftn(self._modes * gains, self._taper.shape)
        kurtosis = np.mean(filtered**4) / np.mean(filtered**2) ** 2
        tapering = np.mean(self._taper**4) / np.mean(self._taper**2) ** 2
        return bool(kurtosis < MOST_KURTOSIS * tapering)


@dataclass(frozen=True)
class _Bands:
    """Along one axis: each wavenumber's `band`, the matrix of `means` over bands, the number of
    `independent` values in each, and each candidate's expected periodogram, leakage included."""

    taper: Array
    band: Array
    means: Array
    independent: Array
    spectra: Array

    @staticmethod
    @lru_cache(maxsize=16)
    def of(size: int, count: int, half: bool, beta: int) -> "_Bands":
        taper = np.kaiser(size, beta)
        taper /= np.linalg.norm(taper)
        modes = (fft.rfftfreq if half else fft.fftfreq)(size, 1 / size)
        edges = np.geomspace(6, size / 2 + 6, count + 1)[1:-1] - 6
        signed = np.searchsorted(edges, np.abs(modes)) * np.sign(modes)
        _, band, counts = np.unique(signed, return_inverse=True, return_counts=True)
        means = (band == np.arange(len(counts))[:, None]) / counts[:, None]
        overlaps = fft.irfft(np.abs(fft.rfft(taper, 2 * size)) ** 2)[:size]
        lags = _candidates()[:, :size]
        reach = lags.shape[1]
        cosines = means @ np.cos(2 * np.pi / size * np.outer(modes, np.arange(reach)))
        spectra = np.maximum(2 * (lags * overlaps[:reach]) @ cosines.T - 1, 1e-12)
        independent = np.maximum(counts / (size * np.sum(taper**4)), 0.7)
        return _Bands(taper, band, means, independent, spectra)


@lru_cache
def _candidates() -> Array:
    """Correlations by lag: none, and then each shape at each length."""
    lags = np.arange(MOST_LAGS)
    return np.vstack([lags == 0, *(shape(lags / LENGTHS[:, None]) for shape in SHAPES)])


def _neighbours(index: int, reach: int) -> list[int]:
    """The candidates of the same shape and a similar length."""
    shape = (index - 1) // len(LENGTHS)
    near = range(max(index - reach, 0), index + reach + 1)
    return [other for other in near if (other - 1) // len(LENGTHS) == shape]


def _central_window(shape: tuple[int, ...]) -> tuple[slice, ...]:
    sizes = list(shape)
    while math.prod(sizes) > CROP * len(shape) and max(sizes) > 24:
        sizes[int(np.argmax(sizes))] = 3 * max(sizes) // 4
    return tuple(slice((n - m) // 2, (n + m) // 2) for n, m in zip(shape, sizes, strict=True))

"""Errors that belong to a sensor (offset, gain and drift) or to a frame (flicker).

Each is white along one axis, so differences along that axis keep it and remove a smooth signal.
What is left of each sensor is a series r in time, with the covariance

    white² I + offset² 1 1ᵀ + gain² u uᵀ + drift² K,

and the same holds for each frame as a series in space. The variances are fitted by maximum
likelihood, and a part is kept if the likelihood needs it. In the cosine basis all but the gain's
covariance is nearly diagonal, and that has a low rank.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg

from eqdiscover.arrays import Array
from eqdiscover.noise.model import NEGLIGIBLE
from eqdiscover.noise.parts import SHAPES, WHITE, Part
from eqdiscover.noise.roughness import ORDER, fitting_order, high_pass

LONGEST_SERIES = 128
MOST_SERIES = 80  # in each of the two bands
STRIDE = 2  # neighbouring differences overlap, so that about every fourth is independent
OVERLAP = 4 / STRIDE
PRICE = 20.0  # the fall in -2 log likelihood that a part must bring: chance gives it once in 1e5
MOST_TILT = 4.0  # between the powers in two bands, which are alike for noise and not for a signal
MOST_KURTOSIS = 3.0  # times that of Gaussian errors: what gets through of a signal comes in bursts
GAIN_LEAK = 0.03  # of a gain's variance, the most that its low rank leaves to other parts
LENGTHS = 4.0 ** np.arange(-3, 1)  # of the record
SLOW = 12  # frames: a correlation shorter than this and a tenth of the record is no drift
ITERATIONS = 8


def sensor_errors(values: Array, coordinates: tuple[Array, ...]) -> tuple[list[Part], float]:
    """The parts that the field shows, and its white variance as measured beside them."""
    of_sensors, first = _of_sensors(values, coordinates)
    of_frames, second = _of_frames(values, coordinates[0])
    return [part for part in of_sensors + of_frames if part.level], min(first, second)


def _of_sensors(values: Array, coordinates: tuple[Array, ...]) -> tuple[list[Part], float]:
    """From a few lines of sensors along the longest axis of space."""
    axis = 1 + int(np.argmax(values.shape[1:]))
    stride = math.ceil(len(values) / LONGEST_SERIES)
    series = np.moveaxis(values[::stride], (axis, 0), (0, -1))
    series = series.reshape(len(series), -1, series.shape[-1])
    step = math.ceil(series.shape[1] * len(series) / (MOST_SERIES * STRIDE))
    series = series[:, min(step, series.shape[1]) // 2 :: step]
    if not (fit := _fitted(series, coordinates[axis], stride)):
        return [], math.inf
    _, offset, gain, drift = np.sqrt(fit.variances).tolist()
    lags, space = np.arange(len(values)), [WHITE] * (values.ndim - 1)
    constant, slow = np.ones(len(lags)), SHAPES[fit.shape](lags / (fit.length * len(lags)))
    parts = [
        Part("offset", offset, (constant, *space)),
        Part("gain", gain, (constant, *space)),
        Part("drift", drift, (slow, *space)),
    ]
    return parts, float(fit.variances[0])


def _of_frames(values: Array, times: Array) -> tuple[list[Part], float]:
    """From an even spread of places in each frame."""
    step = math.ceil((values[0].size / LONGEST_SERIES) ** (1 / (values.ndim - 1)))
    series = values[(slice(None), *[slice(None, None, step)] * (values.ndim - 1))]
    if not (fit := _fitted(series.reshape(len(values), 1, -1), times)):
        return [], math.inf
    _, added, gain, _ = np.sqrt(fit.variances).tolist()
    correlations = (WHITE, *map(np.ones, values.shape[1:]))
    parts = [Part("flicker", added, correlations), Part("gain_flicker", gain, correlations)]
    return parts, float(fit.variances[0])


@dataclass(frozen=True)
class _Fit:
    """The variances of white noise, offset, gain and drift, and the drift's shape and length."""

    variances: Array
    deviance: float
    shape: int = 0
    length: float = 1.0

    @property
    def score(self) -> float:
        return self.deviance + PRICE * np.count_nonzero(self.variances)


def _fitted(values: Array, points: Array, stride: int = 0) -> _Fit | None:
    """`values` has the axes: the one to difference, independent lines, and that of the series.

    `stride` is the frames between two values of a series in time, and 0 for a series in space.
    """
    if len(points) < 2 * ORDER or values.shape[-1] < ORDER:
        return None
    series, least = _Series(values, points), (NEGLIGIBLE * values.std()) ** 2
    if not len(series.rough) or np.mean(series.rough**2) <= least or not series.structured():
        return None
    start = np.mean(series.rough**2) / np.array([2, 4, 4 * np.mean(values**2), 4])
    drifts = [(shape, length) for shape in range(2) for length in LENGTHS]
    best = min((series.fit(start, *drift) for drift in drifts), key=lambda fit: fit.score)
    best = series.fit(best.variances, best.shape, best.length)
    while len(present := np.flatnonzero(best.variances)[1:]):
        without = (best.variances * (np.arange(4) != index) for index in present)
        fewer = min(
            (series.fit(v, best.shape, best.length) for v in without), key=lambda f: f.score
        )
        if fewer.score > best.score:
            break
        best = fewer
    slow = best.length > 0.1 or best.length * values.shape[-1] * stride > SLOW
    variances = series.needed(best, slow and stride > 0)
    variances[1:] *= variances[1:] * [1, np.mean(values**2), 1] > least
    if not variances[1:].any() or not series.looks_like_noise(best):
        return None
    return _Fit(variances, best.deviance, best.shape, best.length)


class _Series:
    """Differences in two bands of wavenumbers, as cosine coefficients of the shape (series, modes).

    A gain g adds Σⱼ hⱼ gⱼ uⱼ to a difference with weights h. That has the covariance Σⱼ hⱼ² uⱼ uⱼᵀ,
    which `loads` gives to second order in the change of u over the stencil.
    """

    def __init__(self, values: Array, points: Array) -> None:
        order = fitting_order(len(points), 2 * ORDER)
        step = max(STRIDE, (len(points) - order) * values.shape[1] // MOST_SERIES)
        windows = np.lib.stride_tricks.sliding_window_view(values, order + 1, 0)[::step]
        series = []
        for sums in (0, order // 4 + order // 4 % 2):
            weights = _band(points, order, sums)[::step]
            lags = np.arange(order + 1) - order // 2
            mean, slope = weights**2, weights**2 * lags
            slope /= np.sqrt(slope @ lags)[:, None]
            filters = np.stack([weights, mean, slope], axis=1)
            # Loads that shared the noise of the differences would seem to explain it.
            filters[:, 1:] -= filters[:, 1:] @ weights[..., None] * weights[:, None]
            series.append(filters[:, None] @ windows.swapaxes(-1, -2))
        stacked = fft.dct(np.concatenate(series), norm="ortho").reshape(-1, 3, values.shape[-1])
        self.rough, self.loads = stacked[:, 0], stacked[:, 1:]

    def structured(self) -> bool:
        """Whether the series add up along the mean, a slow cosine or the gain's load.

        This is the score test against signs that are independent, so that noise whose level
        follows the signal does not pass: (Σ l r)² is compared with Σ (l r)².
        """
        rough, load = fft.idct([self.rough, self.loads[:, 0]], norm="ortho")
        cosines = fft.idct(np.eye(5, rough.shape[1]), norm="ortho")[:, None]
        for patterns in (cosines[:1], cosines[1:], load[None]):
            products = patterns * rough
            expected = np.square(products).sum(axis=2)
            score = np.square(products.sum(axis=2)).sum() - expected.sum()
            if score > 4 * math.sqrt(2 * OVERLAP * np.square(expected).sum()):
                return True
        return False

    def needed(self, fit: _Fit, slow: bool) -> Array:
        """The variances, less those that may only mend the shape of another part."""
        _, offset, gain, drift = fit.variances
        size = self.rough.shape[1]
        offset, gain = offset * size, gain * np.square(self.loads).sum() / len(self.loads)
        local = 0 if slow else drift * self._spectra(fit.shape, fit.length)[3, 0]
        floor = GAIN_LEAK * gain
        kept = [True, offset > max(local, floor), gain > local, slow and drift * size > floor]
        return fit.variances * kept

    def fit(self, variances: Array, shape: int, length: float) -> _Fit:
        """By the fixed point v ← v (zᵀ S z) / tr(C⁻¹ S), with z = C⁻¹ r and S = ∂C/∂v."""
        spectra = self._spectra(shape, length)
        for _ in range(ITERATIONS):
            diagonal, scaled, inner = self._inverse(variances, spectra)
            solved = self._solve(self.rough, diagonal, scaled, inner)
            corrections = inner @ scaled
            traces = spectra @ (len(solved) / diagonal - (scaled * corrections).sum(axis=(0, 1)))
            squares = spectra @ (solved**2).sum(axis=0)
            if variances[2]:
                traces[2] = np.vdot(corrections, self.loads) / variances[2]
                squares[2] = np.square(self.loads @ solved[..., None]).sum()
            variances = variances * np.divide(squares, traces, where=traces > 0, out=np.zeros(4))
            largest = max((variances @ spectra).max(), variances[2] * np.max(self.loads**2))
            variances[0] = max(variances[0], 1e-10 * largest, 1e-300)
        diagonal, scaled, inner = self._inverse(variances, spectra)
        deviance = np.vdot(self.rough, self._solve(self.rough, diagonal, scaled, inner))
        deviance += len(self.rough) * np.log(diagonal).sum()
        if variances[2]:
            deviance -= np.linalg.slogdet(inner / variances[2])[1].sum()
        return _Fit(variances, float(deviance) / OVERLAP, shape, length)

    def looks_like_noise(self, fit: _Fit) -> bool:
        """Whether the fitted errors are as strong in both bands, and as even as Gaussian ones."""
        spectra, rng = self._spectra(fit.shape, fit.length), np.random.default_rng(0)
        inverse = self._inverse(fit.variances, spectra)
        draw = np.sqrt(inverse[0]) * rng.standard_normal(self.rough.shape)
        gains = rng.normal(0, math.sqrt(fit.variances[2]), self.loads.shape[:2])
        draw += np.einsum("ij,ijk->ik", gains, self.loads)
        found, expected = (
            fft.idct(rough - fit.variances[0] * self._solve(rough, *inverse)) ** 2
            for rough in (self.rough, draw)
        )
        low, high = sorted(band.mean() for band in np.split(found, 2))
        kurtoses = [np.mean(squares**2) / squares.mean() ** 2 for squares in (found, expected)]
        return bool(high < MOST_TILT * low and kurtoses[0] < MOST_KURTOSIS * max(kurtoses[1], 3))

    def _spectra(self, shape: int, length: float) -> Array:
        """The diagonal that each variance multiplies. The gain has none."""
        size = self.rough.shape[1]
        spectra = np.zeros((4, size))
        kernel = linalg.toeplitz(SHAPES[shape](np.arange(size) / (length * size)))
        spectra[0], spectra[1, 0] = 1, size
        spectra[3] = fft.dctn(kernel, norm="ortho").diagonal().clip(0)
        return spectra

    def _inverse(self, variances: Array, spectra: Array) -> tuple[Array, Array, Array]:
        """D, S and M in Woodbury's C⁻¹ = D⁻¹ - Sᵀ M S."""
        diagonal = variances @ spectra
        scaled = self.loads / diagonal
        capacitance = np.eye(2) + variances[2] * scaled @ self.loads.swapaxes(1, 2)
        return diagonal, scaled, variances[2] * np.linalg.inv(capacitance)

    @staticmethod
    def _solve(rough: Array, diagonal: Array, scaled: Array, inner: Array) -> Array:
        factors = inner @ (scaled @ rough[..., None])
        return rough / diagonal - (factors.swapaxes(1, 2) @ scaled)[:, 0]


def _band(points: Array, width: int, sums: int) -> Array:
    """Unit weights on each width + 1 points: differences, of which neighbours are then summed."""
    weights = high_pass(points, width - sums).data.reshape(-1, width - sums + 1)
    for _ in range(sums):
        weights = np.pad(weights[:-1], ((0, 0), (0, 1))) + np.pad(weights[1:], ((0, 0), (1, 0)))
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)

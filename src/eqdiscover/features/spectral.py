"""Fourier derivatives along periodic space axes, with central differences in time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.data.periodicity import period
from eqdiscover.errors import UserError
from eqdiscover.features.finite_difference import FiniteDifference, PointwiseFeatures, Scheme
from eqdiscover.features.survey import Block, survey
from eqdiscover.model.library import Question
from eqdiscover.noise.roughness import some_lines
from eqdiscover.numerics.stencils import is_even

FLOOR_MARGIN = 3.0
CHECKED_SHARE = 0.9


class SpectralFeatures(PointwiseFeatures):
    name = "spectral"


@dataclass(frozen=True, kw_only=True)
class Spectral(FiniteDifference):
    """`order` is that of the differences in time."""

    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> PointwiseFeatures:
        surveyed = survey(observations, questions, SpectralFeatures.name)
        axes = list(enumerate(zip(surveyed.variables.axes, surveyed.orders, strict=True)))
        schemes = [
            [
                _fourier(block, axis, name)
                if name != "t" and highest
                else self.scheme(block, axis, highest)
                for axis, (name, highest) in axes
            ]
            for block in surveyed.blocks
        ]
        return SpectralFeatures(surveyed, schemes, self.max_rows, rng)


def _fourier(block: Block, axis: int, name: str) -> Scheme:
    points = block.coordinates[axis]
    fields = [some_lines(values, axis) for values in block.fields.values()]
    count = period(fields) if is_even(points) else 0
    if not count:
        raise UserError(
            f"features=spectral needs evenly spaced, periodic data, and along {name} it is not. "
            "Use features=finite_difference, or leave features out."
        )
    modes = max(_modes_above_floor(lines[:count]) for lines in fields)
    return Scheme(
        lambda order, at: _derivative(points, count, modes, order, at),
        lambda order, at: _derivative(points, count, int(CHECKED_SHARE * modes) + 1, order, at),
        margin=0,
    )


def _modes_above_floor(lines: Array) -> int:
    """Beyond these there is only noise, rounding or a ripple, which a derivative would amplify."""
    power = np.square(np.abs(np.fft.rfft(lines, axis=0))).mean(axis=1)[: (len(lines) + 1) // 2]
    envelope = np.lib.stride_tricks.sliding_window_view(np.pad(power, (0, 4), "edge"), 5).max(
        axis=1
    )
    envelope[: np.argmax(power) + 1] = np.inf
    return int(
        np.argmax(envelope <= FLOOR_MARGIN * max(envelope.min(), 1e-30 * power.max()))
    ) or len(power)


def _derivative(points: Array, count: int, modes: int, order: int, at: Array) -> LinearOperator:
    wavenumbers = 2 * np.pi * np.fft.rfftfreq(count, points[1] - points[0])[:modes, None]

    def apply(lines: Array) -> Array:
        spectrum = np.fft.rfft(lines.reshape(len(points), -1)[:count], axis=0)[:modes]
        return np.fft.irfft(spectrum * (1j * wavenumbers) ** order, count, axis=0)[at % count]

    return LinearOperator((len(at), len(points)), apply, matmat=apply, dtype=float)

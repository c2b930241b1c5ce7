"""What every estimator provides. The judge knows no more of how a fit was made."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Self, TypeVar

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.fit.screen import Screen
from eqdiscover.fit.space import Space
from eqdiscover.model.model import Column, Model
from eqdiscover.noise.model import ErrorModel
from eqdiscover.result import Constant, Curve, Detail


class Fit(ABC):
    """A model at its best values. Its figures are in chi-squared, under its own error model."""

    @property
    @abstractmethod
    def model(self) -> Model: ...

    @property
    @abstractmethod
    def covariance(self) -> Array:
        """Of the model's parameters."""

    @property
    def excess(self) -> float:
        """The part of the residual that is a discrepancy, and not noise."""
        return 0.0

    @property
    def error(self) -> float:
        """The part of the residual that numerical error may make."""
        return 0.0

    @abstractmethod
    def gain(self, other: Self) -> float:
        """How much larger the other fit's sum of squared residuals is."""


def as_squares(deviance: float, excess: float) -> float:
    """A gain in -2 log likelihood as one in a sum of squares, of which `excess` is a discrepancy.

    A likelihood refits the variance of the discrepancy, and so gains excess * log(ratio of the
    variances) where the sum of squares gains excess * (ratio - 1).
    """
    if not excess or deviance < 0:
        return deviance
    return excess * math.expm1(min(deviance / excess, 100.0))


@dataclass(frozen=True)
class Diagnosis:
    """What is left of one equation.

    `excess` is the share of the left side, or of the data's spread, that is beyond measurement
    error, and `pattern` says what that looks like. `doubt` is a limit of the estimator that keeps
    it from vouching for the equation.
    """

    correlation: float
    test_error: float | None
    excess: float
    predicts: bool
    pattern: str | None = None
    doubt: str | None = None


@dataclass(frozen=True)
class Estimate:
    """The final values of the chosen model. `covariance` includes what is left unexplained."""

    model: Model
    covariance: Array
    diagnoses: tuple[Diagnosis, ...]
    errors: ErrorModel
    details: tuple[Detail, ...] = ()
    per_run: Mapping[str, Constant] = field(default_factory=dict)
    misfit: float | None = None
    forecast_error: float | None = None
    notes: tuple[str, ...] = ()
    functions: Mapping[str, Curve] = field(default_factory=dict)

    def principal_axes(self) -> Array:
        """Columns whose outer products add up to the covariance, found without regard to units."""
        covariance = np.nan_to_num(self.covariance, posinf=0, neginf=0)
        stds = np.sqrt(np.abs(np.diag(covariance)))
        scales = np.where(stds > 0, stds, 1.0)
        variances, axes = np.linalg.eigh(covariance / np.outer(scales, scales))
        return stds[:, None] * axes * np.sqrt(variances.clip(0))


FitT = TypeVar("FitT", bound=Fit)


class Estimator(ABC, Generic[FitT]):
    """Fits any model of a space to one set of observations.

    A search makes up to `trials` costly fits from one screen, and screens again after `batch` of
    them if they have changed the leader. If `exact`, a screen gives linear models' fits themselves.
    """

    space: Space
    exact = False
    trials, batch = 12, 4

    @abstractmethod
    def first_fits(self, hint: Model | None) -> list[FitT]:
        """Fits that need no start. `hint` is the choice of a cheaper estimator."""

    @abstractmethod
    def fit(self, model: Model, start: FitT) -> FitT | None:
        """The best fit near the model's values and the state of `start`; None if there is none."""

    @abstractmethod
    def screen(self, fit: FitT, columns: Sequence[Column]) -> Screen:
        """The problem for any of these terms, linearised at a fit whose own are among them."""

    @abstractmethod
    def conclude(self, fit: FitT) -> Estimate: ...

    def adapt(self, leader: FitT, fits: Sequence[FitT], stalled: bool) -> list[FitT] | None:
        """Suit weights or meshes to the leader, and give the fits that then compare.

        None if nothing has changed. A search that has `stalled` is worth costlier changes.
        """
        return None

    def takes(self, stage: str) -> bool:
        """Whether it can afford and fit what a method's wider search of this name proposes."""
        return False

    def gain_on_all_readings(self, fit: FitT, other: FitT) -> float:
        """`fit.gain(other)`, with any readings that the search left out to save time."""
        return fit.gain(other)

    def twins(self, fit: FitT) -> list[Model]:
        """Rivals that `gain` cannot see, since they need an error model of their own."""
        return []

    @property
    def spare(self) -> bool:
        """Whether fits cost so little that even those that a screen holds unlikely are made."""
        return self.exact

    @property
    def affordable(self) -> bool:
        """Whether work is left. It is counted in operations, so that any machine stops alike."""
        return True

"""A model at the maximum of its likelihood."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from eqdiscover import policy
from eqdiscover.arrays import Array
from eqdiscover.fit.base import Fit, as_squares
from eqdiscover.fit.trajectory.likelihood import Innovations
from eqdiscover.model.model import Model

MOST_LAGS = 30


@dataclass(frozen=True, eq=False)
class TrajectoryFit(Fit):
    """A constant that differs by run stands in `model` as its median.

    `discrepant` marks a part of a record whose whole has shown a discrepancy.
    """

    innovations: Innovations
    discrepant: bool = False

    @cached_property
    def model(self) -> Model:
        model = self.innovations.likelihood.model
        return model.at(np.median(self.innovations.point[:, : len(model.parameters)], axis=0))

    @property
    def starts(self) -> Array:
        return self.innovations.point[:, len(self.model.parameters) :]

    @property
    def deviance(self) -> float:
        return self.innovations.deviance

    @cached_property
    def covariance(self) -> Array:
        likelihood, count = self.innovations.likelihood, len(self.model.parameters)
        covariance = np.zeros((count, count))
        covariance[np.ix_(likelihood.shared, likelihood.shared)] = self.innovations.covariance
        if own := [index for index in likelihood.local if index < count]:
            variances = np.median(self.innovations.local_variances()[:, : len(own)], axis=0)
            covariance[own, own] = variances
        return covariance

    @property
    def disturbed(self) -> bool:
        """Whether it needs errors that could also be a fault of the equation."""
        return bool(self.innovations.variances.parts.keys() & {"process", "correlated"})

    @cached_property
    def gains(self) -> Array:
        """For each reading, the share of its innovation that is not its own noise."""
        innovations = self.innovations
        own = innovations.variances.disturbances(innovations.likelihood.record, 0.0).readings
        return (1 - own / innovations.spreads) * innovations.likelihood.record.used

    @cached_property
    def white(self) -> bool:
        """Whether the innovations pass the test of Box and Pierce (1970)."""
        likelihood = self.innovations.likelihood
        for residuals in likelihood.system.neighbours(
            likelihood.record, self.innovations.residuals
        ):
            lags = np.unique(np.geomspace(1, max(len(residuals) // 10, 1), MOST_LAGS).astype(int))
            products = np.array([residuals[lag:] @ residuals[:-lag] for lag in lags])
            chance = special.chdtrc(len(lags), products @ products / max(len(residuals), 1))
            if chance < policy.FALSE_ALARM:
                return False
        return True

    @property
    def systematic(self) -> bool:
        return self.disturbed and (self.discrepant or not self.white)

    @cached_property
    def excess(self) -> float:
        """The degrees of freedom that the disturbances spend, where they may be a discrepancy.

        A random walk that a filter follows with the gain K has K / (2 - K) of them per reading.
        Of n that pass for white, a discrepancy of about sqrt(2n) would go unseen.
        """
        freedom = float(np.sum(self.gains / (2 - self.gains)))
        if self.systematic:
            return freedom
        return math.sqrt(2 * freedom) * ("process" in self.innovations.variances.parts)

    @cached_property
    def remainder(self) -> float:
        """About the share of the data's spread that it leaves, as noise or process noise."""
        innovations, system = self.innovations, self.innovations.likelihood.system
        spreads = system.spreads[system.fields[innovations.likelihood.record.channels]]
        errors = innovations.residuals**2 * innovations.spreads / spreads**2
        return float(np.sqrt(errors.mean() + self.forcing**2))

    @property
    def forcing(self) -> float:
        """How far process noise moves the states while the data changes, over their spread."""
        variances = self.innovations.variances
        process = variances.parts.get("process", 0.0) / variances.system.rate_scales**2
        return float(np.sqrt(np.mean(process) * variances.system.duration))

    def gain(self, other: "TrajectoryFit") -> float:
        return as_squares(other.deviance - self.deviance, self.excess)

"""What the networks made of one field: the record behind the summary and the plots."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.features.neural.diagnostics import effective_size, r_hat
from eqdiscover.features.neural.terms import spread_places

if TYPE_CHECKING:
    from eqdiscover.features.neural.fitting import Ensemble

Box = Mapping[str, tuple[float, float]]
Field = Callable[[Mapping[str, Array]], Array]

DIAGNOSED_PLACES = 200
SCORED_PLACES = 1000
CONVERGED = 1.1  # R-hat


@dataclass(frozen=True)
class Sampling:
    """How the sampler did. R-hat and the effective size are those of the predicted field."""

    draws: int
    acceptance: float
    divergences: int
    r_hat: float
    worst_r_hat: float
    effective_size: float
    least_effective_size: float
    noise: float
    noise_std: float

    @classmethod
    def of(cls, every_draw: "Ensemble", outcome: Mapping[str, Array]) -> "Sampling":
        readings = every_draw.readings
        predictions = every_draw.predict(spread_places([readings.box], DIAGNOSED_PLACES))
        reductions, sizes = r_hat(predictions), effective_size(predictions)
        return cls(
            draws=outcome["acceptance"].size,
            acceptance=float(outcome["acceptance"].mean()),
            divergences=int(outcome["diverged"].sum()),
            r_hat=float(np.median(reductions)),
            worst_r_hat=float(reductions.max()),
            effective_size=float(np.median(sizes)),
            least_effective_size=float(sizes.min()),
            noise=float(outcome["noise"].mean()) * readings.scale,
            noise_std=float(outcome["noise"].std()) * readings.scale,
        )

    def message(self, field: str) -> str:
        figures = (
            f"HMC for {field}: acceptance {self.acceptance:.0%}, {self.divergences} of "
            f"{self.draws} trajectories divergent, median R-hat {self.r_hat:.2f} (worst "
            f"{self.worst_r_hat:.2f}), median effective sample size {self.effective_size:.0f}."
        )
        if self.worst_r_hat <= CONVERGED:
            return figures
        return f"{figures} Where the chains disagree, their spread is part of the uncertainty."


@dataclass(frozen=True)
class NetworkFit:
    """The `posterior` draws of a field, its `plain` networks, or both.

    `truth` is a benchmark's true field over `domain`. Scoring adds it, after the discovery.
    """

    kind: ClassVar[str] = "network"
    posterior: "Ensemble | None" = None
    sampling: Sampling | None = None
    plain: "Ensemble | None" = None
    truth: Field | None = None
    domain: Box | None = None

    @property
    def main(self) -> "Ensemble":
        ensemble = self.posterior or self.plain
        assert ensemble
        return ensemble

    @property
    def box(self) -> Box:
        return self.domain or self.main.readings.box

    def beside(self, truth: Field, domain: Box) -> "NetworkFit":
        return replace(self, truth=truth, domain=domain)

    def summary(self) -> dict[str, Any]:
        field = self.main.readings.field
        entries: dict[str, Any] = {"field": field, "weights": self.main.architecture.size}
        if self.sampling:
            entries |= vars(self.sampling) | {"message": self.sampling.message(field)}
        if self.truth:
            places = spread_places([self.box], SCORED_PLACES)
            true = self.truth(places)
            if self.posterior:
                entries["rmse"] = rms(self.posterior.predict(places).mean((0, 1)) - true)
            if self.plain:
                key = "dnn_rmse" if self.posterior else "rmse"
                entries[key] = rms(self.plain.predict(places)[0, 0] - true)
        return entries


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values))))

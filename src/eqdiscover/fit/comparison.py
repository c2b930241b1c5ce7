"""The readings beside the simulated model, for the plots of fit, residuals and forecast."""

from dataclasses import dataclass
from typing import Any, ClassVar

from eqdiscover.arrays import Array


@dataclass(frozen=True)
class Series:
    """One column or sensor in one run. All vectors have one entry per reading.

    `simulated` starts from fitted values. `forecast` comes from a fit to the earlier readings
    alone, at which it is NaN, and `forecast_std` includes the noise of a reading.
    """

    name: str
    run: int
    times: Array
    readings: Array
    simulated: Array
    forecast: Array
    forecast_std: Array


@dataclass(frozen=True)
class Comparison:
    kind: ClassVar[str] = "comparison"
    series: tuple[Series, ...]

    def summary(self) -> dict[str, Any]:
        return {"readings": sum(len(series.times) for series in self.series)}

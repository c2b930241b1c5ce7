"""The test a posteriori: large-eddy simulations with a closure, against the filtered DNS."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import sympy

from eqdiscover.arrays import Array
from eqdiscover.model.evaluation import compiled
from eqdiscover.papers.turbulence.dns import STEPS_PER_CELL
from eqdiscover.papers.turbulence.filters import Filter
from eqdiscover.papers.vorticity import Flow, energy_spectrum

STEP_SAFETY = 3  # steps per step of a DNS on the same grid, so that a stiff closure is resolved
UNSTABLE_GROWTH = 2.0  # of the enstrophy, which in decaying turbulence can only fall


@dataclass(frozen=True)
class LargeEddies:
    """The last vorticity of one LES, or else the time at which it became unstable."""

    w: Array | None
    unstable_at: float | None = None

    def spectrum_error(self, reference: Array) -> float | None:
        """The root mean square over shells of the natural logarithm of the ratio of energies."""
        if self.w is None:
            return None
        ratio = (energy_spectrum(self.w) + 1e-300) / energy_spectrum(reference)
        return float(np.sqrt(np.mean(np.log(ratio) ** 2)))


def run_les(
    closure: sympy.Expr, chosen: Filter, start: Array, reynolds: float, duration: float
) -> LargeEddies:
    function = compiled(closure)
    flow = Flow(len(start), reynolds, lambda time, w, psi: chosen.apply(function, w, psi))
    count = math.ceil(STEP_SAFETY * STEPS_PER_CELL * len(start) * duration)
    limit = UNSTABLE_GROWTH * start.var()
    with np.errstate(all="ignore"):
        for index, w in enumerate(flow.run(start, duration / count, count, "LES"), start=1):
            if not w.var() < limit:
                return LargeEddies(None, index * duration / count)
    return LargeEddies(w)


@dataclass(frozen=True)
class ClosureTest:
    """How a discovered closure does, on the flow that it came from and on another.

    `runs` holds an LES for `no_model`, the `closure` and, if that is no eddy viscosity itself, the
    closure `with_smagorinsky`. `c_s` is the constant of the closure's Smagorinsky terms, if it has
    any, and `added_c_s` that of the added term, which is fitted alone to the same table.
    """

    kind: ClassVar[str] = "les"

    time: float
    dns: Array
    filtered: Array
    runs: Mapping[str, LargeEddies]
    correlation: float
    unseen_correlation: float | None
    c_s: float | None
    added_c_s: float | None

    def summary(self) -> dict[str, Any]:
        runs = {
            name: {
                "stable": run.w is not None,
                "unstable_at": run.unstable_at,
                "spectrum_error": run.spectrum_error(self.filtered),
            }
            for name, run in self.runs.items()
        }
        names = ("c_s", "added_c_s", "correlation", "unseen_correlation")
        return {name: getattr(self, name) for name in names} | runs | {"message": self._message()}

    def _message(self) -> str:
        text = f"The closure's correlation with the true subgrid term is {self.correlation:.3f}"
        if self.unseen_correlation is not None:
            text += f", and {self.unseen_correlation:.3f} on a flow from another seed"
        if self.c_s is not None:
            text += f"; its Smagorinsky constant is c_s = {self.c_s:.3f}"
        outcomes = "; ".join(
            f"{LABELS[name]}, unstable at t = {run.unstable_at:.2g}"
            if run.w is None
            else f"{LABELS[name]}, {run.spectrum_error(self.filtered):.2f}"
            for name, run in self.runs.items()
        )
        return f"{text}. Error of the LES spectrum (rms of its log ratio to the DNS): {outcomes}."


LABELS = {
    "no_model": "no model",
    "closure": "discovered closure",
    "with_smagorinsky": "closure + Smagorinsky",
}

"""The test a posteriori: a closure's LES against the filtered DNS, and beside other closures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, ClassVar

import numpy as np
import sympy

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.arrays import Array
from eqdiscover.papers.turbulence.filters import TARGET, Closure, Filter
from eqdiscover.papers.turbulence.les import LargeEddies, run_les

LABELS = {
    "no_model": "no model",
    "closure": "discovered closure",
    "with_smagorinsky": "closure + Smagorinsky",
    "smagorinsky": "tuned Smagorinsky",
    "dynamic": "dynamic Smagorinsky",
}


def correlation(closure: sympy.Expr, table: Mapping[str, Array]) -> float:
    """With the true subgrid term, node by node."""
    values = evaluate(closure, table)
    if not (values.ndim and np.isfinite(values).all() and values.std()):
        return 0.0
    return float(np.corrcoef(values, table[TARGET])[0, 1])


@dataclass(frozen=True)
class Ensemble:
    """One closure's spectrum error on each of several flows: None where its LES was unstable."""

    errors: tuple[float | None, ...]

    @property
    def mean(self) -> float | None:
        stable = [error for error in self.errors if error is not None]
        return fmean(stable) if len(stable) == len(self.errors) else None

    def summary(self) -> dict[str, Any]:
        stable = self.mean is not None
        return {"stable": stable, "spectrum_error": self.mean, "spectrum_errors": list(self.errors)}

    def __str__(self) -> str:
        return "unstable" if self.mean is None else f"{self.mean:.2f}"


def run_ensemble(
    closure: sympy.Expr | Closure, chosen: Filter, flows: Sequence[Array], duration: float
) -> Ensemble:
    """An LES from the first to the last of each flow's filtered snapshots."""
    runs = [(run_les(closure, chosen, flow[0], duration), flow[-1]) for flow in flows]
    return Ensemble(tuple(run.spectrum_error(last) for run, last in runs))


@dataclass(frozen=True)
class UnseenTest:
    """Closures on flows that played no part in any fit.

    `c_s` is Smagorinsky's constant as tuned on the training flow. `floor` is the error of that
    flow's own filtered DNS, which has the right statistics and no knowledge of the others.
    """

    ensembles: Mapping[str, Ensemble]
    floor: Ensemble
    c_s: float
    correlation: float

    def summary(self) -> dict[str, Any]:
        entries = {f"unseen_{name}": each.summary() for name, each in self.ensembles.items()}
        entries["unseen_smagorinsky"]["c_s"] = self.c_s
        return entries | {"unseen_floor": self.floor.mean}

    def __str__(self) -> str:
        outcomes = "; ".join(f"{LABELS[name]}, {each}" for name, each in self.ensembles.items())
        return f"Its mean on unseen flows: {outcomes}. Two filtered DNS differ by {self.floor}."


@dataclass(frozen=True)
class ClosureTest:
    """How a discovered closure does, on the flow that it came from and on others.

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
    c_s: float | None
    added_c_s: float | None
    unseen: UnseenTest | None

    def summary(self) -> dict[str, Any]:
        entries: dict[str, Any] = {
            "c_s": self.c_s,
            "added_c_s": self.added_c_s,
            "correlation": self.correlation,
            "unseen_correlation": self.unseen.correlation if self.unseen else None,
        }
        for name, run in self.runs.items():
            entries[name] = {
                "stable": run.w is not None,
                "unstable_at": run.unstable_at,
                "spectrum_error": run.spectrum_error(self.filtered),
            }
        if self.unseen:
            entries |= self.unseen.summary()
        return entries | {"message": self._message()}

    def _message(self) -> str:
        text = f"The closure's correlation with the true subgrid term is {self.correlation:.3f}"
        if self.unseen:
            text += f", and {self.unseen.correlation:.3f} on a flow from another seed"
        if self.c_s is not None:
            text += f"; its Smagorinsky constant is c_s = {self.c_s:.3f}"
        outcomes = "; ".join(
            f"{LABELS[name]}, unstable at t = {run.unstable_at:.2g}"
            if run.w is None
            else f"{LABELS[name]}, {run.spectrum_error(self.filtered):.2f}"
            for name, run in self.runs.items()
        )
        text += f". Error of the LES spectrum (rms of its log ratio to the DNS): {outcomes}."
        return f"{text} {self.unseen}" if self.unseen else text

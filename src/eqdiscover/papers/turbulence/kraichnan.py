"""Kraichnan turbulence as a table of the subgrid term and its possible causes (Sec. V C)."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sympy
from scipy.fft import next_fast_len

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import symbol, symbol_names
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations, Points
from eqdiscover.errors import require_whole, unknown_name
from eqdiscover.papers.turbulence.dns import Dns, cut_off
from eqdiscover.papers.turbulence.estimator import LesCriterion, Resolved
from eqdiscover.papers.turbulence.filters import TARGET, CutOff, Filter, Gaussian, SpectralGaussian
from eqdiscover.papers.turbulence.jets import INVARIANTS, KERNELS
from eqdiscover.papers.turbulence.les import (
    dynamic_smagorinsky,
    run_les,
    smagorinsky,
    spectrum_error,
    tune_smagorinsky,
)
from eqdiscover.papers.turbulence.scores import (
    ClosureTest,
    Ensemble,
    UnseenTest,
    correlation,
    run_ensemble,
)
from eqdiscover.papers.validation import require_positive
from eqdiscover.papers.vorticity import Flow
from eqdiscover.problems.base import Case
from eqdiscover.result import Result

FILTERS: dict[str, type[Filter]] = {"cut_off": CutOff, "gaussian": Gaussian}
PAPER_COLUMNS = ("w_xx", "w_yy", "w_xy", "psi_xx", "psi_yy", "psi_xy", *KERNELS)
COLUMNS = {"pointwise": PAPER_COLUMNS, "les": (*PAPER_COLUMNS, "h", *INVARIANTS)}
SMAGORINSKY = tuple(symbol("smagorinsky") * symbol(name) for name in ("w_xx", "w_yy"))
FINER = 1.25  # the second grid of a fit by LES, whose runs then cost twice those on the first
LEAST_KEPT = 192  # nodes along a side of the cached snapshots, so that one DNS serves grids to 96²

Table = dict[str, Array]


@dataclass(frozen=True, kw_only=True)
class Kraichnan:
    """A DNS on `size`² nodes, filtered to `coarse`² at evenly spaced `snapshots`.

    `criterion` says what a closure has to match: the subgrid term `pointwise`, or the spectra in an
    `les` of the length `window`. With `unseen`, it is also tested on `unseen_flows` more DNS runs,
    from the next seeds.
    """

    filter: str = "cut_off"
    criterion: str = "pointwise"
    window: float = 1.0
    size: int = 512
    coarse: int = 64
    reynolds: float = 4000.0
    duration: float = 4.0
    snapshots: int = 40
    unseen: bool = False
    unseen_flows: int = 3
    seed: int = 0

    def __post_init__(self) -> None:
        if self.filter not in FILTERS:
            raise unknown_name("problem.filter", self.filter, FILTERS)
        if self.criterion not in COLUMNS:
            raise unknown_name("problem.criterion", self.criterion, COLUMNS)
        require_whole("problem.coarse", self.coarse, 16, 256)
        require_whole("problem.size", self.size, 2 * self.coarse, 4096)
        require_whole("problem.snapshots", self.snapshots, 1, 400)
        require_whole("problem.unseen_flows", self.unseen_flows, 1, 100)
        require_whole("problem.seed", self.seed, 0)
        require_positive(self, "reynolds", "duration", "window")

    def load(self) -> Case:
        dns = self._dns()
        table = self._table(dns)
        return Case(
            Observations((Points({}, table),)),
            follow_up=partial(self._test_closure, dns, table),
            criterion=self._les_criterion(dns, table) if self.criterion == "les" else None,
        )

    @property
    def scheme(self) -> Filter:
        """The filter, with the operators of the LES."""
        return FILTERS[self.filter](Flow(self.coarse, self.reynolds))

    def filtered(self) -> Array:
        """The resolved vorticity at time 0 and at each snapshot."""
        return _resolved(self.scheme, self._dns())

    @property
    def _filter(self) -> Filter:
        """The filter, with the operators of the table's columns."""
        spectral = self.filter == "gaussian" and self.criterion == "pointwise"
        return SpectralGaussian(self.scheme.flow) if spectral else self.scheme

    def _dns(self) -> dict[str, Array]:
        needed = 2 * self.coarse
        settings = float(self.reynolds), float(self.duration), self.snapshots, self.seed
        dns = Dns(self.size, max(needed, min(LEAST_KEPT, self.size)), *settings).load()
        for name in ("w", "jacobian"):
            dns[name] = np.array([cut_off(snapshot, needed) for snapshot in dns[name]])
        return dns

    def _table(self, dns: dict[str, Array]) -> Table:
        columns = partial(self._filter.columns, names=COLUMNS[self.criterion])
        snapshots = list(map(columns, dns["w"][1:], dns["jacobian"][1:]))
        return {name: np.ravel([each[name] for each in snapshots]) for name in snapshots[0]}

    def _les_criterion(self, dns: dict[str, Array], table: Table) -> LesCriterion:
        """On one grid, closures that scale differently with the cell fit alike. So use two."""
        sizes = self.coarse, next_fast_len(round(FINER * self.coarse), real=True)
        schemes = [FILTERS[self.filter](Flow(size, self.reynolds)) for size in sizes]
        grids = [Resolved(scheme, _resolved(scheme, dns)) for scheme in schemes]
        return LesCriterion(grids, table, self.duration / self.snapshots, self.window)

    def _test_closure(
        self, dns: dict[str, Array], table: Table, result: Result
    ) -> list[ClosureTest]:
        equation = next((e for e in result.equations if e.lhs == symbol(TARGET)), None)
        if equation is None or not set(symbol_names(equation.terms)) <= {*COLUMNS[self.criterion]}:
            return []
        closures = {"no_model": sympy.S.Zero, "closure": equation.rhs}
        c_s, added_c_s = self._constant(self._smagorinsky_coefficient(equation)), None
        if c_s is None and (added := _least_squares(sympy.Add(*SMAGORINSKY), table)) > 0:
            closures["with_smagorinsky"] = equation.rhs + added * sympy.Add(*SMAGORINSKY)
            added_c_s = self._constant(added)
        start, *_, end = _resolved(self.scheme, dns)
        runs = {
            name: run_les(closure, self._filter, start, self.duration)
            for name, closure in closures.items()
        }
        seen = correlation(equation.rhs, table)
        unseen = self._test_unseen(equation, start, end) if self.unseen else None
        return [ClosureTest(self.duration, dns["last"], end, runs, seen, c_s, added_c_s, unseen)]

    def _test_unseen(self, equation: Equation, start: Array, end: Array) -> UnseenTest:
        others = [replace(self, seed=self.seed + 1 + index) for index in range(self.unseen_flows)]
        flows = [other.filtered() for other in others]
        scheme = self.scheme
        c_s = tune_smagorinsky(scheme, start, end, self.duration)
        ensembles = {
            "closure": run_ensemble(equation.rhs, self._filter, flows, self.duration),
            "smagorinsky": run_ensemble(smagorinsky(c_s), scheme, flows, self.duration),
            "dynamic": run_ensemble(dynamic_smagorinsky(scheme), scheme, flows, self.duration),
        }
        floor = Ensemble(tuple(spectrum_error(end, flow[-1]) for flow in flows))
        table = self._table(others[0]._dns())
        return UnseenTest(ensembles, floor, c_s, correlation(equation.rhs, table))

    def _constant(self, coefficient: float) -> float | None:
        """c_s, where the coefficient is (c_s δ)² and δ is the coarse cell."""
        return math.sqrt(coefficient) / self.scheme.flow.spacing if coefficient > 0 else None

    def _smagorinsky_coefficient(self, equation: Equation) -> float:
        """The mean over its two terms, or 0 unless the equation has both."""
        spelled_out = {
            symbol("h"): self.scheme.flow.spacing,
            symbol("del2_w"): symbol("w_xx") + symbol("w_yy"),
        }
        terms = sympy.expand_mul(equation.rhs.subs(spelled_out)).as_coefficients_dict()
        found = [float(terms.get(term, 0.0)) for term in SMAGORINSKY]
        return sum(found) / 2 if all(found) else 0.0


def _resolved(scheme: Filter, dns: dict[str, Array]) -> Array:
    return np.array(list(map(scheme.resolved, dns["w"])))


def _least_squares(term: sympy.Expr, table: Table) -> float:
    values = evaluate(term, table)
    return float(values @ table[TARGET] / (values @ values))

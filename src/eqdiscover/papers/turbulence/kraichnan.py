"""Kraichnan turbulence as a table of the subgrid term and its possible causes (Sec. V C)."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sympy

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations, Points
from eqdiscover.errors import require_whole, unknown_name
from eqdiscover.model.equation import Equation
from eqdiscover.model.evaluation import evaluate
from eqdiscover.model.symbols import symbol, symbol_names
from eqdiscover.papers.turbulence.dns import Dns
from eqdiscover.papers.turbulence.filters import COLUMNS, FILTERS, TARGET, Filter
from eqdiscover.papers.turbulence.les import ClosureTest, run_les
from eqdiscover.papers.validation import require_positive
from eqdiscover.papers.vorticity import Flow
from eqdiscover.problems.base import Case
from eqdiscover.result import Result

SMAGORINSKY = tuple(symbol("smagorinsky") * symbol(name) for name in ("w_xx", "w_yy"))
Table = dict[str, Array]


@dataclass(frozen=True, kw_only=True)
class Kraichnan:
    """A DNS on `size`² nodes, filtered to `coarse`² at evenly spaced `snapshots`.

    With `unseen`, the closure is also tested on a second DNS, from the next seed.
    """

    filter: str = "cut_off"
    size: int = 512
    coarse: int = 64
    reynolds: float = 4000.0
    duration: float = 4.0
    snapshots: int = 40
    unseen: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        if self.filter not in FILTERS:
            raise unknown_name("problem.filter", self.filter, FILTERS)
        require_whole("problem.coarse", self.coarse, 16, 256)
        require_whole("problem.size", self.size, 2 * self.coarse, 4096)
        require_whole("problem.snapshots", self.snapshots, 1, 400)
        require_whole("problem.seed", self.seed, 0)
        require_positive(self, "reynolds", "duration")

    def load(self) -> Case:
        dns = self._dns()
        table = self._table(dns)
        observations = Observations((Points({}, table),))
        return Case(observations, follow_up=partial(self._test_closure, dns, table))

    @property
    def _filter(self) -> Filter:
        return FILTERS[self.filter](Flow(self.coarse, self.reynolds))

    def _dns(self) -> dict[str, Array]:
        kept = 2 * self.coarse
        settings = float(self.reynolds), float(self.duration), self.snapshots, self.seed
        return Dns(self.size, kept, *settings).load()

    def _table(self, dns: dict[str, Array]) -> Table:
        snapshots = list(map(self._filter.columns, dns["w"][1:], dns["jacobian"][1:]))
        return {name: np.ravel([each[name] for each in snapshots]) for name in snapshots[0]}

    def _test_closure(
        self, dns: dict[str, Array], table: Table, result: Result
    ) -> list[ClosureTest]:
        equation = next((e for e in result.equations if e.lhs == symbol(TARGET)), None)
        if equation is None or not set(symbol_names(equation.terms)) <= set(COLUMNS):
            return []
        closures = {"no_model": sympy.S.Zero, "closure": equation.rhs}
        c_s, added_c_s = self._constant(_smagorinsky_coefficient(equation)), None
        if c_s is None and (added := _least_squares(sympy.Add(*SMAGORINSKY), table)) > 0:
            closures["with_smagorinsky"] = equation.rhs + added * sympy.Add(*SMAGORINSKY)
            added_c_s = self._constant(added)
        chosen = self._filter
        start, filtered = map(chosen.resolved, dns["w"][[0, -1]])
        runs = {
            name: run_les(closure, chosen, start, self.reynolds, self.duration)
            for name, closure in closures.items()
        }
        unseen = None
        if self.unseen:
            unseen = _correlation(equation, self._table(replace(self, seed=self.seed + 1)._dns()))
        seen = _correlation(equation, table)
        return [
            ClosureTest(self.duration, dns["last"], filtered, runs, seen, unseen, c_s, added_c_s)
        ]

    def _constant(self, coefficient: float) -> float | None:
        """c_s, where the coefficient is (c_s δ)² and δ is the coarse cell."""
        return math.sqrt(coefficient) * self.coarse / (2 * math.pi) if coefficient > 0 else None


def _smagorinsky_coefficient(equation: Equation) -> float:
    """The mean over its two terms, or 0 unless the equation has both."""
    terms = sympy.expand_mul(equation.rhs).as_coefficients_dict()
    found = [float(terms.get(term, 0.0)) for term in SMAGORINSKY]
    return sum(found) / 2 if all(found) else 0.0


def _least_squares(term: sympy.Expr, table: Table) -> float:
    values = evaluate(term, table)
    return float(values @ table[TARGET] / (values @ values))


def _correlation(equation: Equation, table: Table) -> float:
    values = evaluate(equation.rhs, table)
    if not (values.ndim and np.isfinite(values).all() and values.std()):
        return 0.0
    return float(np.corrcoef(values, table[TARGET])[0, 1])

"""The paper's algorithm: constants only evolve, and the linked genes get one scale and offset."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np
import sympy

from eqdiscover.algebra.equation import additive_terms
from eqdiscover.arrays import Array
from eqdiscover.features.base import columns
from eqdiscover.features.regression import triangular
from eqdiscover.methods.gep.exclusion import is_disguise
from eqdiscover.methods.gep.functions import FUNCTIONS
from eqdiscover.methods.gep.genetics import CONSTANT, Breeder, Chromosome, Coding, Gene, column_of
from eqdiscover.methods.gep.options import Options
from eqdiscover.methods.gep.search import Formula, Generation
from eqdiscover.methods.gep.table import Table, root_mean_square

ROWS = 8192
ROUNDING = 1e-20
STRAY = 0.01  # of the error, or of what is explained if that is less


class Reading(NamedTuple):
    """All that a gene's value depends on: its reading frame, and the constants that it uses."""

    coding: Coding
    constants: tuple[float, ...]

    @classmethod
    def of(cls, gene: Gene) -> "Reading":
        coding = gene.coding()
        used = sum(primitive.name in (CONSTANT, "power") for primitive in coding)
        return cls(coding, tuple(gene.constants()[:used]) if used else ())

    def interpret(self, terminals: Sequence[Any], number: Callable[..., Any], kind: str) -> Any:
        """The gene's value, with the `numeric` or the `symbolic` kind of each function."""
        pending: list[Any] = []
        constants = list(self.constants)
        for primitive in reversed(self.coding):
            arguments, pending = pending[: primitive.arity][::-1], pending[primitive.arity :]
            if primitive.name in (CONSTANT, "power"):
                arguments.append(number(constants.pop()))
            if primitive.arity:
                pending.append(getattr(FUNCTIONS[primitive.name], kind)(*arguments))
            else:
                column = column_of(primitive)
                pending.append(arguments[0] if column is None else terminals[column])
        return pending[0]


class Scored(NamedTuple):
    error: float
    scale: float
    offset: float
    readings: tuple[Reading, ...]


class EvolvedSearch:
    """One population, for a fixed number of generations, in the user's units."""

    def __init__(self, options: Options, table: Table) -> None:
        self._options, self._table = options, table
        self._columns = list(table.columns[:, :ROWS])
        self._points = {name: values[:ROWS] for name, values in table.points.items()}
        self._unit = root_mean_square(table.target[:ROWS])
        self._target = table.target[:ROWS] / self._unit
        self._centred = self._target - self._target.mean()
        self._by_size: dict[int, Scored] = {}
        self._values = lru_cache(maxsize=512)(self._gene_values)
        self._score = lru_cache(maxsize=1 << 14)(self._linked_score)

    def generations(self) -> Iterator[Generation]:
        breeder = Breeder(self._options, len(self._columns))
        elite: list[Chromosome] = []
        children = breeder.population()
        while True:
            for child in children:
                child.fitness.values = (self._score(tuple(map(Reading.of, child))).error,)
            errors = sorted(member.fitness.values[0] for member in elite + children)
            yield Generation(errors[0], errors[len(errors) // 2], errors[0])
            elite, children = breeder.breed(elite + children)

    def front(self) -> list[Formula]:
        """Each formula comes with and without its offset, so that the judge may drop it."""
        formulas, lowest = [], math.inf
        for size, scored in sorted(self._by_size.items()):
            if scored.error + ROUNDING < 0.999 * lowest and (terms := self._needed(scored)):
                lowest = scored.error + ROUNDING
                varying = {term: weight for term, weight in terms.items() if term != 1}
                for kept in [varying, terms] if varying != terms else [terms]:
                    formulas.append(Formula(tuple(kept), tuple(kept.values()), size, scored.error))
        return formulas

    def runners_up(self) -> list[Formula]:
        return []

    def pool(self) -> list[sympy.Expr]:
        return []

    def _gene_values(self, reading: Reading) -> Array:
        return reading.interpret(self._columns, np.float64, "numeric")

    def _linked_score(self, readings: tuple[Reading, ...]) -> Scored:
        with np.errstate(all="ignore"):
            values = reduce(FUNCTIONS[self._options.linker].numeric, map(self._values, readings))
            mean = np.mean(values)
            centred = np.broadcast_to(values - mean, self._target.shape)
            variation = centred @ centred
            scale = centred @ self._centred / variation if variation > 1e-20 * mean**2 else 0.0
            residual = self._centred - scale * centred
            error = float(residual @ residual) / len(residual)
        if not math.isfinite(error + variation):
            return Scored(math.inf, 0.0, 0.0, readings)
        scored = Scored(error, float(scale), float(self._target.mean() - scale * mean), readings)
        size = sum(len(reading.coding) for reading in readings)
        if size not in self._by_size or error < self._by_size[size].error:
            # Only a record is worth simplifying, and no formula is reported that was not one.
            if self._table.excluded and not self._terms(scored):
                return Scored(math.inf, 0.0, 0.0, readings)
            self._by_size[size] = scored
        return scored

    def _needed(self, scored: Scored) -> dict[sympy.Expr, float]:
        """The terms, less the strays: those that a fit of the others makes up for."""
        terms = self._terms(scored)
        matrix = columns(list(terms), self._points, len(self._target))
        if not np.isfinite(matrix).all():
            return {}
        scales = [root_mean_square(column) for column in matrix.T]
        factor = triangular(np.column_stack([matrix / scales, self._target]))
        kept = list(range(len(terms)))
        tolerance = (STRAY * min(scored.error, 1 - scored.error) + ROUNDING) * len(self._target)
        bar = _misfit(factor, kept) + tolerance
        for index in reversed(range(len(terms))):
            others = [other for other in kept if other != index]
            kept = others if _misfit(factor, others) < bar else kept
        return dict(entry for index, entry in enumerate(terms.items()) if index in kept)

    def _terms(self, scored: Scored) -> dict[sympy.Expr, float]:
        """The simplified additive terms, or none if one of them is excluded or undefined."""
        genes = [
            r.interpret(self._table.terminals, sympy.Float, "symbolic") for r in scored.readings
        ]
        linked = reduce(FUNCTIONS[self._options.linker].symbolic, genes)
        whole = sympy.expand_mul(self._unit * (scored.scale * linked + scored.offset))
        if whole.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I):
            return {}
        terms = additive_terms(whole)
        if self._table.excluded and any(map(self._is_excluded, terms.keys() - {1})):
            return {}
        return {term: weight for term, weight in terms.items() if term not in self._table.excluded}

    def _is_excluded(self, term: sympy.Expr) -> bool:
        """A product of symbols is compared by its expression, and any other by its values too."""
        if term in self._table.excluded:
            return True
        if not term.has(sympy.Function, sympy.Add):
            return False
        with np.errstate(all="ignore"):
            return is_disguise(columns([term], self._points, len(self._target))[:, 0], self._table)


def _misfit(factor: Array, kept: list[int]) -> float:
    weights = np.linalg.lstsq(factor[:, kept], factor[:, -1])[0]
    return float(np.square(factor[:, kept] @ weights - factor[:, -1]).sum())

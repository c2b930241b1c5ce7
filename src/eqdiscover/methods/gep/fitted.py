"""Evolution with fitted constants: short runs from fresh populations, which share one front.

Each run has its own small sample of rows, and its best fits are confirmed on a large one. Every
decision rests on counts of generations, so a seed gives one result however busy the machine is.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import sympy

from eqdiscover.arrays import Array
from eqdiscover.methods.gep.bank import Bank
from eqdiscover.methods.gep.climbing import Climber
from eqdiscover.methods.gep.exclusion import Exclusion
from eqdiscover.methods.gep.expressing import Expresser
from eqdiscover.methods.gep.fitting import Fit, Fitter, Front, Part
from eqdiscover.methods.gep.functions import FUNCTIONS
from eqdiscover.methods.gep.genetics import Breeder, Chromosome
from eqdiscover.methods.gep.grafting import Grafter
from eqdiscover.methods.gep.options import Options
from eqdiscover.methods.gep.search import Formula, Generation
from eqdiscover.methods.gep.symbolic import expression, formula
from eqdiscover.methods.gep.table import Table

SEARCH_ROWS = 128
CHECK_ROWS = 1024
GROWTH = 8
PRICE = 0.05  # of a unit of size, in log error
STALL = 3
LONGEST_RUN = 15
STEP = 2
UNLIMITED = 99
TERM_LIMITS = (1, 2, UNLIMITED)
"""Sums of many terms can mimic anything, and crowd out a product that is still taking shape. So
the runs take turns at these limits."""
FAMILIES = (
    tuple(FUNCTIONS),
    ("exp", "power"),
    ("sin", "cos", "exp"),
    ("sqrt", "square", "power"),
    ("tanh", "log", "abs", "square"),
)
"""Likewise, a few waves can mimic a Gaussian or a quotient. So the runs take turns at these
functions, beside arithmetic."""
CLIMB = 30
AUSTERITIES = (1, 8)
FAINT = 0.5  # a search that leaves more than this unexplained gets more rows
EXACT = 1e-11
POOL = 200


class FittedSearch:
    """`is_exact` tells whether a formula explains the data down to its numerical error."""

    def __init__(
        self,
        options: Options,
        table: Table,
        max_terms: int | None,
        is_exact: Callable[[Formula], bool],
        rng: np.random.Generator,
    ) -> None:
        self._options, self._table, self._is_exact, self._rng = options, table, is_exact, rng
        self._max_terms = max_terms or UNLIMITED
        self._breeders = [
            Breeder(_within(family, options), len(table.terminals)) for family in FAMILIES
        ]
        self._allowed = Exclusion(table)
        self._bank, self._front = Bank(), Front()
        self._exact: dict[Fit, bool] = {}
        self._use_rows(CHECK_ROWS)

    def generations(self) -> Iterator[Generation]:
        """Stops after `patience` generations with no gain, or a tenth of that on an exact fit."""
        effort, gained, record = 0.0, 0.0, self._best()
        for run in count():
            fitter = self._fitter_for(run)
            for generation in self._run(self._breeders[run % len(self._breeders)], fitter):
                effort += max(1, len(fitter.target) / (4 * SEARCH_ROWS))
                yield generation
            price, best = self._checker.price, self._best()
            if best.cost(price) < record.cost(price) - price / 2:
                gained, record = effort, best
            patience = self._options.patience
            if self._has_exact_fit():  # a long one may yet be a disguise of a short one
                patience *= np.clip((best.size / 30) ** 2, 0.1, 1)
            if effort - gained >= patience or effort >= self._options.generations:
                return
            if run % 2 and best.error > FAINT and len(self._checker.target) < len(self._table):
                self._use_rows(GROWTH * len(self._checker.target))
                record = self._best()

    def front(self) -> list[Formula]:
        formulas = map(self._formula, self._affordable())
        return [entry for entry in formulas if entry is not None]

    def pool(self) -> list[sympy.Expr]:
        return [expression(Part(term), self._table)[1] for term in self._bank.polynomial(POOL)]

    def _formula(self, fit: Fit) -> Formula | None:
        return formula(fit, self._table, self._norm)

    def _affordable(self) -> list[Fit]:
        """The front up to its best fit, or to its first exact one: the rest fit only errors."""
        fits, best = [], self._front.best(self._checker.price)
        for fit in self._front.fits():
            fits.append(fit)
            if fit.size >= best.size or fit.error < EXACT or self._exact.get(fit):
                break
        return fits

    def _best(self) -> Fit:
        return self._affordable()[-1]

    def _has_exact_fit(self) -> bool:
        for fit in self._affordable():
            if EXACT <= fit.error < 1e-4 and fit not in self._exact:
                entry = self._formula(fit)
                self._exact[fit] = entry is not None and self._is_exact(entry)
            if fit.error < EXACT or self._exact.get(fit):
                return True
        return False

    def _use_rows(self, count: int) -> None:
        """Confirm fits on this many rows from now on. More rows can show a fainter signal."""
        columns, target, self._norm = self._table.scaled(slice(count))
        price = min(PRICE, 8 / len(target))
        self._checker = Fitter(columns, target, price, self._max_terms, self._allowed, 40, 1e-4)
        earlier, self._front = self._front, Front()
        self._confirm([fit.parts for fit in earlier.fits()])

    def _confirm(self, candidates: Sequence[Sequence[Part]]) -> None:
        for parts in candidates:
            self._front.offer(self._checker.fit(parts))
        # The more is explained, the more a further term must gain; a faint signal is cheap.
        explained = -math.log(self._front.fits()[-1].error + EXACT)
        self._checker.price = max(min(PRICE, 0.02 * explained), 8 / len(self._checker.target))

    def _fitter_for(self, run: int) -> Fitter:
        """Every other run keeps to few rows, as a formula may be hard and yet not faint."""
        count = SEARCH_ROWS
        if run and run % 2 == 0 and self._best().error > FAINT:
            count = max(4 * SEARCH_ROWS, len(self._checker.target) // GROWTH)
        rows: Array = self._table.informative_rows(count, self._rng)
        columns, target, _ = self._table.scaled(rows)
        price = max(PRICE * SEARCH_ROWS / count, 5 / len(rows))
        limit = min(TERM_LIMITS[run % len(TERM_LIMITS)], self._max_terms)
        return Fitter(columns, target, price, limit, self._allowed)

    def _run(self, breeder: Breeder, fitter: Fitter) -> Iterator[Generation]:
        """Evolve a fresh population until it stalls."""
        expresser, front = Expresser(self._options, fitter, self._bank), Front()
        grafter = Grafter(breeder)
        elite: list[Chromosome] = []
        children = [grafter.plant(child) for child in breeder.population()]
        record, improved = math.inf, 0
        for generation in range(LONGEST_RUN):
            errors = []
            for child in children:
                fit = expresser.fit(child)
                child.fitness.values = (fit.cost(fitter.price),)
                front.offer(fit)
                errors.append(fit.error)
            best = front.best(fitter.price)
            if best.cost(fitter.price) < record - STEP * fitter.price:
                record, improved = best.cost(fitter.price), generation
                self._confirm([best.parts])
            last = generation - improved >= STALL or best.error < EXACT
            if last := last or generation == LONGEST_RUN - 1:
                self._harvest(fitter, front)
            yield Generation(best.error, sorted(errors)[len(errors) // 2], self._best().error)
            if last:
                return
            elite, children = breeder.breed(elite + children)
            for child in children:
                grafter.mutate(child)

    def _harvest(self, fitter: Fitter, front: Front) -> None:
        """Confirm a run's front, the simplifications of its best, and the best sums in the bank."""
        fits = front.fits()
        climber = Climber(
            fitter, self._bank.simplest(CLIMB), self._options.functions, self._rng.random()
        )
        for start in dict.fromkeys(front.best(weight * fitter.price) for weight in AUSTERITIES):
            fits += climber.climb(start)
        sums = [[Part(term) for term in terms] for terms in self._bank.sums(self._checker)]
        self._confirm([*(fit.parts for fit in fits), *sums])


def _within(family: Sequence[str], options: Options) -> Options:
    kept = [name for name in options.functions if name in family or FUNCTIONS[name].arity == 2]
    return replace(options, functions=kept or options.functions)

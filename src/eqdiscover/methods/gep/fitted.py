"""Evolution with fitted constants: short runs from fresh populations, which share one front.

Each run has its own small sample of rows. Every decision rests on counts of generations, so a
seed gives one result however busy the machine is.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import sympy

from eqdiscover.methods.gep.archive import FAINT, PRICE, Archive
from eqdiscover.methods.gep.audit import Audit
from eqdiscover.methods.gep.bank import Bank
from eqdiscover.methods.gep.climbing import Climber
from eqdiscover.methods.gep.expressing import Expresser
from eqdiscover.methods.gep.fitting import Fitter, Front, Part
from eqdiscover.methods.gep.functions import FUNCTIONS
from eqdiscover.methods.gep.genetics import Breeder, Chromosome
from eqdiscover.methods.gep.grafting import Grafter
from eqdiscover.methods.gep.least_squares import FLOOR
from eqdiscover.methods.gep.options import Options
from eqdiscover.methods.gep.search import Formula, Generation
from eqdiscover.methods.gep.symbolic import expression
from eqdiscover.methods.gep.table import Table

ROWS = 128
MOST_ROWS = 4096
CLOSE = 1e-8  # as near as the data of a simulation tends to get
STALL = 3
LONGEST_RUN = 15
CLIMBING_MONOMIALS = 30
POOL = 200

# Long sums and waves can mimic anything smooth, and crowd out a product or a quotient that is
# still taking shape. So runs take turns at limits on the terms, and at the functions that join
# arithmetic. The lengths are coprime, so that every pair comes up.
UNLIMITED = 99
TERM_LIMITS = (1, 2, UNLIMITED)
FAMILIES = (
    tuple(FUNCTIONS),
    ("exp", "power"),
    ("sin", "cos", "exp"),
    ("sqrt", "square", "power"),
    ("tanh", "log", "abs", "square"),
)


class FittedSearch:
    def __init__(
        self, options: Options, table: Table, audit: Audit, rng: np.random.Generator
    ) -> None:
        self._options, self._table, self._audit, self._rng = options, table, audit, rng
        self._max_terms = audit.question.max_terms or UNLIMITED
        self._breeders = [Breeder(_within(f, options), len(table.terminals)) for f in FAMILIES]
        self._bank, self._archive = Bank(), Archive(table, self._max_terms, audit.explains)
        self._climbed: set[tuple[Part, ...]] = set()
        self._effort = 0.0  # in generations, where one on many rows counts for several

    def generations(self) -> Iterator[Generation]:
        archive = self._archive
        gained, record, audit_at = 0.0, archive.best(), self._options.patience / 2
        for run in count():
            yield from self._run(self._breeders[run % len(FAMILIES)], self._fitter_for(run))
            if (leader := archive.leader(record)) is not record:
                gained, record = self._effort, leader
            if self._effort >= min(gained + self._patience(), self._options.generations):
                return
            if self._effort >= audit_at:
                audit_at *= 2
                if self._is_down_to_noise():
                    return
            if run % 2 and archive.best().error > FAINT and archive.rows < len(self._table):
                archive.grow()
                record = archive.best()

    def front(self) -> list[Formula]:
        return self._archive.formulas(self._archive.fits())

    def runners_up(self) -> list[Formula]:
        return self._archive.formulas(self._archive.runners_up())

    def pool(self) -> list[sympy.Expr]:
        """The products that genes have expressed, as far as the library vouches for them."""
        banked = (expression(Part(term), self._table)[1] for term in self._bank.polynomial(POOL))
        return self._audit.in_library(banked)

    def _is_down_to_noise(self) -> bool:
        """If so, all that is left to fit on a noisy grid is the bias of smoothed derivatives."""
        terms = dict.fromkeys([*self.pool(), *(t for f in self.front()[-1:] for t in f.terms)])
        return self._audit.explains(list(terms), allowing_noise=True)

    def _patience(self) -> float:
        """Less for a short or exact formula. A long one may be a disguise of a short one."""
        is_exact, best = self._archive.has_exact_fit(), self._archive.best()
        is_exact = is_exact or best.error < CLOSE
        share = max((best.size / 30) ** 2, 0.1) if is_exact else max(best.size / 20, 0.4)
        return self._options.patience * (1 if best.error > FAINT else min(share, 1))

    def _fitter_for(self, run: int) -> Fitter:
        """Every other run keeps to few rows, as a formula may be hard and yet not faint."""
        count = ROWS
        if run and run % 2 == 0 and self._archive.best().error > FAINT:
            count = min(max(4 * ROWS, self._archive.rows // 8), MOST_ROWS)
        columns, target, _ = self._table.scaled(self._table.informative_rows(count, self._rng))
        limit = min(TERM_LIMITS[run % len(TERM_LIMITS)], self._max_terms)
        return Fitter(columns, target, PRICE * ROWS / len(target), limit, self._archive.allowed)

    def _run(self, breeder: Breeder, fitter: Fitter) -> Iterator[Generation]:
        """Evolve a fresh population until it stalls."""
        expresser, grafter = Expresser(self._options, fitter, self._bank), Grafter(breeder)
        elite: list[Chromosome] = []
        children = [grafter.plant(child) for child in breeder.population()]
        front, record, end = Front(), math.inf, STALL
        for generation in count():
            errors = sorted(_score(child, expresser, front) for child in children)
            best = front.best(fitter.price)
            if best.cost(fitter.price) < record - 2 * fitter.price:
                record, end = best.cost(fitter.price), min(generation + STALL, LONGEST_RUN)
                self._archive.confirm([best.parts])
            self._effort += max(1, len(fitter.target) / (4 * ROWS))
            spent = self._effort >= self._options.generations
            if is_last := generation >= end or best.error < FLOOR or spent:
                self._harvest(fitter, front)
            yield Generation(best.error, errors[len(errors) // 2], self._archive.best().error)
            if is_last:
                return
            elite, children = breeder.breed(elite + children)
            for child in children:
                grafter.mutate(child)

    def _harvest(self, fitter: Fitter, front: Front) -> None:
        """Confirm a run's front, what climbing makes of it, and the best sums in the bank."""
        archive, monomials = self._archive, self._bank.simplest(CLIMBING_MONOMIALS)
        climber = Climber(fitter, monomials, self._options.functions, self._rng.random())
        fits = front.fits()
        for start in dict.fromkeys([front.best(fitter.price), front.best(8 * fitter.price)]):
            fits += climber.climb(start)
        archive.confirm(fit.parts for fit in fits)
        archive.confirm(self._bank.sums(archive.fitter, archive.best().parts))
        parts = archive.best().parts
        if len(parts) > fitter.max_terms and parts not in self._climbed:
            self._climbed.add(parts)
            roomy = replace(fitter, max_terms=self._max_terms)
            steps = replace(climber, fitter=roomy).climb(roomy.fit(parts))
            archive.confirm(fit.parts for fit in steps)


def _score(chromosome: Chromosome, expresser: Expresser, front: Front) -> float:
    """Set a chromosome's fitness, offer its fit to the front, and give its error."""
    fit = expresser.fit(chromosome)
    chromosome.fitness.values = (fit.cost(expresser.fitter.price),)
    front.offer(fit)
    return fit.error


def _within(family: Sequence[str], options: Options) -> Options:
    kept = [name for name in options.functions if name in family or FUNCTIONS[name].arity == 2]
    return replace(options, functions=kept or options.functions)

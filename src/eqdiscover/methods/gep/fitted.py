"""The search with fitted constants: runs of evolution and growths of trees, which share one front.

Each has its own small sample of rows. Every decision rests on counts of generations, so a
seed gives one result however busy the machine is.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
import sympy

from eqdiscover.methods.gep.archive import FAINT, FIRST_ROWS, PRICE, Archive
from eqdiscover.methods.gep.audit import Audit
from eqdiscover.methods.gep.bank import Bank
from eqdiscover.methods.gep.expressing import Expresser
from eqdiscover.methods.gep.fitting import Fitter, Front, Part
from eqdiscover.methods.gep.functions import FUNCTIONS
from eqdiscover.methods.gep.genetics import Breeder, Chromosome
from eqdiscover.methods.gep.grafting import Grafter
from eqdiscover.methods.gep.growth import Grower
from eqdiscover.methods.gep.least_squares import FLOOR
from eqdiscover.methods.gep.options import Options
from eqdiscover.methods.gep.pruning import pruned
from eqdiscover.methods.gep.rounding import Rounder
from eqdiscover.methods.gep.search import Formula, Generation
from eqdiscover.methods.gep.symbolic import expression
from eqdiscover.methods.gep.table import Table

ROWS = 128
MOST_ROWS = 4096
CLOSE = 1e-8  # as near as the derivatives of a simulation tend to get
STALL = 3
LONGEST_RUN = 15
RUNS_PER_GROWTH = 4
GROWTH_EFFORT = 2  # generations that take as long as growing one tree
FAINT_EFFORT = 20  # what a faint signal gets before it is looked for in more rows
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
# So do the growths, each with its functions and its number of steps.
GROWTHS = (
    (tuple(FUNCTIONS), 1),
    (("sqrt", "asin", "acos", "atan"), 3),
    (("sin", "sqrt"), 3),
    (("exp", "tanh", "log"), 3),
    (("square", "sqrt", "exp"), 4),
    (tuple(FUNCTIONS), 4),
    (("sqrt",), 5),
)


class FittedSearch:
    def __init__(
        self, options: Options, table: Table, audit: Audit, rng: np.random.Generator
    ) -> None:
        self._options, self._table, self._audit, self._rng = options, table, audit, rng
        self._max_terms = audit.question.max_terms or UNLIMITED
        self._breeders = [Breeder(_within(f, options), len(table.terminals)) for f in FAMILIES]
        self._bank, self._archive = Bank(), Archive(table, self._max_terms, audit)
        self._functions = _spelled(options.functions)
        self._effort = 0.0  # in generations, where one on many rows counts for several

    def generations(self) -> Iterator[Generation]:
        archive = self._archive
        gained, record, audit_at = 0.0, archive.best(), self._options.patience / 2
        for stage in self._stages():
            yield from stage
            if (leader := archive.leader(record)) is not record:
                gained, record = self._effort, leader
            if self._effort >= min(gained + self._patience(), self._options.generations):
                return
            if self._effort >= audit_at:
                audit_at *= 2
                if self._is_down_to_noise():
                    return
            if self._effort > FAINT_EFFORT and archive.best().error > FAINT and archive.add_rows():
                record = archive.best()

    def _stages(self) -> Iterator[Iterable[Generation]]:
        """Runs of evolution and steps of growth, between which the search may stop."""
        for run in count():
            yield self._run(self._breeders[run % len(FAMILIES)], self._fitter_for(run))
            turn, place = divmod(run, RUNS_PER_GROWTH)
            if place == 0 and self._can_grow():
                yield from self._growth(*GROWTHS[turn % len(GROWTHS)])

    def _can_grow(self) -> bool:
        """A power law needs products and quotients, and a faint signal more rows than it gets."""
        is_clear = self._archive.rows <= FIRST_ROWS or self._archive.best().error < FAINT
        return is_clear and self._functions >= {"add", "mul", "div"}

    def _growth(self, family: Sequence[str], steps: int) -> Iterator[list[Generation]]:
        """Grow trees from power laws, and confirm the best of each step."""
        columns, target, _ = self._table.scaled(slice(FIRST_ROWS))
        fitter = replace(self._archive.fitter, columns=columns, target=target)
        rounder = Rounder(self._table, fitter, self._functions)
        grower = Grower(self._table, self._functions & {*family, "mul", "div"}, self._rng)
        for beam in grower.levels(steps):
            for state in beam:
                self._archive.confirm(fit.parts for fit in rounder.fits(state.formula()))
            self._effort += GROWTH_EFFORT * len(beam)
            errors = sorted(state.error for state in beam)
            yield [Generation(errors[0], errors[len(errors) // 2], self._archive.best().error)]

    def front(self) -> list[Formula]:
        return self._archive.formulas(self._archive.fits())

    def runners_up(self) -> list[Formula]:
        return self._archive.runners_up()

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
        is_exact |= best.error < CLOSE and not self._audit.has_independent_rows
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
        """Confirm a run's front, what pruning leaves of it, and the best sums in the bank."""
        archive = self._archive
        starts = dict.fromkeys([front.best(fitter.price), front.best(8 * fitter.price)])
        fits = [*front.fits(), *(pruned(start, fitter) for start in starts)]
        archive.confirm(fit.parts for fit in fits)
        archive.confirm(self._bank.sums(archive.fitter, archive.best().parts))


def _score(chromosome: Chromosome, expresser: Expresser, front: Front) -> float:
    """Set a chromosome's fitness, offer its fit to the front, and give its error."""
    fit = expresser.fit(chromosome)
    chromosome.fitness.values = (fit.cost(expresser.fitter.price),)
    front.offer(fit)
    return fit.error


def _within(family: Sequence[str], options: Options) -> Options:
    kept = [name for name in options.functions if name in family or FUNCTIONS[name].arity == 2]
    return replace(options, functions=kept or options.functions)


def _spelled(functions: Sequence[str]) -> set[str]:
    """The functions, and those that a fitted constant makes of them."""
    twins = {"sub": "add", "cos": "sin", "power": "sqrt", "mul": "square"}
    return {*functions, *(twins.get(name, name) for name in functions)}

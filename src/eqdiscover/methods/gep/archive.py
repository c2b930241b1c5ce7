"""The front that all runs share, confirmed on more rows than any one run sees."""

import math
from collections.abc import Iterable, Sequence

import sympy

from eqdiscover.methods.gep.audit import Audit
from eqdiscover.methods.gep.exclusion import Exclusion
from eqdiscover.methods.gep.fitting import NOTHING, Fit, Fitter, Front, Part
from eqdiscover.methods.gep.forms import Sum
from eqdiscover.methods.gep.search import Formula
from eqdiscover.methods.gep.symbolic import formula
from eqdiscover.methods.gep.table import Table

FIRST_ROWS = 1024
MORE_ROWS = 16
PRICE = 0.05  # the most that a unit of size must gain, in log error
CHANCE = 5.0  # and the least, in chi-squared
SHARE = 0.03  # between those, this much of what can be explained
PROGRESS = 0.015  # the same share, where it only decides whether to go on
FAINT = 0.5  # a fit that leaves more than this unexplained is only a best attempt
FAINT_GAIN = 1.1  # which must explain this many times more for each further unit of size
EXACT = 1e-19
NEARLY_EXACT = 1e-4
RUNNERS_UP = 5
RUNNER_UP_MARGIN = 6  # in prices of a unit of size, before round constants are counted
TIE = 4  # and after
ROUND = 0.05  # the distance from 0 or 1 within which a constant may come to be rounded


class Archive:
    def __init__(self, table: Table, max_terms: int, audit: Audit) -> None:
        self._table, self._max_terms, self._audit = table, max_terms, audit
        self.allowed = Exclusion(table)
        self._front = Front()
        self._exact: dict[Fit, bool] = {}
        self._use_rows(FIRST_ROWS)

    @property
    def rows(self) -> int:
        return len(self.fitter.target)

    def confirm(self, candidates: Iterable[Sequence[Part]]) -> None:
        """Refit each set of parts to convergence, and keep it if it is the best of its size."""
        for parts in candidates:
            if (key := frozenset(parts)) not in self._confirmed:
                self._confirmed.add(key)
                self._front.offer(fit := self.fitter.fit(parts))
                if fit.error < self._by_form.get(_form(fit), NOTHING).error:
                    self._by_form[_form(fit)] = fit
        # The price of size follows what can be explained, or a faint signal could never pay it.
        explained = -math.log(self._front.fits()[-1].error + EXACT)
        # Errors of derivatives do not average out over the rows, as those of a table do.
        systematic = 0 if self._audit.has_independent_rows else min(PRICE, SHARE * explained)
        self.fitter.price = max(systematic, CHANCE / self.rows)

    def add_rows(self) -> bool:
        """Confirm on more rows from now on, if there are more. They can show a fainter signal."""
        if has_more := self.rows < len(self._table):
            self._use_rows(MORE_ROWS * self.rows)
        return has_more

    def fits(self) -> list[Fit]:
        """The front up to its cheapest fit, or to its first exact one: the rest fit only errors."""
        fits, cheapest = [], self._front.best(self.fitter.price)
        for fit in self._front.fits():
            fits.append(fit)
            if fit.size >= cheapest.size or fit.error < EXACT or self._exact.get(fit):
                break
        while fits[-1].error > FAINT and any(_outweighs(fit, fits[-1]) for fit in fits[:-1]):
            fits.pop()
        if fits[-1].error < EXACT:  # which refutes its mimics, however closely a judge refits them
            fits = [fit for fit in fits[:-1] if not _is_mimic(fit)] + fits[-1:]
        return fits

    def best(self) -> Fit:
        return self.fits()[-1]

    def leader(self, earlier: Fit) -> Fit:
        """A fit that is real progress on an earlier one, or else that one.

        Small corrections can be added to a close fit without end, so size is dearer here.
        """
        price = max(self.fitter.price, -PROGRESS * math.log(self.best().error + EXACT))
        cheapest = min(self.fits(), key=lambda fit: fit.cost(price))
        return cheapest if cheapest.cost(price) < earlier.cost(price) - price / 2 else earlier

    def runners_up(self) -> list[Formula]:
        """The formulas off the front that are cheapest once their round constants come free."""
        price, seen = self.fitter.price, set(map(_form, self.fits()))
        bar = self.best().cost(price / 2) + RUNNER_UP_MARGIN * price
        costs = {fit: fit.cost(price / 2) for fit in self._by_form.values()}
        close = [fit for fit in costs if costs[fit] < bar and _form(fit) not in seen]
        close.sort(key=costs.__getitem__)

        def cost(entry: Formula) -> float:
            return math.log(entry.error + EXACT) + price * (entry.size / 4 + 2 * _unknowns(entry))

        limit = min(map(cost, self.formulas([self.best()])), default=0) + TIE * price
        ranked = sorted(self.formulas(close[: 8 * RUNNERS_UP]), key=cost)
        return [entry for entry in ranked[:RUNNERS_UP] if cost(entry) < limit]

    def formulas(self, fits: Iterable[Fit]) -> list[Formula]:
        entries = (formula(fit, self._table, self._norm) for fit in fits)
        return [entry for entry in entries if entry is not None]

    def has_exact_fit(self) -> bool:
        for fit in self.fits():
            if EXACT <= fit.error < NEARLY_EXACT and fit not in self._exact:
                entry = formula(fit, self._table, self._norm)
                self._exact[fit] = entry is not None and self._audit.explains(entry.terms)
            if fit.error < EXACT or self._exact.get(fit):
                return True
        return False

    def _use_rows(self, count: int) -> None:
        columns, target, self._norm = self._table.scaled(slice(count))
        price = CHANCE / len(target)
        self.fitter = Fitter(columns, target, price, self._max_terms, self.allowed, 40, 1e-4)
        self._confirmed: set[frozenset[Part]] = set()
        self._by_form: dict[Sum, Fit] = {}
        earlier, self._front = self._front, Front()
        self.confirm(fit.parts for fit in earlier.fits())


def _form(fit: Fit) -> Sum:
    return tuple(part.term for part in fit.parts)


def _is_mimic(fit: Fit) -> bool:
    return fit.error < NEARLY_EXACT and any(part.constants for part in fit.parts)


def _outweighs(smaller: Fit, larger: Fit) -> bool:
    return (1 - smaller.error) * FAINT_GAIN ** (larger.size - smaller.size) > 1 - larger.error


def _unknowns(entry: Formula) -> int:
    """The coefficients, and the inner constants that are near neither 0 nor 1."""
    numbers = [abs(float(n)) for term in entry.terms for n in term.atoms(sympy.Float)]
    return len(entry.terms) + sum(min(number, abs(number - 1)) > ROUND for number in numbers)

"""Hill climbing from the best fits of a run, which finishes what evolution has nearly found."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from eqdiscover.methods.gep import forms, neighbours
from eqdiscover.methods.gep.fitting import Fit, Fitter, Part, offspring
from eqdiscover.methods.gep.forms import Sum, Term
from eqdiscover.methods.gep.least_squares import FLOOR
from eqdiscover.methods.gep.starts import STARTS, WAVE_STARTS, starting_draws, waves

MOST_STEPS = 6
GROWING_PARTS = 2
SHORT = 10  # an exact fit of this size is left alone
FEW_STARTS = 3
GAIN = 2  # in units of size


@dataclass(frozen=True)
class Climber:
    """Builds only with `monomials` that genes have expressed, and with the chosen `functions`.

    `offset` is a random number, so that no two climbs try the same starting constants.
    """

    fitter: Fitter
    monomials: Sequence[Term]
    functions: Collection[str]
    offset: float

    def climb(self, fit: Fit) -> Iterator[Fit]:
        """Prune, then take the best step to a larger form, and so on while the cost falls."""
        yield (fit := self._pruned(fit))
        for _ in range(MOST_STEPS):
            if fit.error < FLOOR and fit.size < SHORT:
                return
            step = self._pruned(min(self._richer(fit), key=self._cost, default=fit))
            if self._cost(step) > self._cost(fit) - GAIN * self.fitter.price:
                return
            yield (fit := step)

    def _cost(self, fit: Fit) -> float:
        return fit.cost(self.fitter.price)

    def _pruned(self, fit: Fit) -> Fit:
        bar = self._cost(fit) - 0.02 * self.fitter.price
        simpler = next((new for new in self._simpler(fit) if self._cost(new) < bar), None)
        return fit if simpler is None else self._pruned(simpler)

    def _simpler(self, fit: Fit) -> Iterator[Fit]:
        for part, others in _parts(fit):
            if any(other.constants for other in others):
                yield self.fitter.fit(others)
            for terms in _distinct(neighbours.simpler(part.term), part):
                if sum(map(forms.size, terms)) <= forms.size(part.term):
                    yield self._replaced(part, others, terms)

    def _richer(self, fit: Fit) -> Iterator[Fit]:
        """Only the largest parts grow, as small ones seldom hide anything and may be many."""
        for place, (part, others) in enumerate(_parts(fit)):
            is_large = place >= len(fit.parts) - GROWING_PARTS
            if is_large and part.term:
                candidates = neighbours.richer(part.term, self.monomials, self.functions)
                yield from (self._replaced(part, others, t) for t in _distinct(candidates, part))
            if is_large or len(part.term) == 1:
                for terms in _distinct(neighbours.rebuilt(part.term, self.functions), part):
                    yield self._replaced(part, others, terms, STARTS)

    def _replaced(
        self, part: Part, others: list[Part], terms: Sum, starts: int = FEW_STARTS
    ) -> Fit:
        starts = WAVE_STARTS if waves(terms) > waves([part.term]) else starts
        draws = starting_draws(self.offset, starts)
        return self.fitter.fit([*others, *(offspring(term, [part]) for term in terms)], draws)


def _parts(fit: Fit) -> Iterator[tuple[Part, list[Part]]]:
    for place, part in enumerate(fit.parts):
        yield part, [*fit.parts[:place], *fit.parts[place + 1 :]]


def _distinct(candidates: Iterable[Sum], part: Part) -> list[Sum]:
    return [
        terms for terms in dict.fromkeys(map(forms.additive, candidates)) if terms != (part.term,)
    ]

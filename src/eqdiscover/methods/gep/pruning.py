"""Taking out of a fit whatever does not earn its size."""

from collections.abc import Iterator

from eqdiscover.methods.gep.fitting import Fit, Fitter, offspring
from eqdiscover.methods.gep.forms import (
    ALGEBRAIC,
    ONE,
    Factor,
    Sum,
    Term,
    add,
    additive,
    apply,
    as_sum,
    multiply,
    raised,
    size,
)
from eqdiscover.methods.gep.starts import starting_draws

_DRAWS = starting_draws(0.0, 3)


def pruned(fit: Fit, fitter: Fitter) -> Fit:
    """Take the first step to a simpler form that lowers the cost, for as long as there is one."""
    bar = fit.cost(fitter.price) - 0.02 * fitter.price
    step = next((new for new in _simpler_fits(fit, fitter) if new.cost(fitter.price) < bar), None)
    return fit if step is None else pruned(step, fitter)


def _simpler_fits(fit: Fit, fitter: Fitter) -> Iterator[Fit]:
    for place, part in enumerate(fit.parts):
        others = [*fit.parts[:place], *fit.parts[place + 1 :]]
        if any(other.constants for other in others):
            yield fitter.fit(others)
        for terms in dict.fromkeys(map(additive, simpler(part.term))):
            if terms != (part.term,) and sum(map(size, terms)) <= size(part.term):
                yield fitter.fit([*others, *(offspring(term, [part]) for term in terms)], _DRAWS)


def simpler(term: Term) -> Iterator[Sum]:
    """The forms with a factor, a power, a function or a summand less."""
    for place, factor in enumerate(term):
        rest = as_sum(term[:place] + term[place + 1 :])
        for replacement in _simpler_factors(factor):
            yield multiply(rest, replacement)


def _simpler_factors(factor: Factor) -> Iterator[Sum]:
    yield (ONE,)
    if abs(factor.power) != 1:
        yield as_sum((factor._replace(power=1 if factor.power > 0 else -1),))
    if factor.kind == "power":
        yield from (raised(factor.argument, power) for power in (1, -1, 2, -2, 0.5, -0.5))
    elif factor.kind not in ALGEBRAIC:
        yield raised(factor.argument, factor.power)
    for place, summand in enumerate(factor.argument):
        rest = factor.argument[:place] + factor.argument[place + 1 :]
        for change in ((), *simpler(summand)):
            if (argument := add(rest, change)) and argument != factor.argument:
                base = argument if factor.kind == "sum" else apply(factor.kind, argument)
                yield raised(base, factor.power)

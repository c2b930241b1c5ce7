"""Terms that an equation lacks, in the library or just beyond it, and terms it barely needs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sympy

from eqdiscover import policy
from eqdiscover.algebra.symbols import symbol, symbol_names
from eqdiscover.fit.base import FitT
from eqdiscover.fit.screen import Screen
from eqdiscover.fit.space import Columns, merged, with_slopes
from eqdiscover.judge.search import Search, for_equation, screen_at, started
from eqdiscover.model.library import Question
from eqdiscover.model.model import Column


class Omission(NamedTuple):
    """The term whose addition helps most. It is `proven` if it would be chosen, and be sure."""

    term: sympy.Expr
    proven: bool


def find_omission(search: Search[FitT], screen: Screen, equation: int) -> Omission | None:
    space, chosen = search.space, search.leader
    offered = [c for c in merged(space.library, space.pool) if c.equation == equation]
    within = _best_addition(search, screen, offered, equation)
    present = [*chosen.model.written, *chosen.model.columns]
    terms = [column.expression for column in present if column.equation == equation]
    probes = [Column(equation, term) for term in beyond(space.questions[equation], terms)]
    if not probes or (within and within.proven):
        return within
    wide = screen_at(search.estimator, chosen, probes)
    outside = _best_addition(search, wide, probes, equation)
    return outside if outside and outside.proven else within


def _best_addition(
    search: Search[FitT], whole: Screen, offered: Sequence[Column], equation: int
) -> Omission | None:
    chosen, estimator, price = search.leader, search.estimator, search.space.price
    own = with_slopes(chosen.model.columns_of(equation))
    screen = for_equation(whole, chosen.model, equation).given(own, equation)
    others = [column for column in offered if column not in own and screen.usable(column)]
    if not others:
        return None
    gains = np.square(screen.vectors(others).T @ screen.target) * screen.total
    best, forecast = others[int(gains.argmax())], gains.max() - policy.ERROR_MARGIN * chosen.error
    # Terms from outside the library are many, so chance alone lets the best of them gain more.
    outside = not search.space.in_library(best)
    hint = (1 + policy.OUTSIDE_COST * outside) * price - policy.HINT_MARGIN
    if forecast < hint:
        return None
    model = started(estimator, whole, chosen, (*chosen.model.columns, best))
    if not (wider := search.fits.get(model) or estimator.fit(model, chosen)):
        return None
    gain = wider.gain(chosen) - search.selection.allowance(wider, 1)
    if gain < hint:
        return None
    return Omission(best.term, gain > price + policy.PROOF_MARGIN)


def unproven_term(search: Search[FitT], whole: Screen, equation: int) -> sympy.Expr | None:
    """A chosen term whose need the data only hints at."""
    model = search.leader.model
    own, screen = model.columns_of(equation), for_equation(whole, model, equation)
    needed = screen.misfit(with_slopes(own)) + search.space.price + policy.PROOF_MARGIN
    for column in own:
        others: Columns = tuple(other for other in own if other != column)
        if screen.misfit(with_slopes(others)) < needed:
            return column.expression
    return None


def blind_share(search: Search[FitT], whole: Screen, equation: int) -> float:
    """The share of the left side that a further term must make to reach its price."""
    chosen = search.leader
    total = for_equation(whole, chosen.model, equation).total
    return math.sqrt((search.space.price + policy.ERROR_MARGIN * chosen.error) / (total or 1e-300))


def beyond(question: Question, chosen: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """Terms just past the library's edge, which would take up what a truncated series leaves."""
    variables = question.variables
    if not variables.order(question.target):
        return []
    used = variables.derivatives(chosen)
    terms: list[sympy.Expr] = []
    for name in dict.fromkeys(derivative.field for derivative in used.values()):
        field = symbol(name)
        terms += [field**4, field**5, field * abs(field)]
        for axis in variables.space:
            first, second = symbol(f"{name}_{axis}"), symbol(f"{name}_{axis * 2}")
            if second in question.symbols:
                terms += [field**3 * first, field * first**2, first * second]
    for term in chosen:
        names = [name for name in symbol_names([term]) if name in variables.fields]
        terms += [term.as_coeff_Mul()[1] * symbol(name) for name in names]
    known = {*question.terms, *question.excluded, *chosen, question.target}
    return [term for term in dict.fromkeys(terms) if term not in known]

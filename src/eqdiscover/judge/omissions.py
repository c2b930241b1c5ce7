"""Terms that an equation lacks, in the library or just beyond it, and terms it barely needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from eqdiscover.judge.design import Design, Fit
from eqdiscover.judge.search import SubsetSearch
from eqdiscover.model.library import Question
from eqdiscover.model.symbols import symbol, symbol_names

HINT = 10.0  # in chi-squared, for the best of 15 terms
PROOF = 24.0
FAINT_HINT = 4.5
LARGE_SHARE = 0.08


@dataclass(frozen=True)
class Omission:
    """The term whose addition helps most, and whether the data proves the need or hints at it.

    `gain` is the share of the residual that it accounts for.
    """

    term: sympy.Expr
    proven: bool = False
    gain: float = 0.0


def strongest_omission(design: Design, chosen: Fit, tolerance: float) -> Omission | None:
    """`tolerance` is the gain that numerical error could account for."""
    terms = design.regression.terms
    others = [index for index in range(len(terms)) if index not in chosen.subset]
    best = SubsetSearch(design.matrix, others).best_addition(chosen.subset)
    if best is None:
        return None
    chances = _chances(len(others))
    for index in [best, *(index for index in others if terms[index].is_Symbol)]:
        wider = design.fit((*chosen.subset, index))
        gain = chosen.misfit - wider.misfit - tolerance
        # A plain term that would be large deserves a mention on less evidence.
        likely = terms[index].is_Symbol and abs(wider.shares[-1]) > LARGE_SHARE
        if gain > (FAINT_HINT if likely else HINT + chances) * wider.variance:
            proven = gain > (PROOF + chances) * wider.variance
            return Omission(terms[index], proven, gain / chosen.residual)
    return None


def unproven_term(design: Design, chosen: Fit) -> sympy.Expr | None:
    """A chosen term whose need the data only hints at, by the standard that an omission meets."""
    needed = (PROOF + _chances(len(design.regression.terms))) * chosen.variance
    for index in chosen.subset:
        without = design.fit(tuple(other for other in chosen.subset if other != index))
        if without.misfit - chosen.misfit < needed:
            return design.regression.terms[index]
    return None


def _chances(terms: int) -> float:
    """What the best of so many terms gains by chance, beyond the best of 15."""
    return 2 * math.log(max(terms / 15, 1))


def sentinels(question: Question, chosen: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """Terms just past the library's edge, which would take up what a truncated series leaves."""
    variables = question.variables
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
        terms += [term * symbol(name) for name in symbol_names([term]) if name in variables.fields]
    known = {*question.terms, *question.excluded, *chosen, question.target}
    return [term for term in dict.fromkeys(terms) if term not in known]

"""Fitted forms as SymPy expressions in the user's units."""

import math
from collections.abc import Iterator

import numpy as np
import sympy

from eqdiscover.methods.gep.fitting import Fit, Part
from eqdiscover.methods.gep.forms import ONE, Factor, Term, is_monomial
from eqdiscover.methods.gep.functions import FUNCTIONS
from eqdiscover.methods.gep.interpreter import is_weighted
from eqdiscover.methods.gep.search import Formula
from eqdiscover.methods.gep.table import Table

Scaled = tuple[float, sympy.Expr]
"""A number, and the expression that it multiplies."""


def formula(fit: Fit, table: Table, norm: float) -> Formula | None:
    """A fit to a target that was divided by `norm`, unless its numbers overflow in these units."""
    coefficients: dict[sympy.Expr, float] = {}
    for part, weight in zip(fit.parts, fit.weights, strict=True):
        number, term = expression(part, table)
        factor, term = term.as_coeff_Mul()
        if not math.isfinite(number) or term.has(sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
            return None
        coefficients[term] = coefficients.get(term, 0.0) + float(number * factor) * weight * norm
    return Formula(tuple(coefficients), tuple(coefficients.values()), fit.size, fit.error)


def expression(part: Part, table: Table) -> Scaled:
    """The part's term, and the factor that takes it back to the scaled units of the search."""
    with np.errstate(all="ignore"):
        return _Reader(table, iter(part.constants)).term(part.term)


class _Reader:
    """Takes constants in the order in which the interpreter holds them."""

    def __init__(self, table: Table, constants: Iterator[float]) -> None:
        self.table, self.constants = table, constants

    def term(self, term: Term) -> Scaled:
        factors = [self.factor(factor) for factor in term]
        return math.prod(n for n, _ in factors), sympy.Mul(*(e for _, e in factors))

    def factor(self, factor: Factor) -> Scaled:
        number, base = self.base(factor)
        power = next(self.constants) if factor.kind == "power" else factor.power
        if factor.kind == "power" or power % 1:
            number, base = (number, base) if number > 0 else (-number, -base)
        exponent = sympy.Float(power) if factor.kind == "power" else sympy.Rational(power)
        return np.float64(number) ** power, base**exponent

    def base(self, factor: Factor) -> Scaled:
        if factor.kind == "terminal":
            return 1 / self.table.scales[factor.column], self.table.terminals[factor.column]
        summands = self.argument(factor)
        if factor.kind in ("sum", "power", "abs"):
            number, total = _normalised(summands, all(map(is_monomial, factor.argument)))
            return (abs(number), sympy.Abs(total)) if factor.kind == "abs" else (number, total)
        if factor.kind == "sin":
            return _wave(summands)
        return 1.0, FUNCTIONS[factor.kind].symbolic(_total(summands))

    def argument(self, factor: Factor) -> list[Scaled]:
        summands = []
        for term in filter(None, factor.argument):
            number, summand = self.term(term)
            weight = next(self.constants) if is_weighted(factor) else 1.0
            summands.append((weight * number, summand))
        if ONE in factor.argument:
            summands.append((next(self.constants), sympy.S.One))
        return summands


def _total(summands: list[Scaled]) -> sympy.Expr:
    return sympy.Add(*(sympy.Float(number) * summand for number, summand in summands))


def _normalised(summands: list[Scaled], polynomial: bool) -> Scaled:
    """Take one weight outside, to give `x**2 + 0.5` and `1 + 2*exp(x)`."""
    place = -2 if polynomial and summands[-1][1] == 1 and len(summands) > 1 else -1
    number, leader = summands.pop(place)
    number = np.float64(number)
    return number, leader + _total([(weight / number, other) for weight, other in summands])


def _wave(summands: list[Scaled]) -> Scaled:
    """A sine or a cosine, whichever has the smaller phase."""
    *varying, (phase, one) = summands
    quarters = round(phase / (math.pi / 2))
    argument = _total([*varying, (phase - quarters * math.pi / 2, one)])
    wave = sympy.cos(argument) if quarters % 2 else sympy.sin(argument)
    sign, wave = wave.as_coeff_Mul()
    return float(sign) * (-1 if quarters % 4 >= 2 else 1), wave

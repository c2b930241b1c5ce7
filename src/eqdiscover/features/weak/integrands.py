"""The symbolic side of the weak form: derivatives that can move out, and the noise's bias."""

from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import sympy

from eqdiscover.algebra.symbols import Variables, symbol
from eqdiscover.model.model import Column

PAIR = "&"  # joins two names into that of their noises' covariance


class Integrand(NamedTuple):
    """A term as `factor` times the derivative of `inner` with the given orders."""

    factor: float
    orders: tuple[int, ...]
    inner: sympy.Expr


@lru_cache(maxsize=8192)
def integrands(term: sympy.Expr, variables: Variables) -> tuple[Integrand, ...]:
    """A sum's parts, each with as many derivatives outside as plain rules can move there."""
    return tuple(_integrand(part, variables) for part in sympy.Add.make_args(term))


def _integrand(part: sympy.Expr, variables: Variables) -> Integrand:
    factor, term = part.as_coeff_Mul()
    if isinstance(term, sympy.Derivative):  # unevaluated, as in the curl of a term
        scale, orders, inner = _integrand(term.expr, variables)
        counts = [term.variables.count(symbol(axis)) for axis in variables.axes]
        return Integrand(float(factor) * scale, tuple(map(int.__add__, orders, counts)), inner)
    derivatives = [(s, d) for s, d in variables.derivatives([term]).items() if any(d.orders)]
    if len(derivatives) == 1:
        name, derivative = derivatives[0]
        field, powers = symbol(derivative.field), dict(term.as_powers_dict())
        power = powers.pop(field, 0)
        flux = sum(derivative.orders) == 1 and sympy.S(power).is_Integer and power > 0
        if powers == {symbol(name): 1} and (flux or power == 0):
            scale = float(factor) / float(power + 1)
            return Integrand(scale, derivative.orders, field ** (power + 1))
    return Integrand(float(factor), (0,) * len(variables.axes), term)


@lru_cache(maxsize=8192)
def slope(expression: sympy.Expr, name: str) -> sympy.Expr:
    """The partial derivative. Monomials skip SymPy's general rule, which is many times slower."""
    variable = symbol(name)
    if variable not in expression.free_symbols:
        return sympy.S.Zero
    if expression.is_Add:
        return sympy.Add(*(slope(part, name) for part in expression.args))
    factors = sympy.Mul.make_args(expression)
    holders = [f for f in factors if variable in f.free_symbols]
    base, power = holders[0].as_base_exp()
    if len(holders) == 1 and base == variable and power.is_Integer:
        return sympy.Mul(
            power, variable ** (power - 1), *(f for f in factors if f is not holders[0])
        )
    return expression.diff(variable)


@lru_cache(maxsize=8192)
def noise_bias(expression: sympy.Expr, variables: Variables) -> sympy.Expr:
    """What Gaussian noise adds to the expression on average, in terms of the noisy values.

    For u**2 it is the variance and for u**3 it is 3*u times that. It is exact for monomials up to
    degree five.
    """
    if expression.has(sympy.Float):  # differentiate once for all values of its constants
        column = Column.lifted(0, expression)
        return column._replace(term=noise_bias(column.term, variables)).expression
    first = _curvature(expression, variables)
    powers = [factor.as_base_exp() for factor in sympy.Mul.make_args(expression)]
    degree = sum(int(power) for base, power in powers if base.is_Symbol and power.is_Integer)
    return first - _curvature(first, variables) / 2 if degree >= 4 else first


def _curvature(expression: sympy.Expr, variables: Variables) -> sympy.Expr:
    used = variables.derivatives([expression])
    return sympy.Add(
        *(
            sympy.Mul(sympy.S.Half if a == b else 1, second, symbol(a + PAIR + b))
            for a, b in combinations_with_replacement(used, 2)
            if used[a].field == used[b].field and (second := slope(slope(expression, a), b)) != 0
        )
    )

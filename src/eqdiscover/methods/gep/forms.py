"""The normal form in which genes are fitted: sums of products, with their constants left implicit.

Every summand has a free weight, and every wave a free phase. So `x - ?*x` and `x` are one form,
`cos(x)` stands for `sin(a*x + b)`, and a change of units maps each form to itself.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple, TypeAlias

CACHE = 1 << 15
ALGEBRAIC = ("terminal", "sum")
KINDS = ("sin", "exp", "log", "tanh", "asin", "acos", "atan", "abs", "power")


class Factor(NamedTuple):
    """`kind(argument)**power`. A terminal has a `column` in place of an argument."""

    kind: str
    argument: "Sum"
    column: int = 0
    power: float = 1


Term: TypeAlias = tuple[Factor, ...]
Sum: TypeAlias = tuple[Term, ...]

ONE: Term = ()


def terminal(column: int) -> Sum:
    return ((Factor("terminal", (), column),),)


def is_monomial(term: Term) -> bool:
    """Whether the term is a product of powers of terminals, and so has no inner constant."""
    return all(factor.kind == "terminal" for factor in term)


def functions_of(term: Term) -> set[str]:
    """The functions that a term needs, besides arithmetic."""
    own = {factor.kind for factor in term if factor.kind not in ALGEBRAIC}
    own.update("sqrt" for factor in term if factor.power % 1)
    return own.union(*(functions_of(summand) for factor in term for summand in factor.argument))


@lru_cache(maxsize=CACHE)
def size(term: Term) -> int:
    """The description length of a term of the outer sum, where a constant costs as much as `x`."""
    return max(_length(term), 2)


def _length(term: Term) -> int:
    """About one for each symbol, function and constant."""
    return 1 + sum(map(_factor_size, term)) + any(factor.power < 0 for factor in term)


def _factor_size(factor: Factor) -> int:
    power = abs(factor.power)
    raising = min(int(power) - 1, 2) if power % 1 == 0 else 1 + (power > 1)
    if factor.kind == "terminal":
        return 1 + raising
    is_function = factor.kind != "sum"
    raising += factor.kind == "power" and len(factor.argument) > 1  # dearer than a quotient
    # Nested functions and continued fractions can mimic more than their length suggests.
    inner = [other.kind for term in factor.argument for other in term]
    nested = sum(kind not in ALGEBRAIC for kind in inner) if is_function else inner.count("sum")
    return is_function + sum(map(_length, factor.argument)) + raising + 2 * nested


def add(left: Sum, right: Sum) -> Sum:
    return tuple(sorted({*left, *right}))


def multiply(left: Sum, right: Sum) -> Sum:
    """A product is multiplied out unless that would give one inner constant several copies."""
    plain = [len(side) == 1 and is_monomial(side[0]) for side in (left, right)]
    if any(plain) or all(map(is_monomial, left + right)):
        return tuple(sorted({_product(a + b) for a in left for b in right}))
    return (_product(_as_term(left) + _as_term(right)),)


def divide(left: Sum, right: Sum) -> Sum:
    divisor = raised(right, -1)
    if len(right) > 1:
        return (_product(_as_term(left) + divisor[0]),)
    return multiply(left, divisor)


def _as_term(form: Sum) -> Term:
    return form[0] if len(form) == 1 else (Factor("sum", form),)


def raised(form: Sum, power: float) -> Sum:
    term = _as_term(form)
    if any(2 * factor.power * power % 1 for factor in term):  # powers stop at halves
        return form
    return as_sum(_product(tuple(f._replace(power=f.power * power) for f in term)))


def as_sum(term: Term) -> Sum:
    lone = len(term) == 1 and term[0].kind == "sum" and term[0].power == 1
    return term[0].argument if lone else (term,)


def _product(factors: Term) -> Term:
    """Collect powers and exponentials. Other factors stay apart, each with its own constants."""
    powers: dict[int, float] = {}
    exponent: Sum = ()
    others = []
    for factor in factors:
        if factor.kind == "terminal":
            powers[factor.column] = powers.get(factor.column, 0) + factor.power
        elif factor.kind == "exp":
            exponent = add(exponent, factor.argument)
        elif factor.kind != "power":
            others.append(factor)
        elif (free := factor._replace(power=1)) not in others:
            others.append(free)
    for column, power in powers.items():
        if power and Factor("power", terminal(column)) not in others:
            others.append(Factor("terminal", (), column, power))
    if exponent:
        others.append(Factor("exp", exponent))
    return tuple(sorted(others))


def apply(kind: str, argument: Sum) -> Sum:
    """A function of a sum. A wave gains a phase, and an exponential loses its constant factor."""
    varying = tuple(term for term in argument if term)
    if not varying:
        return (ONE,)
    if kind == "sin":
        argument = (ONE, *varying)
    return ((Factor(kind, varying if kind == "exp" else argument),),)


OPERATIONS: dict[str, Callable[..., Sum]] = {
    "add": add,
    "sub": add,
    "mul": multiply,
    "div": divide,
    "square": partial(raised, power=2),
    "sqrt": partial(raised, power=0.5),
    "cos": partial(apply, "sin"),
    **{kind: partial(apply, kind) for kind in KINDS},
}


def additive(form: Sum) -> Sum:
    """The terms that get an outer weight each, with powers of polynomials multiplied out."""
    return tuple(sorted({part for term in form for part in _expanded(term)}))


def _expanded(term: Term) -> Sum:
    result: Sum = (ONE,)
    for factor in term:
        if factor.kind == "terminal":
            result = multiply(result, ((factor,),))
        elif (
            factor.kind == "sum"
            and factor.power in (1, 2)
            and all(map(is_monomial, factor.argument))
        ):
            for _ in range(int(factor.power)):
                result = multiply(result, factor.argument)
        else:
            return (term,)
    return result

"""The forms that are one step from a term, smaller or larger."""

from collections.abc import Collection, Iterator, Sequence

from eqdiscover.methods.gep.forms import (
    ALGEBRAIC,
    ONE,
    Factor,
    Sum,
    Term,
    add,
    apply,
    as_sum,
    divide,
    is_monomial,
    multiply,
    raised,
    terminal,
)

DENOMINATORS = 12


def simpler(term: Term) -> Iterator[Sum]:
    """With a factor, a power, a function or a summand less."""
    for factor, rest in _factors(term):
        for replacement in _simpler_factor(factor):
            yield multiply(rest, replacement)


def richer(term: Term, monomials: Sequence[Term], functions: Collection[str]) -> Iterator[Sum]:
    """With a factor or a summand more, or another function, as far as `functions` can spell it."""
    sums = "add" in functions or "sub" in functions
    for factor, rest in _factors(term):
        if sums and factor.argument:
            for monomial in monomials:
                yield multiply(rest, _with_argument(factor, add(factor.argument, (monomial,))))
        for replacement in _other_functions(factor, functions):
            yield multiply(rest, replacement)
    if "mul" in functions:
        for variable in filter(_is_variable, monomials):
            yield multiply((term,), (variable,))
            for kind in ("exp", "power", "sin"):
                if kind in functions:
                    yield multiply((term,), apply(kind, (variable,)))
    if sums and "div" in functions:
        yield from _quotients(term, monomials[:DENOMINATORS])


def rebuilt(term: Term, functions: Collection[str]) -> Iterator[Sum]:
    """With all that depends on one terminal alone replaced by a single common shape."""
    for column in sorted(_columns(term)):
        rest: Sum = (ONE,)
        for factor in term:
            if factor.kind == "exp":
                others = tuple(s for s in factor.argument if _columns(s) != {column})
                rest = multiply(rest, apply("exp", others))
            elif _columns((factor,)) != {column}:
                rest = multiply(rest, as_sum((factor,)))
        for shape in _shapes(terminal(column), functions):
            yield multiply(rest, shape)


def _shapes(x: Sum, functions: Collection[str]) -> Iterator[Sum]:
    yield from (apply(kind, x) for kind in ("sin", "exp", "power", "tanh") if kind in functions)
    if {"add", "mul"} <= set(functions):
        square = multiply(x, x)
        if "exp" in functions:
            yield apply("exp", add(x, square))
        for polynomial in (add((ONE,), x), add((ONE,), square), add((ONE, *x), square)):
            if "power" in functions:
                yield apply("power", polynomial)
            if "div" in functions:
                yield from (divide(top, polynomial) for top in ((ONE,), x, square, (ONE, *x)))


def _columns(term: Term) -> set[int]:
    own = {factor.column for factor in term if factor.kind == "terminal"}
    return own.union(*(_columns(summand) for factor in term for summand in factor.argument))


def _factors(term: Term) -> Iterator[tuple[Factor, Sum]]:
    for place, factor in enumerate(term):
        yield factor, as_sum(term[:place] + term[place + 1 :])


def _is_variable(term: Term) -> bool:
    return len(term) == 1 and term[0].power == 1


def _with_argument(factor: Factor, argument: Sum) -> Sum:
    return raised(argument if factor.kind == "sum" else apply(factor.kind, argument), factor.power)


def _simpler_factor(factor: Factor) -> Iterator[Sum]:
    yield (ONE,)
    if abs(factor.power) != 1:
        yield as_sum((factor._replace(power=1 if factor.power > 0 else -1),))
    if factor.kind == "power":
        yield from (raised(factor.argument, power) for power in (1, -1, 2, -2, 0.5, -0.5))
    elif factor.kind not in ALGEBRAIC:
        yield raised(factor.argument, factor.power)
    for place, summand in enumerate(factor.argument):
        rest = factor.argument[:place] + factor.argument[place + 1 :]
        if factor.kind == "sum" and summand and is_monomial(summand):  # it may be a common factor
            quotient = raised(divide(factor.argument, (summand,)), factor.power)
            yield multiply(raised((summand,), factor.power), quotient)
        for change in ((), *simpler(summand)):
            if (argument := add(rest, change)) and argument != factor.argument:
                yield _with_argument(factor, argument)


def _other_functions(factor: Factor, functions: Collection[str]) -> Iterator[Sum]:
    """Over a short range, exp(z), 1/(1 + z) and (1 + z)**c are easily taken for each other."""
    if factor.kind in ("sum", "exp", "power") and len(argument := add(factor.argument, (ONE,))) > 1:
        if "div" in functions:
            yield raised(argument, -1)
        if "sqrt" in functions:
            yield from (raised(argument, 0.5), raised(argument, -0.5))
        yield from (apply(kind, argument) for kind in ("exp", "power") if kind in functions)
    if factor.kind == "sin" and len(factor.argument) > 2:  # half of a standing wave travels
        for summand in factor.argument[1:]:
            others = tuple(other for other in factor.argument if other != summand)
            yield multiply(apply("sin", (summand,)), apply("sin", others))
    if "square" in functions and factor.kind in ("sum", "sin", "tanh", "log"):
        yield raised(((factor,),), 2)


def _quotients(term: Term, monomials: Sequence[Term]) -> Iterator[Sum]:
    """With one more denominator, or with a sum in place of the monomial in front."""
    front = tuple(factor for factor in term if factor.kind == "terminal")
    rest = tuple(factor for factor in term if factor.kind != "terminal")
    for monomial in monomials:
        if monomial:
            yield divide((term,), (ONE, monomial))
        if rest and monomial != front:
            yield multiply(add((front,), (monomial,)), (rest,))

"""The search space: which symbols and terms may stand on the right of a target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

import sympy

from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import MAX_DERIVATIVE, Variables, symbol
from eqdiscover.errors import UserError, require_whole, unknown_name
from eqdiscover.model.model import Parameter

MAX_LIBRARY = 1000
MAX_DEGREE = 12


@dataclass(frozen=True, kw_only=True)
class LibraryOptions:
    """The `library.*` keys. `reason` says why a benchmark's library differs from the usual one."""

    kind: str = "standard"
    variables: Sequence[str] | None = None
    max_derivative: int = 4
    max_degree: int = 3
    extra: Sequence[str] = ()
    exclude: Sequence[str] = ()
    max_terms: int | None = None
    only: Sequence[str] | None = None
    reason: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in ("standard", "products"):
            raise unknown_name("library.kind", str(self.kind), ["standard", "products"])
        require_whole("library.max_derivative", self.max_derivative, 0, MAX_DERIVATIVE)
        require_whole("library.max_degree", self.max_degree, 1, MAX_DEGREE)
        if self.max_terms is not None:
            require_whole("library.max_terms", self.max_terms, 1, MAX_LIBRARY)
        for key in ("variables", "extra", "exclude", "only"):
            entries = getattr(self, key)
            if isinstance(entries, str | int | float):
                object.__setattr__(self, key, [str(entries)])
            elif entries is not None:
                _check_size(len(entries))


@dataclass(frozen=True)
class Question:
    """One left-hand side, and the space in which to look for its right-hand side.

    Linear methods choose among `terms`; GEP builds its own from `symbols`. With `known_form`,
    nothing is searched and all of `terms` are fitted. A `closed` library is not to be widened.
    `written` is the part of the right side that the user gave. `constants` and the known `starts`
    of states are those of the whole model. `totals` are sums of fields that the data keeps
    constant, with their values.
    """

    target: sympy.Expr
    variables: Variables
    symbols: tuple[sympy.Symbol, ...]
    terms: tuple[sympy.Expr, ...]
    excluded: frozenset[sympy.Expr] = frozenset()
    max_terms: int | None = None
    known_form: bool = False
    closed: bool = False
    written: sympy.Expr = sympy.S.Zero
    constants: tuple[Parameter, ...] = ()
    starts: tuple[tuple[str, sympy.Expr], ...] = ()
    totals: tuple[tuple[sympy.Expr, float], ...] = ()


def build_question(
    target: sympy.Expr, variables: Variables, options: LibraryOptions, *, derivatives: bool = True
) -> Question:
    """The library for one target. Without `derivatives`, it is made of a table's columns."""
    symbols = _symbols(target, variables, options, derivatives)
    excluded = frozenset(_parse_terms(options.exclude, variables))
    if options.only is not None:
        terms = _parse_terms(options.only, variables)
        if not terms:
            raise UserError("library.only is empty. List the terms to fit, or leave it out.")
    else:
        if options.kind == "standard":
            terms = _standard(symbols, variables, options.max_degree)
        else:
            terms = _products(symbols, options.max_degree)
        terms += _parse_terms(options.extra, variables)
    kept = tuple(term for term in dict.fromkeys(terms) if term not in excluded)
    _check_size(len(kept))
    if target in kept:
        raise UserError(f"the target {target} is in its own library. Remove it from the library.")
    if not kept:
        raise UserError("library.exclude removes every term. Exclude fewer.")
    known_form = options.only is not None
    closed = options.kind == "products"
    return Question(
        target, variables, symbols, kept, excluded, options.max_terms, known_form, closed
    )


def _symbols(
    target: sympy.Expr, variables: Variables, options: LibraryOptions, derivatives: bool
) -> tuple[sympy.Symbol, ...]:
    if options.variables is not None:
        chosen = [parse(name, variables) for name in options.variables]
        if not chosen or not all(entry.is_Symbol for entry in chosen):
            raise UserError(
                "library.variables takes plain symbols such as [u,u_x,t]. "
                "Put other expressions in library.extra."
            )
        return tuple(dict.fromkeys(chosen))
    if derivatives:
        names = [*variables.fields, *_space_derivatives(variables, options.max_derivative)]
        for name in variables.derivatives([target]):
            if name.endswith("_tt"):  # damping
                names.append(name[:-1])
    else:
        names = [*variables.axes, *variables.fields]
    leading = _leading_symbol(target, variables)
    # A field that is the target cannot explain itself, and nor can its own derivatives.
    own = leading if leading in variables.fields else None
    return tuple(
        symbol(name)
        for name in names
        if name != leading and not ((d := variables.derivative(name)) and d.field == own)
    )


def _leading_symbol(target: sympy.Expr, variables: Variables) -> str | None:
    """What the equation is solved for: the highest derivative, time first."""
    found = variables.derivatives([target])
    return max(found, key=lambda name: found[name].orders, default=str(target))


def _space_derivatives(variables: Variables, highest: int) -> list[str]:
    suffixes = [axis * order for order in range(1, highest + 1) for axis in variables.space]
    if highest >= 2:
        suffixes += [a + b for a, b in combinations(variables.space, 2)]
    suffixes.sort(key=len)
    return [f"{field}_{suffix}" for suffix in suffixes for field in variables.fields]


def _standard(
    symbols: Sequence[sympy.Symbol], variables: Variables, degree: int
) -> list[sympy.Expr]:
    plain = [s for s in symbols if variables.order(s) == 0]
    derivatives = [s for s in symbols if s not in plain]
    _check_size(len(derivatives) * math.comb(len(plain) + degree - 1, degree - 1))
    factors = _products(plain, degree - 1)
    terms = _products(plain, degree)
    terms += [factor * derivative for derivative in derivatives for factor in factors]
    if degree >= 2:
        terms += [s**2 for s in derivatives if variables.order(s) == 1]
    return terms


def _products(symbols: Sequence[sympy.Symbol], degree: int) -> list[sympy.Expr]:
    _check_size(math.comb(len(symbols) + degree, degree))
    return [
        sympy.Mul(*factors)
        for count in range(degree + 1)
        for factors in combinations_with_replacement(symbols, count)
    ]


def _parse_terms(texts: Sequence[str], variables: Variables) -> list[sympy.Expr]:
    """Terms without numerical factors, which belong to the coefficient."""
    terms = [parse(entry, variables) for entry in texts]
    return [sympy.S.One if term.is_number else term.as_coeff_Mul()[1] for term in terms]


def _check_size(count: int) -> None:
    if count > MAX_LIBRARY:
        raise UserError(
            f"the library would hold {count} terms or more, and the limit is {MAX_LIBRARY}. "
            "Lower library.max_degree or library.max_derivative, or list library.variables."
        )

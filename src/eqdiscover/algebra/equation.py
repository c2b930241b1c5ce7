"""An equation: a left-hand side, and terms with their coefficients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import sympy
from sympy.printing.str import StrPrinter

from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import Variables

DIGITS = 6  # the most that are shown; files keep them all
FEWEST_DIGITS = 2
FEWEST_INNER_DIGITS = 4  # a frequency or a lag is often known far better than its term's size


class _FloatPrinter(StrPrinter):
    def __init__(self, digits: int | None) -> None:
        super().__init__()
        self.digits = digits

    def _print_Float(self, number: sympy.Expr) -> str:  # noqa: N802
        return number_text(float(number), self.digits)

    _print_Pi = _print_Exp1 = _print_Float  # noqa: N815

    def _print_MinMaxBase(self, call: sympy.Expr) -> str:  # noqa: N802
        name = call.func.__name__
        return f"{name.lower() if self.digits else name}({self.stringify(call.args, ', ')})"


def number_text(number: float, digits: int | None = None) -> str:
    """A number to `digits` significant digits, or to as many as restore it exactly."""
    return repr(float(number)) if digits is None else f"{number:.{digits}g}"


def earned_digits(value: float, std: float) -> int:
    """The significant digits of `value` down to the place of the first digit of `std`."""
    if not (0 < std < math.inf and 0 < abs(value) < math.inf):
        return DIGITS
    places = math.floor(math.log10(abs(value))) - math.floor(math.log10(std))
    return min(max(places + 1, FEWEST_DIGITS), DIGITS)


def round_to(number: float, digits: int) -> float:
    return float(number_text(number, digits))


def text(expression: sympy.Expr, digits: int | None = None) -> str:
    """An expression in SymPy's syntax, with numbers in place of `pi` and `E`."""
    return str(_FloatPrinter(digits).doprint(expression))


def additive_terms(expression: sympy.Expr) -> dict[sympy.Expr, float]:
    """Split a sum into its terms and their numerical coefficients."""
    terms: dict[sympy.Expr, float] = {}
    for part in sympy.Add.make_args(expression):
        coefficient, term = part.as_independent(*part.free_symbols, as_Add=False)
        if part.is_number:
            coefficient, term = part, sympy.S.One
        terms[term] = terms.get(term, 0.0) + float(coefficient)
    return {term: coefficient for term, coefficient in terms.items() if coefficient}


@dataclass(frozen=True)
class Equation:
    """`lhs = sum(coefficients * terms)`. `stds` is empty where no errors were estimated."""

    lhs: sympy.Expr
    terms: tuple[sympy.Expr, ...]
    coefficients: tuple[float, ...]
    stds: tuple[float, ...] = ()

    @classmethod
    def from_text(cls, equation: str, variables: Variables | None = None) -> "Equation":
        """Read an equation such as `u_t = -u*u_x + 0.1*u_xx`."""
        lhs, _, rhs = equation.partition("=")
        parts = sympy.Add.make_args(parse(rhs, variables))
        terms = additive_terms(sympy.Add(*(sympy.expand_mul(part, deep=False) for part in parts)))
        return cls(parse(lhs, variables), tuple(terms), tuple(terms.values()))

    @property
    def rhs(self) -> sympy.Expr:
        return sympy.Add(*(c * term for c, term in zip(self.coefficients, self.terms, strict=True)))

    def by_term(self) -> dict[sympy.Expr, float]:
        return dict(zip(self.terms, self.coefficients, strict=True))

    def rhs_text(self, digits: int | None = None) -> str:
        """The right-hand side with its terms in order, in full precision unless `digits` is set."""
        pairs = zip(self.coefficients, self.terms, strict=True)
        return _signed_sum([_scaled_text(c, term, digits) for c, term in pairs])

    def rounded(self) -> "Equation":
        """The equation to show: each coefficient has the digits that its error bar earns."""
        stds = self.stds or (math.nan,) * len(self.terms)
        digits = list(map(earned_digits, self.coefficients, stds))
        terms = map(_rounded_inside, self.terms, digits)
        return Equation(self.lhs, tuple(terms), tuple(map(round_to, self.coefficients, digits)))

    def __str__(self) -> str:
        return f"{text(self.lhs, DIGITS)} = {self.rounded().rhs_text(DIGITS)}"


def _rounded_inside(term: sympy.Expr, digits: int) -> sympy.Expr:
    """Fitted numbers in a term get a digit more than its coefficient. Short ones were given."""
    shown = {}
    for number in term.atoms(sympy.Float):
        value = float(number)
        if value != round_to(value, DIGITS):
            value = round_to(value, min(max(digits + 1, FEWEST_INNER_DIGITS), DIGITS))
        shown[number] = sympy.Integer(value) if abs(value) == 1 else sympy.Float(value)
    return term.xreplace(shown)


def _scaled_text(coefficient: float, term: sympy.Expr, digits: int | None) -> str:
    number = number_text(coefficient, digits)
    if term == 1:
        return number
    name = text(term, digits)
    if term.is_Add or name.startswith("-"):
        name = f"({name})"
    if number in ("1", "-1"):
        return number.removesuffix("1") + name
    if digits and name.startswith("1/"):
        return number + name.removeprefix("1")
    return f"{number}*{name}"


def _signed_sum(parts: Sequence[str]) -> str:
    if not parts:
        return "0"
    return parts[0] + "".join(f" - {p[1:]}" if p[0] == "-" else f" + {p}" for p in parts[1:])

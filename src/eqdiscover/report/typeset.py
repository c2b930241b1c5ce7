"""Equations in LaTeX and MathML. A user's name is always set as text, never read as markup."""

import unicodedata
from collections.abc import Callable, Iterator
from html import escape
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter, greek_letters_set, tex_greek_dictionary
from sympy.printing.mathml import MathMLPresentationPrinter

from eqdiscover.algebra.equation import DIGITS, Equation, number_text
from eqdiscover.algebra.symbols import Variables

_LATEX_SPECIALS = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
}


def latex_text(words: str) -> str:
    return words.translate(str.maketrans(_LATEX_SPECIALS))


def latex(equation: Equation, variables: Variables, digits: int | None = None) -> str:
    """The equation with `digits` significant digits, or with those that its error bars earn."""
    printer = _Latex(variables, digits or DIGITS)
    shown = equation if digits else equation.rounded()
    parts = _summands(shown, printer.doprint, "\\,", "\\left({}\\right)")
    rhs = " ".join(f"{sign} {body}" for sign, body in parts).removeprefix("+ ")
    return f"{printer.doprint(equation.lhs)} = {rhs}"


def mathml(equation: Equation, variables: Variables) -> str:
    """One `math` element per term, so that a long equation wraps between its terms."""
    printer = _MathML(variables)
    space, brackets = '<mspace width="0.17em"/>', "<mrow><mo>(</mo>{}<mo>)</mo></mrow>"
    pieces = [printer.doprint(equation.lhs) + '<mo form="infix">=</mo>']
    parts = _summands(equation.rounded(), printer.doprint, space, brackets)
    for index, (sign, body) in enumerate(parts):
        form = "infix" if index else "prefix"
        operator = f'<mo form="{form}">{sign.replace("-", "&#x2212;")}</mo>'
        pieces.append(operator * (index > 0 or sign == "-") + body)
    return "<wbr>".join(f'<math displaystyle="true">{piece}</math>' for piece in pieces)


def _summands(
    equation: Equation, render: Callable[[sympy.Expr], str], space: str, brackets: str
) -> Iterator[tuple[str, str]]:
    if not equation.terms:
        yield "+", render(sympy.S.Zero)
    for term, coefficient in zip(equation.terms, equation.coefficients, strict=True):
        body = render(sympy.Float(abs(coefficient)) if coefficient else sympy.S.Zero)
        if term != 1:
            enclosed = term.is_Add or term.as_coeff_Mul()[0] != 1
            factor = "" if body == render(sympy.Float(1)) else body + space
            body = factor + (brackets.format(render(term)) if enclosed else render(term))
        yield "-" if coefficient < 0 else "+", body


def _split(symbol: sympy.Symbol, variables: Variables) -> tuple[str, str]:
    """A symbol's name and its subscript: the letters of a derivative, or a map's `next`."""
    stem, _, letters = symbol.name.rpartition("_")
    is_derivative = symbol.name not in variables.fields and set(letters) <= set(variables.axes)
    if stem and letters and (is_derivative or letters == "next"):
        return stem.rstrip("_"), letters
    return symbol.name.rstrip("_"), ""


def _scientific(number: sympy.Expr, digits: int) -> tuple[str, int | None]:
    mantissa, _, exponent = number_text(float(number), digits).partition("e")
    return mantissa, int(exponent) if exponent else None


class _Latex(LatexPrinter):
    def __init__(self, variables: Variables, digits: int) -> None:
        super().__init__({"mul_symbol": "\\,"})
        self.variables, self.digits = variables, digits

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:  # noqa: N802
        name, letters = _split(symbol, self.variables)
        if len(name) == 1 and (spelled := unicodedata.name(name, "")).startswith("GREEK"):
            word = spelled.split()[-1].lower().replace("lamda", "lambda")
            name = word.title() if "CAPITAL" in spelled else word
        if name in tex_greek_dictionary or name in greek_letters_set:
            name = tex_greek_dictionary.get(name, "\\" + name)
        elif len(name) > 1 or not name.isascii():
            name = f"\\textrm{{{latex_text(name)}}}"
        if letters == "next":
            letters = "\\textrm{next}"
        return f"{name}_{{{letters}}}" if letters else name

    def _print_AppliedUndef(self, call: sympy.Expr, exp: str | None = None) -> str:  # noqa: N802
        name, argument = self._print(sympy.Symbol(call.name)), self._print(call.args[0])
        return f"{name}\\left({argument}\\right)" + (f"^{{{exp}}}" if exp else "")

    def _print_Float(self, number: sympy.Expr) -> str:  # noqa: N802
        mantissa, exponent = _scientific(number, self.digits)
        return mantissa if exponent is None else f"{mantissa} \\times 10^{{{exponent}}}"


class _MathML(MathMLPresentationPrinter):
    def __init__(self, variables: Variables) -> None:
        super().__init__()
        self.variables = variables

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> Any:  # noqa: N802
        name, letters = _split(symbol, self.variables)
        if name in greek_letters_set:
            name = unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}")
        node = self._element("mi", escape(name))
        if not letters:
            return node
        words = [letters] if letters == "next" else letters
        subscript = self._element("mrow", *(self._element("mi", word) for word in words))
        return self._element("msub", node, subscript)

    def _print_AppliedUndef(self, call: sympy.Expr) -> Any:  # noqa: N802
        name, argument = self._print(sympy.Symbol(call.name)), self._print(call.args[0])
        enclosed = self._element("mo", "("), argument, self._element("mo", ")")
        return self._element("mrow", name, self._element("mrow", *enclosed))

    def _print_Float(self, number: sympy.Expr) -> Any:  # noqa: N802
        mantissa, exponent = _scientific(number, DIGITS)
        node = self._element("mn", mantissa.replace("-", "−"))
        if exponent is None:
            return node
        power = self._element("mn", "10"), self._element("mn", str(exponent).replace("-", "−"))
        return self._element("mrow", node, self._element("mo", "×"), self._element("msup", *power))

    def _element(self, tag: str, *children: Any) -> Any:
        element = self.dom.createElement(tag)
        for child in children:
            element.appendChild(self.dom.createTextNode(child) if isinstance(child, str) else child)
        return element

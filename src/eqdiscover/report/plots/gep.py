"""GEP's pictures: the equation as a tree, the front, and the error by generation."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import sympy
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from eqdiscover.algebra.equation import Equation, text
from eqdiscover.methods.gep.record import GepRecord

DIGITS = 4
LONGEST_LABEL = 70
COLOURS = {"function": "#d6e4f4", "symbol": "#d9ecd0", "number": "#fbe8c8"}
ERROR_LABEL = "residual over target, in norm"


def draw(record: GepRecord) -> dict[str, Figure]:
    return {
        "expression_tree": _tree(record.equation),
        "front": _front(record),
        "fitness": _fitness(record),
    }


@dataclass(frozen=True)
class _Node:
    label: str
    role: str
    children: tuple["_Node", ...] = ()


def _node(expression: sympy.Expr) -> _Node:
    if expression.is_number or expression.is_Symbol:
        return _Node(text(expression, DIGITS), "symbol" if expression.is_Symbol else "number")
    if expression.is_Mul or expression.is_Pow:
        above, below = sympy.fraction(expression, exact=True)
        if below != 1 and not below.has(sympy.exp):
            return _Node("/", "function", (_node(above), _node(below)))
    labels = {sympy.Add: "+", sympy.Mul: "×", sympy.Pow: "^"}
    label = labels.get(expression.func, expression.func.__name__)
    arguments = expression.as_ordered_terms() if expression.is_Add else expression.args
    return _Node(label, "function", tuple(map(_node, arguments)))


def _tree(equation: Equation) -> Figure:
    root = _node(equation.rhs)
    figure = Figure()
    axes = figure.add_axes((0.01, 0.01, 0.98, 0.88))
    leaves = count()
    _place(axes, root, 0, leaves)
    width, depth = next(leaves), _depth(root)
    figure.set_size_inches(np.clip(0.9 * width, 6.4, 40), np.clip(0.75 * depth + 1.5, 3, 14))
    axes.set(xlim=(-0.7, width - 0.3), ylim=(depth + 0.5, -0.5))
    axes.set_axis_off()
    title = f"{text(equation.lhs, DIGITS)} = {equation.rhs_text(DIGITS)}"
    figure.suptitle(_shortened(title), fontsize="medium", parse_math=False)
    return figure


def _depth(node: _Node) -> int:
    return max((1 + _depth(child) for child in node.children), default=0)


def _place(axes: Axes, node: _Node, depth: int, leaves: Iterator[int]) -> float:
    """Draw a subtree, with leaves side by side and each parent amid its children. Gives its x."""
    below = [_place(axes, child, depth + 1, leaves) for child in node.children]
    across = (below[0] + below[-1]) / 2 if below else next(leaves)
    for child in below:
        axes.plot([across, child], [depth, depth + 1], color="0.5", linewidth=1)
    box = {"boxstyle": "round,pad=0.4", "facecolor": COLOURS[node.role], "edgecolor": "0.4"}
    axes.text(across, depth, node.label, ha="center", va="center", bbox=box, parse_math=False)
    return across


def _front(record: GepRecord) -> Figure:
    figure = Figure(figsize=(10.5, 4.2))
    axes = figure.add_axes(
        (0.08, 0.13, 0.38, 0.78), xlabel="size", ylabel=ERROR_LABEL, yscale="log"
    )
    sizes = [formula.size for formula in record.front]
    errors = _norms([formula.error for formula in record.front])
    axes.step(sizes, errors, "o-", where="post")
    axes.set_title("The most accurate formula of each size")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    lines = [
        f"{formula.size:>4}  {_shortened(record.equation_of(formula).rhs_text(3))}"
        for formula in record.front[-20:]
    ]
    listing = "\n".join(["size  formula", *lines])
    figure.text(
        0.48, 0.91, listing, va="top", family="monospace", size=8, linespacing=1.5, parse_math=False
    )
    return figure


def _fitness(record: GepRecord) -> Figure:
    figure = Figure(figsize=(7.5, 4.2))
    axes = figure.add_axes(
        (0.11, 0.13, 0.86, 0.78), xlabel="generation", ylabel=ERROR_LABEL, yscale="log"
    )
    fittest, median, best = _norms(record.history).T
    generations = np.arange(1, len(best) + 1)
    axes.plot(generations, median, color="0.75", linewidth=0.8, label="median of the generation")
    axes.plot(
        generations, fittest, ".-", linewidth=0.8, markersize=2, label="fittest of the population"
    )
    axes.plot(generations, best, color="black", label="best so far")
    axes.set_title("Fitness by generation")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(fontsize="small")
    return figure


def _norms(errors: object) -> np.ndarray:
    """From fractions of the square to fractions of the norm, within reach of a log scale."""
    return np.sqrt(np.clip(np.array(errors, dtype=float), 1e-32, 1))


def _shortened(label: str) -> str:
    return label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 3] + "..."

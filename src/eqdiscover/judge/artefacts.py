"""The error of the scheme that simulated the data, which is no part of the equation behind it.

Second-order differences and Euler steps leave known patterns, such as dx**2/12 times u_xxxx beside
u_xx. Where a pattern of a possible size explains the rest, it is set aside.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product

import sympy

from eqdiscover.features.base import Features
from eqdiscover.judge.design import Design, Fit
from eqdiscover.judge.selection import NUMERICAL_FLOOR, Selector
from eqdiscover.model.equation import Equation
from eqdiscover.model.library import Question
from eqdiscover.model.symbols import Derivative, Variables, symbol

LARGEST = 0.1**2  # of the target
MENDED = 0.75  # the least share of a misfit that a pattern must explain
NEXT_ORDER = 2.5**2  # a scheme's next error is about the square of its leading one
LEEWAY = 1.3


@dataclass(frozen=True)
class Artefact:
    """`patterns` explain what `core` leaves, all but a misfit of `left_over`."""

    core: tuple[sympy.Expr, ...]
    patterns: Equation
    left_over: float


def find_artefact(
    features: Features, question: Question, guess: Equation | None, selector: Selector, chosen: Fit
) -> Artefact | None:
    """A scheme's error that stands in for the choice's minor terms, or else mends its misfit."""
    significant = selector.price * chosen.variance + NUMERICAL_FLOOR / 1e4
    if not chosen.subset or chosen.excess > LARGEST:
        return None
    for fit in [chosen] if question.known_form else _cores(selector.design, chosen):
        if fit.misfit < significant:
            break
        core = replace(selector.design.equation(fit), lhs=question.target)
        patterns = _patterns(core, question.variables, features.steps)
        terms = [*core.terms, *patterns]
        design = Design(features.regression(question.target, terms, guess))
        own = tuple(range(len(core.terms)))
        plain = design.fit(own)
        minor = fit.misfit - chosen.misfit
        for trial in (design.fit(own + more) for more in _schemes(len(own), len(patterns))):
            gain, scales = (
                plain.misfit - trial.misfit,
                design.equation(trial).coefficients[len(own) :],
            )
            names = tuple(terms[index] for index in trial.subset[len(own) :])
            possible = all(patterns[n] <= s <= LEEWAY for n, s in zip(names, scales, strict=True))
            needed = gain > significant or fit is not chosen
            left_over = NEXT_ORDER * gain**2
            owed = max(minor - left_over - chosen.excess, MENDED * (minor + chosen.excess))
            if possible and needed and gain >= owed - significant:
                return Artefact(core.terms, Equation(core.lhs, names, scales), left_over)
    return None


def _cores(design: Design, chosen: Fit) -> list[Fit]:
    """The choice with fewer and fewer of its minor terms left out."""
    cores = [chosen]
    while len(subset := cores[0].subset) > 1:
        smaller = (design.fit(subset[:i] + subset[i + 1 :]) for i in range(len(subset)))
        core = min(smaller, key=lambda fit: fit.misfit)
        if core.misfit > chosen.misfit + LARGEST:
            break
        cores.insert(0, core)
    return cores


def _schemes(first: int, count: int) -> Iterator[tuple[int, ...]]:
    """Each pattern alone, and then each pattern in space with the last one, which is in time."""
    *spatial, temporal = range(first, first + count)
    yield from product([*spatial, temporal])
    yield from product(spatial, [temporal])


def _patterns(
    core: Equation, variables: Variables, steps: Mapping[str, float]
) -> dict[sympy.Expr, float]:
    """Each scheme's leading error on this grid, with the lowest multiple of it that is possible.

    A simulation on a finer grid leaves a fraction, and an implicit step the opposite sign.
    """
    residual, patterns = core.rhs - core.lhs, {}
    central = flux = stepping = sympy.S.Zero
    for name, derivative in variables.derivatives([residual]).items():
        slope = residual.diff(symbol(name))
        for axis, order in enumerate(derivative.orders):
            step = steps[variables.axes[axis]]
            next_one, next_two = (_raised(variables, derivative, axis, by) for by in (1, 2))
            centred = (order + 3 * (order % 2)) / 24 * step**2 * slope * next_two
            if variables.axes[axis] == "t":
                stepping += step / 2 * slope * next_one + centred if order == 1 else centred
                continue
            central += centred
            if order == 1:  # the flux differenced as a whole
                flux += step**2 / 2 * slope.diff(symbol(derivative.field)) * symbol(name) * next_one
    for pattern in (central, central + flux):
        patterns[sympy.expand_mul(pattern)] = 0.0
    return patterns | {sympy.expand_mul(stepping): -LEEWAY}


def _raised(variables: Variables, derivative: Derivative, axis: int, by: int) -> sympy.Symbol:
    orders = tuple(order + by * (index == axis) for index, order in enumerate(derivative.orders))
    return symbol(variables.name(derivative._replace(orders=orders)))

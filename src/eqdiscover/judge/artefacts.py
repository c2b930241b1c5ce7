"""The error of the scheme that simulated the data, which is no part of the equation behind it.

Second-order differences and Euler steps leave known terms with known bounds, such as u_xxxx times
dx**2/12 beside u_xx. Where such terms explain the rest, they move to the left-hand side.
"""

from collections.abc import Mapping

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.library import Question
from eqdiscover.algebra.symbols import Derivative, Variables, symbol
from eqdiscover.features.base import Features
from eqdiscover.judge.design import Design, Fit
from eqdiscover.judge.search import Subset
from eqdiscover.judge.selection import NUMERICAL_FLOOR, Selector

LARGEST_ARTEFACT = 0.1**2
LEEWAY = 1.3

Bounds = dict[sympy.Expr, tuple[float, float]]


def scheme_error(
    features: Features, question: Question, guess: Equation | None, selector: Selector, chosen: Fit
) -> Equation | None:
    """The terms that a scheme added to the right-hand side, if they explain the data as well as
    the choice's minor terms do, or better than the choice does."""
    significant = selector.price * chosen.variance + NUMERICAL_FLOOR / 100
    cores = [selector.design.equation(fit) for fit in _cores(selector.design, chosen)]
    if chosen.residual > 10 * LARGEST_ARTEFACT or (
        len(cores) == 1 and chosen.residual < significant
    ):
        return None
    bounds = [_bounds(core, question.variables, features.steps) for core in cores]
    terms = [*dict.fromkeys([*cores[-1].terms, *(term for some in bounds for term in some)])]
    design = Design(features.regression(question.target, terms, guess))
    incumbent = design.fit(tuple(range(len(chosen.subset))))
    for core, limits in zip(cores, bounds, strict=True):
        kept = tuple(map(terms.index, core.terms))
        fit = _bounded_fit(design, kept, limits, significant)
        if core is cores[-1]:
            explained = fit.misfit < incumbent.misfit - significant
        else:
            explained = fit.misfit <= incumbent.misfit + incumbent.excess + significant
        if explained and len(fit.subset) > len(kept):
            equation, added = design.equation(fit), slice(len(kept), None)
            return Equation(question.target, equation.terms[added], equation.coefficients[added])
    return None


def _cores(design: Design, chosen: Fit) -> list[Fit]:
    """The choice with fewer and fewer of its minor terms left out."""
    cores = [chosen]
    while len(subset := cores[0].subset) > 1:
        smaller = (design.fit(subset[:i] + subset[i + 1 :]) for i in range(len(subset)))
        core = min(smaller, key=lambda fit: fit.misfit)
        if core.misfit > chosen.misfit + LARGEST_ARTEFACT:
            break
        cores.insert(0, core)
    return cores


def _bounded_fit(design: Design, core: Subset, bounds: Bounds, significant: float) -> Fit:
    """The core with those of the bounded terms that are needed and within their bounds."""
    terms = design.regression.terms
    extra = [terms.index(term) for term in bounds if terms.index(term) not in core]
    while True:
        fit = design.fit((*core, *extra))
        values = design.equation(fit).by_term()
        losses = {
            index: design.fit((*core, *(i for i in extra if i != index))).misfit - fit.misfit
            for index in extra
        }
        unneeded = [index for index in extra if losses[index] < significant]
        beyond = [
            index
            for index in extra
            if not bounds[terms[index]][0] <= values[terms[index]] <= bounds[terms[index]][1]
        ]
        if not (unneeded or beyond):
            return fit
        extra.remove(min(unneeded or beyond, key=losses.__getitem__))


def _bounds(core: Equation, variables: Variables, steps: Mapping[str, float]) -> Bounds:
    """The leading error terms of the equation's derivatives, and the range of their coefficients."""
    ranges: dict[sympy.Expr, np.ndarray] = {}
    for whole, coefficient in [(-core.lhs, 1.0), *core.by_term().items()]:
        for part in sympy.Add.make_args(whole):
            for error in _errors(part, variables, steps):
                size, term = error.as_coeff_Mul()
                span = np.sort([0, LEEWAY * coefficient * float(size)])
                ranges[term] = ranges.get(term, 0) + span
    return {term: (low, high) for term, (low, high) in ranges.items()}


def _errors(term: sympy.Expr, variables: Variables, steps: Mapping[str, float]) -> list[sympy.Expr]:
    errors = []
    for name, derivative in variables.derivatives([term]).items():
        slope = term.diff(symbol(name))
        for axis, order in enumerate(derivative.orders):
            step = steps[variables.axes[axis]]

            def raised(
                by: int, axis: int = axis, derivative: Derivative = derivative
            ) -> sympy.Expr:
                orders = tuple(o + by * (a == axis) for a, o in enumerate(derivative.orders))
                return symbol(variables.name(derivative._replace(orders=orders)))

            if order:
                errors.append((order + 3 * (order % 2)) / 24 * step**2 * slope * raised(2))
            if order == 1 and variables.axes[axis] == "t":  # explicit or implicit Euler
                errors += [sign * step / 2 * slope * raised(1) for sign in (1, -1)]
            elif order == 1:  # a flux differenced as a whole
                curvature = slope.diff(symbol(derivative.field))
                errors.append(step**2 / 2 * curvature * symbol(name) * raised(1))
    return [error for error in errors if error != 0]

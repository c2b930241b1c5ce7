"""Simpler models in which a constant inside a term, such as the 1.01 of `sin(1.01*x)`, is gone."""

from collections.abc import Iterator

import numpy as np
import sympy

from eqdiscover import policy
from eqdiscover.algebra.equation import additive_terms
from eqdiscover.fit.base import Fit
from eqdiscover.fit.space import Space
from eqdiscover.model.model import Column, Model, slot


def roundings(space: Space, fit: Fit) -> Iterator[Model]:
    """Each constant at a simple value or at another constant's, the likeliest first."""
    model, moves = fit.model, []
    # A systematic error may lie along any one constant.
    stds = np.sqrt(np.abs(np.diag(fit.covariance)) * (1 + fit.excess + fit.error))
    owners = {
        index: (part.term, slot(place))
        for part in model.parts[len(model.written) :]
        for place, index in enumerate(part.slots)
    }
    for index, (term, unknown) in owners.items():
        value, reach = float(model.values[index]), policy.ROUNDING_STDS * stds[index]
        twins = [model.values[i] for i, owner in owners.items() if i < index and owner[0] == term]
        for simple, limit in [*_simple(term, unknown, value, reach), *((v, reach) for v in twins)]:
            if (distance := abs(float(simple) - value)) <= limit:
                moves.append((distance / (limit + 1e-300), value, simple))
    for _, value, simple in sorted(moves, key=lambda move: move[0]):
        if rounded := _with_value(space, model, value, sympy.sympify(simple)):
            yield rounded


def _simple(
    term: sympy.Expr, unknown: sympy.Symbol, value: float, reach: float
) -> Iterator[tuple[sympy.Expr, float]]:
    """The values to which a constant might be rounded, each with the most that it may move."""
    yield sympy.S.Zero, reach + policy.EXACT
    if any(power.exp == unknown for power in term.atoms(sympy.Pow)):
        for parts in (1, 2, 3):
            yield sympy.Rational(round(value * parts), parts), max(policy.NEAR, reach) / parts
    # A factor inside a logarithm only shifts it.
    free = any(unknown in sympy.Mul.make_args(log.args[0]) for log in term.atoms(sympy.log))
    yield sympy.Integer(1 if value > 0 else -1), np.inf if free else policy.NEAR


def _with_value(space: Space, model: Model, old: float, new: sympy.Expr) -> Model | None:
    """Terms may then merge, split or vanish."""
    weights: dict[Column, float] = {}
    for column, coefficient in zip(model.columns, model.coefficients, strict=True):
        pieces = {column: 1.0}
        if old in column.constants:
            values = [new if value == old else sympy.Float(value) for value in column.constants]
            changed = column.term.xreplace({slot(i): value for i, value in enumerate(values)})
            if changed.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I):
                return None
            terms = additive_terms(changed)
            pieces = dict(zip(space.columns(column.equation, terms), terms.values(), strict=True))
        for piece, factor in pieces.items():
            weights[piece] = weights.get(piece, 0.0) + factor * coefficient
    constants = [
        {v for column in some for v in column.constants} for some in (weights, model.columns)
    ]
    if any(map(space.excluded, weights)) or len(constants[0]) >= len(constants[1]):
        return None
    return space.model(list(weights), weights.values(), model)

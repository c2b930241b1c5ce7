"""The constants inside evolved terms, such as the 0.9 of `sin(0.9*u)`, in the joint fit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy

from eqdiscover.arrays import Array
from eqdiscover.judge.constants import constant_columns
from eqdiscover.judge.refinement.linear import Linearised, Reduced, State
from eqdiscover.judge.refinement.space import Column, merged
from eqdiscover.model.equation import additive_terms

WORTHWHILE = 1.0  # in energy
ROUND_NUMBERS = (0, 1, -1, 2, 3)
ROUNDING_STDS = 3.0


def retuned(state: State) -> Iterator[State]:
    """The state after a Gauss-Newton step in its constants, and then with each one rounded."""
    if not (constants := _constants(state)):
        return
    reduced = _with_constants(state)
    count = len(state.model)
    # A change d in a constant acts as the coefficient d * c of the term's derivative.
    leverage = state.coefficients[[place for place, _ in constants]]
    steps = reduced.change[count:] / leverage
    stds = np.sqrt(np.abs(np.diag(reduced.covariance)[count:])) / np.abs(leverage)
    if reduced.gram[-1, -1] - reduced.least > WORTHWHILE:
        for fraction in (1.0, 0.3):
            values = {
                key: key[1] + fraction * float(step)
                for key, step in zip(constants, steps, strict=True)
            }
            yield _replaced(state, values, state.coefficients + fraction * reduced.change[:count])
    for key, step, std in zip(constants, steps, stds, strict=True):
        for value in ROUND_NUMBERS:
            if abs(key[1] + step - value) < ROUNDING_STDS * std:
                yield _replaced(state, {key: sympy.Integer(value)}, state.coefficients)


def widened_stds(state: State, stds: Array) -> Array:
    """The coefficients' standard deviations once the constants are free as well."""
    if not _constants(state):
        return stds
    return np.sqrt(np.abs(np.diag(_with_constants(state).covariance)))[: len(stds)]


def _constants(state: State) -> list[tuple[int, sympy.Float]]:
    """Each constant, with its term's place in the model."""
    evolved = [
        (p, state.space.columns[i].term)
        for p, i in enumerate(state.model)
        if state.space.evolved(i)
    ]
    return [
        (place, number) for place, term in evolved for number in sorted(term.atoms(sympy.Float))
    ]


def _with_constants(state: State) -> Reduced:
    evolved = state.space.chosen(filter(state.space.evolved, state.model))
    slopes = [
        Column(equation, slope) for equation, term in evolved for slope in constant_columns([term])
    ]
    return Linearised(state).reduced([*state.terms, *slopes])


def _replaced(
    state: State, values: dict[tuple[int, sympy.Float], sympy.Expr], coefficients: Array
) -> State:
    """The state with other constants. Terms may then merge, or vanish."""
    weights: dict[int, float] = {}
    for place, (equation, term) in enumerate(state.terms):
        changed = term.xreplace(
            {old: new for (owner, old), new in values.items() if owner == place}
        )
        if changed.has(sympy.nan, sympy.zoo, sympy.I):
            return state
        for part, factor in additive_terms(changed).items():
            index = state.space.offer(Column(equation, part))
            weights[index] = weights.get(index, 0.0) + factor * coefficients[place]
    model = merged(weights)
    return replace(state, model=model, coefficients=np.array([weights[index] for index in model]))

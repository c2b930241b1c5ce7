"""Refitting and rounding the constants inside evolved terms, such as the 3.14 of `sin(3.14*x)`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy

from eqdiscover.arrays import Array
from eqdiscover.features.base import Features
from eqdiscover.judge.design import Design, Fit
from eqdiscover.model.equation import Equation, additive_terms

STEPS = 8
ROUNDING_CHI_SQUARED = 9.0
NEAR = 0.02  # a constant is rounded to a value other than zero only from this close
NEGLIGIBLE = 1e-6**2
SYSTEMATIC = 1e-3**2  # the most that rounding may hide behind a numerical error

Terms = tuple[sympy.Expr, ...]


def refit_constants(
    features: Features,
    target: sympy.Expr,
    terms: Sequence[sympy.Expr],
    guess: Equation | None = None,
    fixed: Collection[sympy.Expr] = (),
) -> Terms:
    """The terms with their constants fitted to all rows, and rounded where the data allows.

    A constant that cannot be told from 0, 1 or a simple exponent becomes that, so terms may merge
    or vanish. Those in `fixed` keep their constants.
    """
    if not _constants(terms, fixed):
        return tuple(terms)
    refitter = _Refitter(features, target, guess, fixed)
    state = refitter.converged(tuple(terms))
    while rounded := refitter.rounded(state):
        state = rounded
    return state.terms


def constant_columns(terms: Sequence[sympy.Expr], fixed: Collection[sympy.Expr] = ()) -> Terms:
    """The derivative of a term with respect to each of its constants.

    Fitted beside the terms, they widen the error bars by what the constants leave uncertain.
    """
    return tuple(constant.derivative for _, constant in _constants(terms, fixed))


class _Constant(NamedTuple):
    number: sympy.Float
    derivative: sympy.Expr
    simple_values: Terms


def _constants(
    terms: Sequence[sympy.Expr], fixed: Collection[sympy.Expr]
) -> list[tuple[int, _Constant]]:
    """Each constant, with the position of its term."""
    free = [
        (i, term) for i, term in enumerate(terms) if term.has(sympy.Float) and term not in fixed
    ]
    return [(index, constant) for index, term in free for constant in _constants_of(term)]


@lru_cache(maxsize=256)
def _constants_of(term: sympy.Expr) -> tuple[_Constant, ...]:
    numbers = sorted(term.atoms(sympy.Float))
    unknowns = {number: _unknown(index) for index, number in enumerate(numbers)}
    template, back = term.xreplace(unknowns), {u: number for number, u in unknowns.items()}
    return tuple(
        _Constant(number, _derivative(template, u).xreplace(back), _simple(number, u, template))
        for number, u in unknowns.items()
    )


@lru_cache(maxsize=256)
def _unknown(index: int) -> sympy.Dummy:
    return sympy.Dummy(f"c{index}", real=True)


@lru_cache(maxsize=1024)
def _derivative(template: sympy.Expr, unknown: sympy.Dummy) -> sympy.Expr:
    """A power's derivative is finite where its base is zero, though the logarithm in it is not."""
    bases = [power.base for power in template.atoms(sympy.Pow) if power.exp == unknown]
    return template.diff(unknown).xreplace({sympy.log(b): sympy.log(b + 1e-300) for b in bases})


def _simple(number: sympy.Float, unknown: sympy.Dummy, template: sympy.Expr) -> Terms:
    """The values to which a constant might be rounded."""
    values = [sympy.Integer(1), sympy.Integer(-1)]
    if any(power.exp == unknown for power in template.atoms(sympy.Pow)):
        values = [sympy.Rational(round(float(number) * parts), parts) for parts in (2, 3)]
    near = [value for value in values if abs(value - number) < NEAR]
    if any(unknown in sympy.Mul.make_args(log.args[0]) for log in template.atoms(sympy.log)):
        near.append(sympy.sign(number))  # such a factor only shifts the logarithm
    return tuple(dict.fromkeys([*near, sympy.S.Zero]))


@dataclass(frozen=True)
class _State:
    """Terms with their fit, and the linearised effect of their constants.

    `steps` would take the constants to their best values. Holding one at a distance d from there
    raises the misfit by `stiffness * d**2`.
    """

    terms: Terms
    fit: Fit
    constants: list[tuple[int, _Constant]]
    steps: Array
    stiffness: Array
    promise: float


@dataclass(frozen=True)
class _Refitter:
    features: Features
    target: sympy.Expr
    guess: Equation | None
    fixed: Collection[sympy.Expr]

    def converged(self, terms: Terms) -> _State:
        """Gauss-Newton, with a step that is cut back until the misfit falls."""
        state, length = self._linearised(terms), 1.0
        for _ in range(STEPS):
            if state.promise * length < 0.01 * state.fit.variance + 1e-22:
                break
            trial = self._linearised(_moved(state, length))
            if trial.fit.misfit < state.fit.misfit:
                state, length = trial, 1.0
            else:
                length /= 4
        return state

    def rounded(self, state: _State) -> _State | None:
        """The fit with one more constant rounded, if that costs no more than chance would."""
        fit = state.fit
        tolerance = ROUNDING_CHI_SQUARED * fit.variance + NEGLIGIBLE
        tolerance += min(fit.excess + fit.error, SYSTEMATIC)
        for _, index, number, value in sorted(_roundings(state, tolerance), key=lambda r: r[0]):
            term = state.terms[index].xreplace({number: value})
            if term.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo, sympy.I):
                continue
            terms = [*state.terms[:index], *additive_terms(term), *state.terms[index + 1 :]]
            trial = self.converged(tuple(dict.fromkeys(terms)))
            fewer = len(trial.constants) < len(state.constants)
            if fewer and trial.fit.misfit <= fit.misfit + tolerance:
                return trial
        return None

    def _linearised(self, terms: Terms) -> _State:
        constants = _constants(terms, self.fixed)
        columns = [*terms, *(constant.derivative for _, constant in constants)]
        design = Design(self.features.regression(self.target, columns, self.guess))
        fit, full = (design.fit(tuple(range(len(some)))) for some in (terms, columns))
        owners, own = [index for index, _ in constants], slice(len(terms), None)
        # A change d in a constant acts as a share of `d * leverage` of its derivative's column.
        units = design.units(full.subset)
        leverage = (fit.shares * units[: len(terms)])[owners] / units[own]
        sensitivity = np.square(design.inverse_root()).sum(axis=1)
        steps = np.divide(
            full.shares[own], leverage, out=np.zeros(len(owners)), where=leverage != 0
        )
        stiffness = leverage**2 / sensitivity[own]
        return _State(terms, fit, constants, steps, stiffness, fit.misfit - full.misfit)


def _moved(state: _State, length: float) -> Terms:
    changes: list[dict[sympy.Float, sympy.Float]] = [{} for _ in state.terms]
    for (index, constant), step in zip(state.constants, state.steps, strict=True):
        changes[index][constant.number] = constant.number + float(length * step)
    return tuple(term.xreplace(change) for term, change in zip(state.terms, changes, strict=True))


def _roundings(
    state: _State, tolerance: float
) -> Iterator[tuple[float, int, sympy.Float, sympy.Expr]]:
    """Each affordable rounding: its expected cost, the term's position, the old and new value."""
    for (index, constant), stiffness in zip(state.constants, state.stiffness, strict=True):
        for value in constant.simple_values:
            cost = stiffness * float(constant.number - value) ** 2
            if cost <= tolerance:
                yield cost, index, constant.number, value

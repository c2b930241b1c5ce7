"""The fit of an equation in which the user has written constants and functions."""

import math
from collections.abc import Sequence

import numpy as np
import sympy

from eqdiscover.algebra.equation import text
from eqdiscover.algebra.symbols import Variables, calls, function, symbol
from eqdiscover.arrays import Array
from eqdiscover.errors import UserError
from eqdiscover.features.weak.modulated import Varying
from eqdiscover.fit.varying.design import Blocks, Term
from eqdiscover.fit.varying.solution import Solution
from eqdiscover.model.model import Model
from eqdiscover.numerics.least_squares import Dense, minimise

STEPS = 20
TOLERANCE = 0.1  # in chi-squared


def written_functions(model: Model, variables: Variables) -> dict[str, Varying]:
    """By name, the functions to fit, with what each of them multiplies."""
    right = sympy.Add(*(column.expression for column in model.written))
    called = calls([right])
    unknowns = {call: sympy.Dummy() for call in called}
    plain, found = right.xreplace(unknowns), {}
    factors = {call: sympy.expand_mul(plain.diff(unknown)) for call, unknown in unknowns.items()}
    for call in called:
        argument = call.args[0]
        if str(argument) not in (*variables.axes, *variables.fields):
            raise UserError(f"{text(call, 6)} in model must be a function of one axis or column.")
        if factors[call].has(*unknowns.values()):
            raise UserError(f"{text(call, 6)} in model must be a factor of terms with no function.")
        if call.name in found:
            raise UserError(f"{call.name} in model has two arguments. Give each its own name.")
        if not any(call == function(f"{other.name}_{argument}")(argument) for other in called):
            flux = factors.get(function(f"{call.name}_{argument}")(argument), sympy.S.Zero)
            found[call.name] = Varying(str(argument), factors[call], flux)
    return found


def solve(blocks: Blocks, model: Model, found: Sequence[Term]) -> Solution | None:
    """The terms are a slope for each written constant, the written functions, and those `found`.

    A slope's coefficient is its constant. None if the equation is undefined on the data.
    """
    count = len(model.parameters) - len(model.columns)
    linear = [
        all(c.term == c.expression and not calls([c.term]) for _, c in own)
        for own in (model.jacobian()[:count] if count else ())
    ]
    if not all(linear):
        # A wild value of a linear constant would send the others astray, so those move first.
        for free in [linear] * any(linear) + [[True] * count]:
            model = _converged(blocks, model, found, free)
    return _linearised(blocks, model, found, count)


def _converged(blocks: Blocks, model: Model, found: Sequence[Term], moving: list[bool]) -> Model:
    """Variable projection: all else is fitted afresh at each value of the constants."""
    count = len(moving)

    def moved(values: Array) -> Model:
        return model.at(np.append(values, model.values[count:]))

    def linearise(values: Array) -> Dense | None:
        held = _held(blocks, moved(values), found)
        if not (held and (free := _linearised(blocks, moved(values), found, count, held))):
            return None
        covariance = free.posterior.covariance[:count, :count]
        stds = np.sqrt(np.abs(covariance.diagonal()))
        variances, axes = np.linalg.eigh(covariance / np.outer(stds, stds))
        root = (axes / np.sqrt(np.abs(variances) + 1e-14)).T / stds
        cost = blocks.count * math.log(held.variance) + held.complexity
        return Dense(cost, root, root @ (free.coefficients[:count] - values))

    start = model.values[:count]
    low, high = (np.where(moving, bound[:count], start) for bound in model.bounds)
    best = minimise(linearise, start, (low, high), lambda best: TOLERANCE, STEPS)
    return moved(best[0]) if best else model


def _held(blocks: Blocks, model: Model, found: Sequence[Term]) -> Solution | None:
    """With the written constants as they stand."""
    terms, target = _sides(blocks, model)
    return _solution(blocks, [*terms, *found], target)


def _linearised(
    blocks: Blocks, model: Model, found: Sequence[Term], count: int, held: Solution | None = None
) -> Solution | None:
    """A constant that multiplies a function takes that from the fit in which it is `held`."""
    slopes = [
        sympy.Add(*(factor * column.expression for factor, column in own))
        for own in (model.jacobian()[:count] if count else ())
    ]
    if calls(slopes):
        if not (held := held or _held(blocks, model, found)):
            return None
        tables = {}
        for index, (name, term) in enumerate(_functions(blocks, model).items()):
            argument, table = symbol(term.argument), held.table(index)
            tables[function(name)(argument)] = table
            tables[function(f"{name}_{argument}")(argument)] = table.diff(argument)
        slopes = [slope.subs(tables) for slope in slopes]
    terms, target = _sides(blocks, model)
    shifts = (sympy.expand_mul(v * slope) for v, slope in zip(model.values, slopes, strict=False))
    if not all(blocks[slope].values.any() for slope in slopes):
        return None
    return _solution(blocks, [*slopes, *terms, *found], target + sympy.Add(*shifts))


def _functions(blocks: Blocks, model: Model) -> dict[str, Varying]:
    return written_functions(model, blocks.averages.variables)


def _sides(blocks: Blocks, model: Model) -> tuple[list[Varying], sympy.Expr]:
    """The written functions, and the left side less the parts that hold none."""
    plain = [column.expression for column in model.written if not calls([column.expression])]
    return list(_functions(blocks, model).values()), blocks.target - sympy.Add(*plain)


def _solution(blocks: Blocks, terms: Sequence[Term], target: sympy.Expr) -> Solution | None:
    return Solution(blocks, terms, target) if blocks[target].values.any() else None

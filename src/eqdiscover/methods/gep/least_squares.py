"""The compiled fit of a set of terms: outer weights, inner constants, and which terms to keep.

Weights are solved exactly at every step, and Levenberg-Marquardt moves only the inner constants
(variable projection, in Kaufman's form). The target has unit norm, so a residual sum of squares
is the unexplained fraction. Loops are written out because they compile far faster than NumPy calls.
"""

import math
from typing import NamedTuple

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.methods.gep.elementary import compiled, helper
from eqdiscover.methods.gep.interpreter import ABS, LOG, POWER, SIN, differentiate, run

FLOOR = 1e-20
"""Errors below this are rounding, and count as equal."""
_DEPENDENT = 1e-13
_STRAIGHT = 1e-3  # over so short a range of its argument, a function is a straight line in disguise


class Model(NamedTuple):
    """Terms on rows. Term k ends before row `ends[k + 1]` of the code, and counts while `active`.

    `constants` is indexed by row of the code, and `values` and `slopes` by that and by data row.
    `basis` holds orthonormal columns for the terms and then the residual, and `triangle` their
    coordinates, with the target's last.
    """

    code: Array
    ends: Array
    columns: Array
    target: Array
    active: Array
    weights: Array
    constants: Array
    values: Array
    slopes: Array
    basis: Array
    triangle: Array


@helper
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@helper
def _copy(source: Array, out: Array) -> None:
    for i in range(len(source)):
        out[i] = source[i]


@helper
def _project_out(vector: Array, basis: Array, active: Array, count: int, parts: Array) -> float:
    """Remove from `vector` its `parts` along the first columns. Gives its remaining square."""
    for k in range(count):
        parts[k] = 0.0
        if active[k]:
            column = basis[k]
            part = parts[k] = _dot(column, vector)
            for i in range(len(vector)):
                vector[i] -= part * column[i]
    return _dot(vector, vector)


@helper
def _solve_weights(m: Model, strict: np.bool_) -> float:
    """Least squares by Gram-Schmidt. A term that is not finite, or adds nothing, fails the fit if
    `strict`, and is otherwise dropped."""
    terms, basis, triangle = len(m.active), m.basis, m.triangle
    for k in range(terms):
        if m.active[k]:
            column = basis[k]
            _copy(m.values[m.ends[k + 1] - 1], column)
            before = _dot(column, column)
            after = _project_out(column, basis, m.active, k, triangle[k])
            if 1e-200 < before < 1e200 and after > _DEPENDENT * before:
                norm = triangle[k, k] = math.sqrt(after)
                for i in range(len(column)):
                    column[i] /= norm
            elif strict:
                return math.inf
            else:
                m.active[k] = False
    _copy(m.target, basis[terms])
    error = _project_out(basis[terms], basis, m.active, terms, triangle[terms])
    for k in range(terms - 1, -1, -1):
        rest = triangle[terms, k]
        for j in range(k + 1, terms):
            rest -= triangle[j, k] * m.weights[j] if m.active[j] else 0.0
        m.weights[k] = rest / triangle[k, k] if m.active[k] else 0.0
    return error


@helper
def _evaluate(m: Model, k: int, draws: Array) -> None:
    run(m.code, (m.ends[k], m.ends[k + 1]), m.constants, draws, m.columns, m.values, m.slopes)


@helper
def _choose_start(m: Model, k: int, starts: Array) -> None:
    """Give a new term the starting constants with which it best explains the present residual.

    The first half of the starts keep what the term has inherited, and the rest draw everything.
    """
    terms, first, last = len(m.active), m.ends[k], m.ends[k + 1]
    inherited, best = m.constants.copy(), m.constants.copy()
    column, parts, most = m.basis[k], m.triangle[k], -1.0
    for start in range(len(starts)):
        for row in range(first, last):
            m.constants[row] = inherited[row] if 2 * start < len(starts) else math.nan
        _evaluate(m, k, starts[start])
        _copy(m.values[last - 1], column)
        before = _dot(column, column)
        after = _project_out(column, m.basis, m.active, terms, parts)
        gain = _dot(column, m.basis[terms]) ** 2 / after
        if gain > most and after > _DEPENDENT * before and before < 1e200:
            most = gain
            _copy(m.constants, best)
    if most >= 0:
        _copy(best, m.constants)
        _evaluate(m, k, starts[0])
        m.active[k] = True


@helper
def _normal_equations(
    m: Model, rows: Array, adjoints: Array, normal: Array, gradient: Array
) -> int:
    """The Gauss-Newton system for the constants listed in `rows`."""
    terms, count = len(m.active), 0
    for k in range(terms):
        known = count
        for row in range(m.ends[k], m.ends[k + 1]):
            if m.active[k] and m.code[row, 0] <= POWER:
                rows[count] = row
                count += 1
        if count > known:
            root = adjoints[m.ends[k + 1] - 1]
            for i in range(len(root)):
                root[i] = m.weights[k]
            span = (m.ends[k], m.ends[k + 1])
            differentiate(m.code, span, m.constants, m.values, m.slopes, adjoints)
    for a in range(count):
        column = adjoints[rows[a]]
        before = _dot(column, column)
        after = _project_out(column, m.basis, m.active, terms, m.triangle[terms])
        for b in range(a):
            normal[a, b] = normal[b, a] = _dot(column, adjoints[rows[b]])
        normal[a, a] = after + 1e-14 * before + 1e-300  # a weight may make a constant redundant
        gradient[a] = _dot(column, m.basis[terms])
    return count


@helper
def _take_step(m: Model, rows: Array, normal: Array, gradient: Array, damping: float) -> float:
    """Move the constants by the solution of the damped system, and give the error there."""
    count = len(rows)
    system, step = np.empty((count, count + 1)), np.empty(count)
    for a in range(count):
        _copy(normal[a, :count], system[a])
        system[a, a] *= 1 + damping
        system[a, count] = gradient[a]
    for a in range(count):
        for b in range(a + 1, count):
            ratio = system[b, a] / system[a, a]
            for c in range(a, count + 1):
                system[b, c] -= ratio * system[a, c]
    for a in range(count - 1, -1, -1):
        rest = system[a, count]
        for b in range(a + 1, count):
            rest -= system[a, b] * step[b]
        step[a] = rest / system[a, a]
        m.constants[rows[a]] += step[a]
    return _reevaluate(m) if math.isfinite(_dot(step, step)) else math.inf


@helper
def _descend(m: Model, steps: int, tolerance: float) -> float:
    """Levenberg-Marquardt, until a step gains less than `tolerance` of the error."""
    error, damping, width = _solve_weights(m, np.bool_(False)), 1e-3, len(m.code)
    adjoints, normal = np.empty(m.values.shape), np.empty((width, width))
    rows, accepted = np.empty(width, np.int64), m.constants.copy()
    gradient, correction = np.empty(width), np.empty(width)
    count, moved = 0, True
    for _ in range(steps):
        if moved:
            count = _normal_equations(m, rows, adjoints, normal, gradient)
        if count == 0 or error < 1e-3 * FLOOR:
            break
        _copy(accepted, m.constants)
        trial = _take_step(m, rows[:count], normal, gradient, damping)
        if 0.5 * error < trial < math.inf:
            # The step has left a curved valley. A second one with the same Jacobian goes back in.
            for a in range(count):
                correction[a] = _dot(adjoints[rows[a]], m.basis[len(m.active)])
            trial = _take_step(m, rows[:count], normal, correction, damping)
        moved = trial < error
        damping = max(damping / 8, 1e-14) if moved else damping * 10
        if moved:
            _copy(m.constants, accepted)
            error, previous = trial, error
            if previous - error < tolerance * min(error, 1 - error):
                break
    if not moved:
        _copy(accepted, m.constants)
        _reevaluate(m)
    return error


@helper
def _reevaluate(m: Model) -> float:
    for k in range(len(m.active)):
        if m.active[k]:
            _evaluate(m, k, m.constants)
    return _solve_weights(m, np.bool_(True))


@helper
def _weakest(m: Model, error: float, prices: Array, limit: int) -> int:
    """The term that is least worth its price, or -1 if all are and there are at most `limit`."""
    terms = len(m.active)
    inverse = m.weights.copy()
    weakest, lowest, count = -1, math.inf, 0
    for k in range(terms):
        if not m.active[k]:
            continue
        count += 1
        variance = 0.0  # a diagonal entry of the inverse Gram matrix
        for j in range(k, terms):
            if m.active[j]:
                rest = 1.0 if j == k else 0.0
                for i in range(k, j):
                    rest -= m.triangle[j, i] * inverse[i] if m.active[i] else 0.0
                inverse[j] = rest / m.triangle[j, j]
                variance += inverse[j] ** 2
        worth = math.log(1 + m.weights[k] ** 2 / variance / (error + FLOOR)) - prices[k]
        if worth <= lowest:
            weakest, lowest = k, worth
    return weakest if lowest < 0 or count > limit else -1


@helper
def _eliminate(m: Model, error: float, prices: Array, limit: int) -> bool:
    """Drop the weakest term for as long as there is one. Tells whether any was dropped."""
    for dropped in range(len(prices) + 1):
        weakest = _weakest(m, error, prices, limit)
        if weakest < 0:
            return dropped > 0
        m.active[weakest] = False
        error = _solve_weights(m, np.bool_(False))
    return True


@helper
def _start(m: Model, given: Array, is_new: Array, draws: Array) -> None:
    """Evaluate the known terms, and then add the new ones in turn."""
    starts, count = np.empty((len(draws), len(m.code))), 0
    for row in range(len(m.code)):
        m.constants[row] = 0.0
        if m.code[row, 0] <= POWER:
            m.constants[row] = given[count]
            for start in range(len(draws)):
                starts[start, row] = draws[start, count % draws.shape[1]]
            count += 1
    for k in range(len(is_new)):
        m.active[k] = not is_new[k]
        if m.active[k]:
            _evaluate(m, k, m.constants)
    for k in range(len(is_new)):
        if is_new[k]:
            _solve_weights(m, np.bool_(False))
            _choose_start(m, k, starts)


@helper
def _is_straight(m: Model, row: int) -> bool:
    if m.code[row, 0] < SIN or m.code[row, 0] in (LOG, ABS):  # those two have no scale
        return False
    argument = m.values[row - 1]
    for value in argument:  # noqa: SIM110  (Numba compiles no generator here)
        if abs(value - argument[0]) > _STRAIGHT:
            return False
    return True


@compiled
def fit(
    code: Array,
    ends: Array,
    given: Array,
    is_new: Array,
    draws: Array,
    prices: Array,
    columns: Array,
    target: Array,
    limit: int,
    steps: int,
    tolerance: float,
) -> tuple[float, Array, float]:
    """Fit terms, and drop those that lower the logarithm of the error by less than their price.

    `given` holds the constants in order, NaN where unknown, and receives the fitted ones. `draws`
    holds a row of random constants for each start of the new terms. Gives the error, the
    weights, which are zero for the terms dropped, and the strain: the largest norm of a weighted
    term with constants, or infinity if a function is only a straight line.
    """
    terms, shape = len(prices), (len(code), len(target))
    active, weights, constants = is_new.copy(), prices.copy(), np.empty(len(code))
    basis, triangle = np.empty((terms + 1, len(target))), np.empty((terms + 1, terms))
    values, slopes = np.empty(shape), np.empty(shape)
    m = Model(
        code, ends, columns, target, active, weights, constants, values, slopes, basis, triangle
    )
    _start(m, given, is_new, draws)
    error = _descend(m, steps, tolerance)
    while _eliminate(m, error, prices, limit):
        error = _descend(m, steps, tolerance)
    count, strain = 0, 0.0
    for k in range(terms):
        column = values[ends[k + 1] - 1]
        for row in range(ends[k], ends[k + 1]):
            if active[k] and _is_straight(m, row):
                strain = math.inf
            if code[row, 0] <= POWER:
                given[count] = constants[row]
                count += 1
                if active[k]:
                    strain = max(strain, abs(weights[k]) * math.sqrt(_dot(column, column)))
    return error, weights, strain

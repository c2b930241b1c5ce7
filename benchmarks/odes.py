"""ODEs solved by SciPy, and how an answer is scored against one."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy
from scipy.integrate import solve_ivp

import eqdiscover
from eqdiscover.algebra.equation import additive_terms
from eqdiscover.arrays import Array

MOST_EVALUATIONS = 50_000
Rates = Sequence[sympy.Expr]


def states(count: int) -> list[sympy.Symbol]:
    return list(sympy.symbols(f"x0:{count}"))


def solved(rates: Rates, start: Sequence[float], times: Array, tolerance: float) -> Array | None:
    """One row per state; None if the solution blows up or takes too many steps."""
    function, calls = sympy.lambdify([sympy.Symbol("t"), *states(len(rates))], list(rates)), 0

    def rate(t: float, x: Array) -> list[float]:
        nonlocal calls
        if (calls := calls + 1) > MOST_EVALUATIONS or not np.isfinite(x).all():
            raise OverflowError
        return function(t, *x)

    with warnings.catch_warnings(action="ignore"):
        try:
            span, options = times[[0, -1]], {"rtol": tolerance, "atol": tolerance / 100}
            found = solve_ivp(rate, span, start, "LSODA", times, **options)
        except (ArithmeticError, NameError, TypeError, ValueError):  # a lag has no values here
            return None
    return found.y if found.success and np.isfinite(found.y).all() else None


@dataclass(frozen=True)
class Answer:
    """`rates` is None unless there is one equation of first order for each state."""

    rates: Rates | None
    seconds: float
    verdict: str = ""


def discovered(times: Array, runs: Sequence[Array]) -> Answer:
    tables = [{"t": times, **{f"x{i}": row for i, row in enumerate(run)}} for run in runs]
    start = time.process_time()
    found = eqdiscover.discover(tables)
    seconds, equations = time.process_time() - start, found.sympy()
    first_order = [str(e.lhs) for e in equations] == [f"x{i}_t" for i in range(len(runs[0]))]
    return Answer([e.rhs for e in equations] if first_order else None, seconds, found.verdict)


def rate_error(found: Rates | None, true: Rates, seen: Array) -> float:
    """The worst equation's relative root mean square error, over the box that holds `seen`."""
    names = states(len(true))
    if found is None or any(rate.free_symbols - set(names) for rate in found):
        return np.inf
    low, high = seen.min(axis=1, keepdims=True), seen.max(axis=1, keepdims=True)
    points = np.random.default_rng(0).uniform(low, high, (len(true), 2000))
    with np.errstate(all="ignore"):
        ours, theirs = (
            np.array([sympy.lambdify(names, rate)(*points) + 0 * points[0] for rate in rates])
            for rates in (found, true)
        )
    errors = np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)
    return float(np.nan_to_num(errors, nan=np.inf).max())


def term_count(rate: sympy.Expr) -> int:
    return len(additive_terms(sympy.expand_mul(rate)))

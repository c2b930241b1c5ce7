"""Terms beyond polynomials, by family, each with starting constants that suit the data's range.

The starts are only near enough for one Gauss-Newton step, and the judge fits the rest.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, permutations, product

import numpy as np
import sympy
from sympy import Abs, cos, exp, log, sign, sin, sqrt, tan, tanh

from eqdiscover.algebra.symbols import function, symbol
from eqdiscover.arrays import Array
from eqdiscover.methods.base import Family
from eqdiscover.model.model import slot

Values = Mapping[sympy.Symbol, Array]
Shapes = dict[sympy.Expr, Iterable[tuple[float, ...]]]

A, B = slot(0), slot(1)
MOST_FACTORS = 3  # with more symbols, a family's members are not also multiplied by each of them
RADIANS = (0.1, 300.0)  # the range of a quantity that could be an angle, or an exponent as it is
LARGEST_GAP = 0.5  # between its values, in radians: a sine of sparser ones fits any noise
LAGS, PEAKS, SHORTEST_LAG = 24, 3, 2


def plain_terms(values: Values, factors: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """Those that have no constant inside, each alone and times each of `factors`."""
    terms = [
        factor * term
        for s, own in values.items()
        for term in _functions(s, own)
        for factor in [sympy.S.One, *factors]
    ]
    angles = [s for s, own in values.items() if _is_angle(own)]
    terms += [f(first - second) for first, second in combinations(angles, 2) for f in (sin, cos)]
    for angle, other in permutations(values, 2) if factors else ():
        partners = [
            f for f in _functions(other, values[other]) if f.has(sin, cos, tan) or f == 1 / other
        ]
        terms += [f(angle) * partner for f in (sin, cos) for partner in partners if angle in angles]
    return terms


def _functions(s: sympy.Symbol, values: Array) -> Iterator[sympy.Expr]:
    low, high = values.min(), values.max()
    yield from (s**4, s**5)
    if _positive(values):
        yield from (sqrt(s), log(s)) if low > 0 else (sqrt(s),)
    elif low < 0 < high:
        yield from (Abs(s), sign(s))
    if low > 0 or high < 0:
        yield from (1 / s, 1 / s**2)
    if _is_angle(values):
        yield from (sin(s), cos(s), sin(2 * s), cos(2 * s))
        yield from (exp(s), exp(-s)) if max(-low, high) < 10 else ()
        yield from (tan(s),) if np.ptp(np.sign(np.cos(values))) == 0 else ()
        yield from (1 / tan(s),) if np.ptp(np.sign(np.sin(values))) == 0 else ()


def families(values: Values, factors: Sequence[sympy.Expr]) -> list[Family]:
    """Saturation, exponentials, powers, sines and sigmoids of each symbol."""
    found: list[Family] = []
    for s, own in values.items():
        size, width = float(np.abs(own).max()), float(np.ptp(own))
        halves = size * np.geomspace(0.03, 3, 6)
        rates = np.array([0.5, 1.5, 3, 6]) / width
        shapes: Shapes = {
            s**2 / (A + s**2): zip(halves[:-1] ** 2),
            1 / (A + s**2): zip(halves[:-1] ** 2),
            s / (A + s**2): zip(halves[:-1] ** 2),
            exp(A * s): zip(k for k in (*rates, *-rates) if abs(k) * size < 100),
        }
        if _positive(own):
            hills = [(half, 4.0) for half in np.quantile(own, [0.1, 0.4, 0.7, 0.95]) if half > 0]
            shapes |= {s / (A + s): zip(halves), 1 / (A + s): zip(halves)}
            shapes |= {s**B / (A**B + s**B): iter(hills), 1 / (A**B + s**B): iter(hills)}
            shapes |= {s**A: zip([0.3, 0.7, 1.4, 2.5, *([-0.5, -1.5] if own.min() > 0 else [])])}
        found += _members(shapes, factors if len(values) <= MOST_FACTORS else [])
        centres = own.min() + width * np.linspace(-0.2, 1.2, 5)
        slopes = np.array([-8, -3, 3, 8]) / width
        waves = np.array([1.5, 3, 5, 7.5, 10]) / max(size, width)
        shapes = {
            1 / (1 + exp(A * s + B)): ((k, -k * centre) for k in slopes for centre in centres),
            tanh(A * s): zip(np.array([1.5, 4, 12]) / size),
            sin(A * s): zip(waves),
            cos(A * s): zip(waves),
        }
        found += _members(shapes, [])
    return found


def drives(times: Array, values: Values) -> list[Family]:
    """Sines of time, at the peaks of the periodograms of the fields."""
    t, span = symbol("t"), np.ptp(times)
    gaps = np.diff(np.unique(times))
    typical = gaps @ gaps / span  # the gap in which a random instant falls
    frequencies = np.arange(4, min(span / typical, 800)) * np.pi / (2 * span)
    waves, peaks = np.exp(1j * np.outer(frequencies, times - times.min())), []
    for own in values.values():
        power = np.pad(np.abs(waves @ (own - own.mean())) * frequencies, 1)
        tops = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] > power[2:]))
        peaks += frequencies[tops[np.argsort(-power[1:-1][tops])[:PEAKS]]].tolist()
    phased = product(set(peaks), np.pi * np.array([1, 3, 5, 7]) / 8)
    shapes: Shapes = {
        sin(A * t): zip(set(peaks)),
        cos(A * t): zip(set(peaks)),
        sin(A * t + B): phased,
    }
    return _members(shapes, [])


def lags(times: Array, fields: Sequence[sympy.Symbol]) -> list[Family]:
    """Each field at earlier times, alone and times each field."""
    step, span = np.median(np.diff(np.unique(times))), np.ptp(times)
    if not span > 12 * SHORTEST_LAG * step:
        return []
    delays = np.geomspace(SHORTEST_LAG * step, span / 6, LAGS)
    shapes: Shapes = {function(field.name)(symbol("t") - A): zip(delays) for field in fields}
    return _members(shapes, fields if len(fields) <= MOST_FACTORS else [])


def _members(shapes: Shapes, factors: Sequence[sympy.Expr]) -> list[Family]:
    return [
        Family(_product(factor, shape), tuple(map(float, constants)))
        for shape, starts in shapes.items()
        for constants in starts
        for factor in [sympy.S.One, *factors]
    ]


@cache
def _product(factor: sympy.Expr, shape: sympy.Expr) -> sympy.Expr:
    return factor * shape


def _positive(values: Array) -> bool:
    """Noise may take a positive quantity a little below zero."""
    return bool(values.min() > -0.05 * values.max())


def _is_angle(values: Array) -> bool:
    resolved = np.median(np.diff(np.unique(values))) < LARGEST_GAP
    return resolved and bool(RADIANS[0] < np.ptp(values) and np.abs(values).max() < RADIANS[1])

"""Short formulas for a fitted function, judged on the likelihood of its spline coefficients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import sympy
from scipy import special

from eqdiscover import policy
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import symbol
from eqdiscover.arrays import Array
from eqdiscover.fit.varying.smoothing import NEGLIGIBLE, Likelihood, Posterior, Splines
from eqdiscover.model.model import Column, slot
from eqdiscover.numerics.least_squares import Dense, inverse_root, minimise

POINTS_PER_CELL = 4
PLACES = 16  # starts for the place of a bump or an edge
SHARPEST = 2.0  # per cell: splines cannot tell sharper edges apart
STEPS = 15

Shapes = tuple[sympy.Expr, ...]


@dataclass(frozen=True)
class Formula:
    """A sum of `shapes`, whose slots hold the `constants`. `values` has their factors first."""

    shapes: Shapes
    values: Array
    deviance: float

    @property
    def constants(self) -> tuple[float, ...]:
        return tuple(self.values[len(self.shapes) :].tolist())

    @property
    def expression(self) -> sympy.Expr:
        pairs = zip(self.values.tolist(), self.shapes, strict=False)
        return sympy.Add(*(v * Column(0, shape, self.constants).expression for v, shape in pairs))


class Formulas:
    """A formula counts through its projection on the splines, so the rows are not needed again."""

    def __init__(self, argument: str, splines: Splines, likelihood: Likelihood, price: float):
        self._argument, self._splines = argument, splines
        self._price = policy.CONSTANT_COST * price
        count = POINTS_PER_CELL * splines.cells
        self._at = splines.span[0] + (np.arange(count) + 0.5) * np.ptp(splines.span) / count
        self._projection = np.linalg.pinv(splines(self._at))
        values, vectors = np.linalg.eigh(likelihood.information)
        seen = values > NEGLIGIBLE * values[-1]
        self._root = (vectors[:, seen] * np.sqrt(values[seen])).T
        self._target = likelihood.score @ vectors[:, seen] / np.sqrt(values[seen])
        self._rows = self._root @ self._projection

    def best(self, posterior: Posterior, allowance: float, *, of_field: bool) -> Formula | None:
        """The cheapest formula that is as likely as these splines, and loses no more than chance.

        `allowance` is what the splines may owe to numerical error. A polynomial `of_field` is made
        of the library's own terms, so it need only pass the second test.
        """
        coefficients, complexity = posterior.basis @ posterior.mean, posterior.complexity
        freedom = float(posterior.freedoms.sum())
        own = float(np.square(self._root @ coefficients - self._target).sum()) + allowance

        def score(formula: Formula) -> float:
            return max(formula.deviance, own - complexity) + self._price * (len(formula.values) - 1)

        def holds(formula: Formula) -> bool:
            chance = special.chdtri(max(freedom - len(formula.values), 1), policy.FORMULA_CHANCE)
            likely = score(formula) < own + complexity + allowance
            usual = of_field and not formula.constants
            return formula.deviance < own + chance and (likely or usual)

        fits = (self._fit(shapes, starts) for shapes, starts in self._families())
        pruned = (self._pruned(fit, allowance) for fit in fits if fit and fit.deviance < own + 1e3)
        return min(filter(holds, pruned), key=score, default=None)

    def refitted(self, formula: Formula) -> Formula:
        return self._converged(formula.shapes, formula.values) or formula

    def basis(self, formula: Formula) -> Array:
        """The change in the spline coefficients for a change in each of the formula's values."""
        return self._projection @ self.slopes(formula.shapes, formula.values, self._at)

    def slopes(self, shapes: Shapes, values: Array, at: Array) -> Array:
        """The derivative with respect to each of a formula's values, of shape (points, values)."""
        factors, constants = values[: len(shapes)], values[len(shapes) :]
        columns = [self._values(shape, constants, at) for shape in shapes]
        slopes = [Column(0, shape or sympy.S.One, tuple(constants)).slopes for shape in shapes]
        for own in zip(*slopes, strict=True):
            columns.append(factors @ [self._values(slope.term, constants, at) for slope in own])
        return np.column_stack(columns)

    def _values(self, shape: sympy.Expr, constants: Sequence[Array] | Array, at: Array) -> Array:
        known = {str(slot(index)): value for index, value in enumerate(constants)}
        return evaluate(shape, {self._argument: at, **known}) * np.ones_like(at)

    def _families(self) -> Iterator[tuple[Shapes, Sequence[Sequence[float]]]]:
        """Shapes that share their constants, with starts for those."""
        s, (a, b, c), one = symbol(self._argument), map(slot, range(3)), sympy.S.One
        (low, high), cells = self._splines.span, self._splines.cells
        span, places = high - low, np.linspace(low, high, PLACES + 2)[1:-1]
        rates = np.geomspace(2, cells, 5) / span
        yield from (((one, s, s**2, s**3)[:count], [()]) for count in (2, 3, 4))
        yield (one, sympy.sin(a * s), sympy.cos(a * s)), [(k / span,) for k in range(1, cells)]
        yield (one, sympy.exp(a * s)), [(sign * r,) for r in rates / 2 for sign in (1, -1)]
        yield (one, sympy.exp(-b * (s - a) ** 2)), list(product(places, rates**2))
        yield (one, sympy.tanh(b * (s - a))), list(product(places, rates))
        edges = sympy.tanh(c * (s - a)), sympy.tanh(c * (s - b))
        yield (one, *edges), [(*pair, rates[-2]) for pair in combinations(places, 2)]
        yield (one, 1 / (s + a)), [(distance * span - low,) for distance in (0.1, 0.3, 1, 3)]
        if low >= 0:
            yield (one, s**a), [(-1.5,), (0.5,), (1.5,), (4.0,)]

    def _fit(self, shapes: Shapes, starts: Sequence[Sequence[float]]) -> Formula | None:
        """From the start whose linear fit is best."""
        grid = np.array(starts, dtype=float).reshape(len(starts), -1)
        with np.errstate(all="ignore"):
            tables = [self._values(shape, grid.T[..., None], self._at) for shape in shapes]
            columns = [
                np.broadcast_to(t, (len(grid), len(self._at))) @ self._rows.T for t in tables
            ]
            norms = np.linalg.norm(columns, axis=2).T[:, None]
            matrices = np.nan_to_num(np.stack(columns, axis=2) / norms, posinf=0, neginf=0)
            shares = np.linalg.pinv(matrices) @ self._target
            misfits = np.square((matrices @ shares[..., None])[..., 0] - self._target).sum(axis=1)
            best = int(misfits.argmin())
            return self._converged(shapes, np.append(shares[best] / norms[best, 0], grid[best]))

    def _converged(self, shapes: Shapes, start: Array) -> Formula | None:
        def linearise(values: Array) -> Dense | None:
            jacobian = self._rows @ self.slopes(shapes, values, self._at)
            left = self._target - jacobian[:, : len(shapes)] @ values[: len(shapes)]
            finite = np.isfinite(np.square(jacobian).sum() + left @ left)
            return Dense(float(left @ left), jacobian, left) if finite else None

        bounds = np.full(len(start), -np.inf), np.full(len(start), np.inf)
        if shapes[-1].has(sympy.tanh):  # the last constant is the sharpness of an edge
            bounds[1][-1] = SHARPEST / self._splines.width
        with np.errstate(all="ignore"):
            found = minimise(linearise, start, bounds, lambda best: 1e-3 * best.cost, STEPS)
        return found and Formula(shapes, found[0], found[1].cost)

    def _pruned(self, formula: Formula, allowance: float) -> Formula:
        """Without the shapes that are not worth their price."""
        while len(shapes := formula.shapes) > 1:
            root = inverse_root(self._rows @ self.slopes(shapes, formula.values, self._at))
            needs = (formula.values**2 / np.square(root).sum(axis=1))[: len(shapes)]
            weakest = int(needs.argmin())
            kept = shapes[:weakest] + shapes[weakest + 1 :]
            if not all(sympy.Add(*kept).has(slot(i)) for i in range(len(formula.constants))):
                break
            smaller = self._converged(kept, np.delete(formula.values, weakest))
            if not smaller or smaller.deviance > formula.deviance + self._price + allowance:
                break
            formula = smaller
        return formula

"""The weak rows of one equation, with a block of columns for each varying term."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate, tabulated
from eqdiscover.algebra.symbols import symbol
from eqdiscover.arrays import Array
from eqdiscover.features.weak.builder import WeakFeatures
from eqdiscover.features.weak.modulated import AlongAxis, Functions, Varying, along_field
from eqdiscover.fit.varying.smoothing import Splines

Term: TypeAlias = sympy.Expr | Varying

CELLS_PER_TEST = 1.5  # a term's own variation lets the rows see finer than their spacing
FEWEST_CELLS, MOST_CELLS = 32, 60
FIELD_CELLS = 10
SCREENING_DRAWS = 2
LARGEST = 1e100  # beyond it, or its inverse, squares and their inverses could overflow


class Averages:
    """Each tile's unweighted layers for any term, of shape (layers, rows, columns)."""

    def __init__(self, features: WeakFeatures) -> None:
        self.features, self.tiles = features, features.tiles
        self.variables = self.tiles[0].variables
        self.places = {
            axis: np.concatenate([tile.places[axis] for tile in self.tiles])
            for axis in self.variables.axes
        }
        self._along = {
            axis: [AlongAxis(tile, index) for tile in self.tiles]
            for index, axis in enumerate(self.variables.axes)
        }
        self._of_fields: dict[Varying, Sequence[Array]] = {}
        self._factors = cache(self._factor)
        self.splines = cache(self._splines)

    @np.errstate(all="ignore")
    def prepare(self, terms: Iterable[Term]) -> None:
        """Do the work that many terms share."""
        split = [self.split(term)[0] for term in terms]
        if plain := [term for term in split if not isinstance(term, Varying)]:
            for tile in self.tiles:
                tile.averages(plain)
        varying = [t for t in split if isinstance(t, Varying) and t not in self._of_fields]
        for argument in dict.fromkeys(term.argument for term in varying):
            own = [term for term in varying if term.argument == argument]
            for along in self._along.get(argument, ()):
                along.prepare(own)
            if argument not in self._along:
                splines = self.splines(argument)
                found = [along_field(tile, own, splines, splines.span) for tile in self.tiles]
                self._of_fields.update(zip(own, zip(*found, strict=True), strict=True))

    @np.errstate(all="ignore")
    def of(self, term: Term, *, coarse: bool = False) -> list[Array]:
        """A varying term has a column for each spline, or for each of a few `coarse` shapes."""
        term, factor = self.split(term)
        if not isinstance(term, Varying):
            return [tile.averages([term]) for tile in self.tiles]
        splines = self.splines(term.argument)
        if term.argument in self._along:
            functions: Functions = splines.coarse if coarse else splines
            if factor is not None:
                functions = self._factors(factor, term.argument)
            return [along.averages(term, functions) for along in self._along[term.argument]]
        self.prepare([term])
        return [own @ splines.coarsening if coarse else own for own in self._of_fields[term]]

    def split(self, term: Term) -> tuple[Term, sympy.Expr | None]:
        """A product such as `u_x/x` as a varying term and its known factor; else the term."""
        if not isinstance(term, Varying):
            for axis in self.variables.axes:
                carrier, factor = term.as_independent(symbol(axis), as_Add=False)
                if factor.free_symbols == {symbol(axis)}:
                    return Varying(axis, carrier), factor
        return term, None

    def tamed(self, term: sympy.Expr) -> sympy.Expr:
        """The term with a factor such as 1/x held finite near the edges, for weighting rows."""
        varying, factor = self.split(term)
        if factor is None or not isinstance(varying, Varying):
            return term
        splines = self.splines(varying.argument)
        at = splines.span[0] + splines.width * np.arange(1, splines.cells)
        values = np.nan_to_num(evaluate(factor, {varying.argument: at}), posinf=0, neginf=0)
        return tabulated("factor", at, values)(symbol(varying.argument)) * varying.carrier

    def _factor(self, factor: sympy.Expr, axis: str) -> Functions:
        return partial(_column, factor, axis)

    def _splines(self, argument: str) -> Splines:
        values = [tile.jets()[argument] for tile in self.tiles]
        low, high = min(float(v.min()) for v in values), max(float(v.max()) for v in values)
        span = (low, high if high > low else low + 1)
        if argument not in self.places:
            return Splines(span, FIELD_CELLS)
        cells = CELLS_PER_TEST * len(np.unique(self.places[argument]))
        return Splines(span, int(np.clip(cells, FEWEST_CELLS, MOST_CELLS)))


def _column(factor: sympy.Expr, axis: str, points: Array) -> Array:
    return evaluate(factor, {axis: points})[:, None]


class Block(NamedTuple):
    """Weighted columns. `noise` stacks the draws, scaled so that squares add up to a variance."""

    values: Array
    error: Array
    noise: Array


class Blocks:
    """The rows under the weights for one guess. Fits compare only within one such set."""

    def __init__(self, averages: Averages, target: sympy.Expr, guess: Equation | None) -> None:
        self.averages, self.target, self.guess = averages, target, guess
        self.count = sum(tile.count for tile in averages.tiles)
        self._blocks: dict[Term, Block] = {}
        self._products: dict[tuple[Term, Term], Array] = {}
        self.coarse = cache(self._coarse)
        self.total = float(np.square(self[target].values).sum()) or 1.0
        # About what noise leaves of the true equation.
        self.noise = self.count if guess else float(np.square(self[target].noise).sum())

    def __getitem__(self, term: Term) -> Block:
        self.load([term])
        return self._blocks[term]

    def load(self, terms: Iterable[Term]) -> None:
        if new := [term for term in dict.fromkeys(terms) if term not in self._blocks]:
            layers = self._weighted([self.averages.of(term) for term in new])
            for term, own in zip(new, layers, strict=True):
                noise = own[2:].reshape(-1, own.shape[2]) / np.sqrt(max(len(own) - 2, 1))
                self._blocks[term] = Block(own[0].copy(), own[1].copy(), noise)

    def products(self, terms: Sequence[Term]) -> Array:
        """The Gram matrices of the terms' columns and of their noise, stacked."""
        self.load(terms)
        rows = [np.concatenate([self._product(a, b) for b in terms], axis=2) for a in terms]
        return np.concatenate(rows, axis=1)

    def _product(self, first: Term, second: Term) -> Array:
        if (first, second) not in self._products:
            one, other = self._blocks[first], self._blocks[second]
            product = np.stack([one.values.T @ other.values, one.noise.T @ other.noise])
            self._products[first, second] = product
            self._products[second, first] = product.swapaxes(1, 2)
        return self._products[first, second]

    def _coarse(self, terms: tuple[Term, ...]) -> list[Array]:
        """For each term, its values and a few draws of their noise, in few columns."""
        layers = (self.averages.of(term, coarse=True) for term in terms)
        few = [[np.delete(own[: 2 + SCREENING_DRAWS], 1, axis=0) for own in t] for t in layers]
        return self._weighted(few)

    def _weighted(self, layers: Sequence[Sequence[Array]]) -> list[Array]:
        """From each term's layers by tile. A term that is not finite everywhere becomes zero."""
        usable = [1 / LARGEST < np.max([np.abs(p).max() for p in own]) < LARGEST for own in layers]
        layers = [
            own if finite else [np.zeros_like(part) for part in own]
            for own, finite in zip(layers, usable, strict=True)
        ]
        tiles = [np.concatenate(parts, axis=2) for parts in zip(*layers, strict=True)]
        weighted = self.averages.features.weighted(tiles, self.target, self.guess)
        ends = np.cumsum([own[0].shape[2] for own in layers])
        return np.split(np.concatenate(weighted, axis=1), ends[:-1], axis=2)

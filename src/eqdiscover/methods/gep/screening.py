"""Which of many thousand small changes to a tree are worth a fit.

A change that adds `c*column` to the model lowers the squared residual r by `(r·q)² / (q·q)`, where
q is the column less its projection on the model's Jacobian. This is Rao's score test, and one
product of matrices makes it for a whole dictionary of columns.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import combinations, islice, product
from typing import NamedTuple

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.methods.gep import trees
from eqdiscover.methods.gep.trees import Call, Product, Tree

GROUPS = 256
PAIRS = 45
RATIOS = (-2.0, -1.0, -0.5, 0.5, 1.0, 2.0)  # between two terminals, each over its spread
FREQUENCIES = np.array([0.3, 0.6, 1.0, *np.arange(1.5, 10, 0.75)])  # in radians per spread
RATES = (-2.0, -0.7, 0.7, 2.0)  # of an exponential, per root mean square
PHASES = np.arange(3) * math.pi / 3
LARGEST_POWER = 2  # of a factor at the start of its fit
IN_SPAN = 1e-5  # single precision cannot tell a column this near the Jacobian from one within it


def _one_less_exponential(u: Product, one: Product) -> Call:
    return Call("sum", (one, one._replace(weight=-1.0, calls=(Call("exp", (u,)),))))


class Shape(NamedTuple):
    """A factor, made from a group u and the product 1, and the sizes of u from which fits start.

    Those are sizes of its largest value where the factor's domain ends, and else of its median.
    """

    function: str
    call: Callable[[Product, Product], Call]
    measure: Callable[..., Array]
    sizes: Sequence[float]


SHAPES = (
    Shape("div", lambda u, one: Call("sum", (one, u)), np.median, (0.2, 1, 5)),
    Shape("div", lambda u, one: Call("sum", (one, u)), np.max, (-0.4, -0.9)),
    Shape("sin", lambda u, one: Call("sin", (u,)), np.max, (0.7, 1.5, 2.3, 3)),
    Shape("tanh", lambda u, one: Call("tanh", (u,)), np.median, (0.3, 1, 3)),
    Shape("log", lambda u, one: Call("log", (one, u)), np.median, (0.3, 3)),
    Shape("exp", _one_less_exponential, np.median, (-3, -1, -0.3)),
    Shape("exp", _one_less_exponential, np.median, (0.1, 0.3, 1, 3)),
)


class Dictionary:
    """Columns, the piece of a tree that each one stands for, and how many of them get a fit."""

    def __init__(self, columns: Array, piece: Callable[[int], Product], count: int = 1) -> None:
        self._piece, self._count = piece, count
        self._columns = columns.reshape(-1, columns.shape[-1]).astype(np.float32)
        self._columns[~(np.abs(self._columns).max(axis=1) < 1e6)] = 0
        self._squares = self._columns**2

    def best(self, site: Array, basis: Array, limit: float = np.inf) -> Iterator[Product]:
        """The pieces that gain most as factors of `site`, weighted by their linear coefficients.

        The rows of `basis` are an orthonormal basis of the Jacobian and, last, the residual.
        """
        scale = np.linalg.norm(site)
        site = (site / scale).astype(np.float32)
        parts = self._columns @ (basis.astype(np.float32) * site).T
        whole = self._squares @ site**2
        left = whole - np.einsum("ij,ij->i", parts[:, :-1], parts[:, :-1])
        steps = np.where(left > IN_SPAN * whole, parts[:, -1] / left, 0)
        steps = steps.clip(-limit * scale, limit * scale)
        gains = steps * (2 * parts[:, -1] - steps * left)
        for _ in range(min(self._count, len(gains))):
            if gains[index := int(gains.argmax())] > 0:
                gains[index] = 0
                yield self._piece(index)._replace(weight=float(steps[index] / scale))


class Pieces:
    """Dictionaries of summands and of factors, built on groups such as `x*y/z` and pairs `x - y`.

    The columns of `factors` are logarithms, so that a factor's coefficient is its exponent.
    """

    def __init__(
        self,
        columns: Array,
        positive: tuple[int, ...],
        functions: Collection[str],
        rng: np.random.Generator,
    ) -> None:
        self._one = Product(1.0, (0.0,) * len(columns))
        powers = list(islice(_group_powers(len(columns), positive, rng), GROUPS))
        groups = [(Product(1.0, entry, positive),) for entry in powers]
        values = np.array([trees.values((Product(1.0, entry),), columns) for entry in powers])
        pairs = list(islice(_pairs(columns.std(axis=1)), PAIRS * len(RATIOS)))
        sums = np.reshape([trees.values(pair, columns) for pair in pairs], (-1, values.shape[1]))
        self.summands = [Dictionary(values, lambda i: groups[i][0], count=2)]
        if "square" in functions:
            self.summands += [Dictionary(sums**2, lambda i: self._of(Call("sum", pairs[i], 2)))]
        if "log" in functions:
            self.summands += [
                Dictionary(np.log(values), lambda i: self._of(Call("log", groups[i])))
            ]
        if "sin" in functions:
            self.summands += [self._waves(groups, values), self._waves(pairs, sums)]
        if "exp" in functions:
            self.summands += [self._exponentials(groups + pairs, np.vstack([values, sums]))]
        self.factors = [self._factors(s, groups, values) for s in SHAPES if s.function in functions]

    def screen(self, jacobian: Array, residual: Array) -> "Screen":
        norms = np.linalg.norm(jacobian, axis=1, keepdims=True)
        _, singular, basis = np.linalg.svd(jacobian / (norms + 1e-300), full_matrices=False)
        basis = basis[singular > 1e-7]
        return Screen(self, np.vstack([basis, residual - basis @ residual @ basis]))

    def _of(self, call: Call) -> Product:
        return self._one._replace(calls=(call,))

    def _waves(self, arguments: Sequence[Tree], values: Array) -> Dictionary:
        means, spreads = values.mean(axis=1), values.std(axis=1)
        standard = ((values - means[:, None]) / spreads[:, None]).astype(np.float32)
        angles = np.multiply.outer(FREQUENCIES.astype(np.float32), standard)

        def piece(index: int) -> Product:
            phase, frequency, which = np.unravel_index(index, (len(PHASES), *angles.shape[:2]))
            rate = FREQUENCIES[frequency] / spreads[which]
            shift = self._one._replace(weight=PHASES[phase] - rate * means[which])
            return self._of(Call("sin", (shift, *trees.scaled(arguments[int(which)], rate))))

        return Dictionary(np.sin(np.add.outer(PHASES.astype(np.float32), angles)), piece)

    def _exponentials(self, arguments: Sequence[Tree], values: Array) -> Dictionary:
        rates = np.outer(RATES, np.mean(values**2, axis=1) ** -0.5)

        def piece(index: int) -> Product:
            argument = trees.scaled(arguments[index % len(arguments)], rates.flat[index])
            return self._of(Call("exp", argument))

        return Dictionary(np.exp(rates[:, :, None] * values), piece)

    def _factors(self, shape: Shape, groups: Sequence[Tree], values: Array) -> Dictionary:
        rates = np.outer(shape.sizes, 1 / shape.measure(np.abs(values), axis=1))
        u, one = Product(1.0, (1.0,)), Product(1.0, (0.0,))
        lone = (one._replace(calls=(shape.call(u, one),)),)
        shaped = [trees.values(lone, (row[:, None] * values).reshape(1, -1)) for row in rates]
        columns = np.reshape(shaped, (-1, values.shape[1])).astype(np.float32)
        signs = np.sign(columns[:, 0])

        def piece(index: int) -> Product:
            (group,) = trees.scaled(groups[index % len(groups)], rates.flat[index])
            call = shape.call(group, self._one)
            return self._of(
                call._replace(argument=trees.scaled(call.argument, float(signs[index])))
            )

        return Dictionary(np.log(columns * signs[:, None]), piece)


class Screen(NamedTuple):
    """The best pieces for one fit. A `site` is the weighted column that a piece would multiply."""

    pieces: Pieces
    basis: Array

    def summands(self, site: Array, *, plain: bool = False) -> list[Product]:
        """A `plain` one is a monomial."""
        dictionaries = self.pieces.summands[: 1 if plain else None]
        return [piece for own in dictionaries for piece in own.best(site, self.basis)]

    def factors(self, site: Array) -> list[Call]:
        return [
            piece.calls[0]._replace(power=piece.weight, is_free=True)
            for own in self.pieces.factors
            for piece in own.best(site, self.basis, LARGEST_POWER)
        ]


def _group_powers(
    width: int, positive: Collection[int], rng: np.random.Generator
) -> Iterator[tuple[float, ...]]:
    """Products of one terminal, then of two, and so on. Only a positive terminal divides."""
    choices = [(1.0, -1.0 if column in positive else 2.0) for column in range(width)]
    for count in range(1, width + 1):
        for chosen in rng.permutation(list(combinations(range(width), count))).tolist():
            yield from product(*(choices[c] if c in chosen else (0.0,) for c in range(width)))


def _pairs(spreads: Array) -> Iterator[Tree]:
    terminals = [
        Product(float(1 / spread), tuple(powers))
        for spread, powers in zip(spreads, np.eye(len(spreads)).tolist(), strict=True)
    ]
    for (first, second), ratio in product(combinations(terminals, 2), RATIOS):
        yield first, second._replace(weight=ratio * second.weight)

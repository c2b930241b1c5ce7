"""Formulas in which every product of terminals is a power law with exponents to be fitted.

A search need not guess which variables meet in `exp(-m*g*x/(k*T))`: it fits `exp(c*M)` for a power
law `M` of all the positive terminals, and rounds the exponents afterwards. Unlike a form, a tree
holds its constants, so a change to one place leaves the fit of all others as it was.
"""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.methods.gep import interpreter as op
from eqdiscover.methods.gep import least_squares
from eqdiscover.methods.gep.fitting import NO_DRAWS, Part
from eqdiscover.methods.gep.forms import ONE, Factor, Term

TOLERANCE = 3e-3  # a fit ends when a step gains less than this share of its error


class Call(NamedTuple):
    """`kind(argument)**power`, where the kind "sum" is the argument itself."""

    kind: str
    argument: "Tree"
    power: float = 1
    is_free: bool = False


class Product(NamedTuple):
    """A weight, a power of each terminal, and calls. The powers of `free` columns are fitted."""

    weight: float
    powers: tuple[float, ...]
    free: tuple[int, ...] = ()
    calls: tuple[Call, ...] = ()


Tree: TypeAlias = tuple[Product, ...]
Graft: TypeAlias = Callable[[Tree], Tree]


def products(tree: Tree) -> Iterator[tuple[Product, Graft, tuple[str, ...]]]:
    """Each product, innermost first, how to put others in its place, and the calls around it."""
    for place, product in enumerate(tree):
        for index, call in enumerate(product.calls):
            for inner, graft, around in products(call.argument):
                yield inner, partial(_grafted, tree, place, index, graft), (call.kind, *around)
        yield product, partial(spliced, tree, place), ()


def spliced(entries: tuple, place: int, new: tuple) -> tuple:
    return (*entries[:place], *new, *entries[place + 1 :])


def _grafted(tree: Tree, place: int, index: int, graft: Graft, new: Tree) -> Tree:
    product = tree[place]
    call = product.calls[index]._replace(argument=graft(new))
    calls = spliced(product.calls, index, (call,) if call.argument else ())
    return spliced(tree, place, (product._replace(calls=calls),))


def scaled(tree: Tree, factor: float) -> Tree:
    return tuple(product._replace(weight=product.weight * factor) for product in tree)


def mapped(tree: Tree, change: Callable[[Call], Call]) -> Tree:
    """With a change to every call, at any depth."""

    def changed(call: Call) -> Call:
        return change(call._replace(argument=mapped(call.argument, change)))

    return tuple(product._replace(calls=tuple(map(changed, product.calls))) for product in tree)


def with_constants(tree: Tree, constants: Array, fixed: Collection[int] = ()) -> Tree:
    """The tree with other constants, in the order of its program. Some exponents become `fixed`."""
    source = iter([(value, place not in fixed) for place, value in enumerate(constants.tolist())])

    def product(old: Product) -> Product:
        powers, free = list(old.powers), []
        for column in old.free:
            powers[column], is_free = next(source)
            free += [column] * is_free
        calls = tuple(map(call, old.calls))
        return Product(next(source)[0], tuple(powers), tuple(free), calls)

    def call(old: Call) -> Call:
        argument = tuple(map(product, old.argument))
        return Call(old.kind, argument, *(next(source) if old.is_free else (old.power, False)))

    return tuple(map(product, tree))


class _Writer(op.Writer):
    """Writes for columns that hold the terminals, their logarithms, zeros and row weights."""

    def __init__(self) -> None:
        super().__init__()
        self.constants: list[float] = []

    def total(self, tree: Tree) -> None:
        left = None
        for product in tree:
            self.product(product)
            self.constants.append(product.weight)
            row = self.emit(op.WEIGHT)
            left = row if left is None else self.emit(op.ADD, left=left)

    def product(self, product: Product) -> None:
        left, width = None, len(product.powers)
        if product.free:
            self.emit(op.LOAD, 2 * width)
            for column in product.free:
                self.constants.append(product.powers[column])
                self.emit(op.EXPONENT, width + column)
            left = self.emit(op.EXP)
        for column, power in enumerate(product.powers):
            if power and column not in product.free:
                self.emit(op.LOAD, column)
                left = self._times(left, power)
        for call in product.calls:
            self.total(call.argument)
            if call.kind != "sum":
                self.emit(op.OPERATIONS[call.kind])
            if call.is_free:
                self.constants.append(call.power)
                self.emit(op.POWER)
            left = self._times(left, 1 if call.is_free else call.power)
        if left is None:
            self.emit(op.UNIT)

    def _times(self, left: int | None, power: float) -> int:
        if power != 1:
            self.emit(op.RAISE, round(2 * power))
        return len(self.code) - 1 if left is None else self.emit(op.MULTIPLY, left=left)


def values(tree: Tree, columns: Array) -> Array:
    """A tree at each row. Free exponents of terminals need the columns of a `Sample`."""
    writer = _Writer()
    writer.total(tree)
    return op.trace(np.array(writer.code), writer.constants, columns)[1][-1]


class Linearised(NamedTuple):
    """The constants of a tree, the operation that holds each, and their weighted derivatives."""

    constants: Array
    operations: Array
    jacobian: Array
    residual: Array


class Sample:
    """Weighted rows to which trees are fitted. An error is in units of the weighted residual."""

    def __init__(self, columns: Array, target: Array, weights: Array) -> None:
        logarithms = np.log(np.where(columns > 0, columns, 1.0))
        self.columns = np.vstack([columns, logarithms, np.zeros(len(target)), weights])
        self.weights, self.target = weights, target * weights
        self._norm = float(np.linalg.norm(self.target))

    def fit(self, tree: Tree, steps: int) -> tuple[float, Tree]:
        """The error after some Levenberg-Marquardt steps, and the tree less any undefined term."""
        writer, ends, counts = _Writer(), [0], []
        for product in tree:
            writer.product(product)
            row = writer.emit(op.LOAD, len(self.columns) - 1)
            ends.append(writer.emit(op.MULTIPLY, left=row - 1) + 1)
            counts.append(len(writer.constants))
        constants, terms = np.array(writer.constants, float), len(tree)
        error, weights, _ = least_squares.fit(
            np.array(writer.code),
            np.array(ends),
            constants,
            np.zeros(terms, bool),
            NO_DRAWS,
            np.zeros(terms),
            self.columns,
            self.target / self._norm,
            terms,
            steps,
            TOLERANCE,
        )
        fitted = with_constants(tree, np.insert(constants, counts, weights * self._norm))
        return error * self._norm**2, tuple(product for product in fitted if product.weight)

    def linearised(self, tree: Tree) -> Linearised:
        writer = _Writer()
        writer.total(tree)
        code = np.array(writer.code)
        constants, nodes, slopes = op.trace(code, writer.constants, self.columns)
        adjoints = np.empty_like(nodes)
        adjoints[-1] = self.weights
        op.differentiate(code, (0, len(code)), constants, nodes, slopes, adjoints)
        held = code[:, 0] <= op.POWER
        jacobian = np.nan_to_num(adjoints[held], posinf=0, neginf=0)
        residual = self.target - self.weights * nodes[-1]
        return Linearised(constants[held], code[held, 0], jacobian, residual)


def as_part(product: Product) -> Part:
    """A product without its weight, as a form and its constants."""
    factors = [_as_factor(call) for call in product.calls if call.power]
    factors = [entry for entry in factors if entry[0].argument != (ONE,)]
    for column, power in enumerate(product.powers):
        if column in product.free:
            factors.append((Factor("power", ((Factor("terminal", (), column),),)), (power,)))
        elif power:
            factors.append((Factor("terminal", (), column, power), ()))
    factors.sort()
    return Part(tuple(f for f, _ in factors), tuple(c for _, own in factors for c in own))


def _as_factor(call: Call) -> tuple[Factor, tuple[float, ...]]:
    summands: dict[Term, tuple[float, ...]] = {}
    for product in call.argument:
        term, constants, _ = as_part(product)
        summands[term] = (*constants, product.weight + summands.get(term, [0.0])[-1])
    if call.kind == "sin":
        summands.setdefault(ONE, (0.0,))
    argument = tuple(sorted(summands))
    constants = tuple(c for term in sorted(argument, key=lambda t: not t) for c in summands[term])
    if not call.is_free:
        return Factor(call.kind, argument, 0, call.power), constants
    if call.kind != "sum":
        argument = ((Factor(call.kind, argument),),)
    elif len(argument) == 1:
        constants = constants[:-1]
    return Factor("power", argument), (*constants, call.power)

"""A beam search that grows trees of power laws, one factor or summand at a time."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from operator import add
from typing import NamedTuple

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.methods.gep import trees
from eqdiscover.methods.gep.interpreter import WEIGHT
from eqdiscover.methods.gep.least_squares import FLOOR
from eqdiscover.methods.gep.screening import Pieces
from eqdiscover.methods.gep.table import Table, root_mean_square
from eqdiscover.methods.gep.trees import Call, Product, Sample, Tree

ROWS = 200
WIDTH = 6  # of the beam after its first step
FIRST_STEPS = 8  # of Levenberg-Marquardt, for every child
STEPS = 40  # and for the finalists
FINALISTS = 6
CHANCE = 5.0  # what a number must gain, in chi-squared
SHARE = 0.04  # the price of a unit of size, as a share of what a step of growth has gained
LARGEST_EXPONENT = 12  # a larger one mimics an exponential, or fits a single row
SMALL = 0.3  # of the target's root mean square: above it, errors count in proportion
# Functions may join a sum only inside these calls. Nested ones can mimic anything.
NESTINGS = ((), ("sum",), ("exp",), ("sum", "sum"))
EXACT = math.log(FLOOR) + 2


class Link(NamedTuple):
    """The target as `kind(tree)**power`, with the inverse of that, its slope and its domain."""

    function: str
    kind: str
    power: float
    transform: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    low: float = -math.inf
    high: float = math.inf

    def suits(self, target: Array) -> bool:
        margin = 0.05 * target.std()  # noise may take a few rows outside
        return bool(self.low - margin < target.min() and target.max() < self.high + margin)


IDENTITY = Link("mul", "sum", 1, np.positive, np.ones_like)
LINKS = (
    IDENTITY,
    Link("div", "sum", -1, np.reciprocal, lambda y: y**-2.0),
    Link("sqrt", "sum", 0.5, np.square, lambda y: 2 * y, 0),
    Link("asin", "asin", 1, np.sin, np.cos, -math.pi / 2, math.pi / 2),
    Link("acos", "acos", 1, np.cos, np.sin, 0, math.pi),
    Link("atan", "atan", 1, np.tan, lambda y: np.cos(y) ** -2, -math.pi / 2, math.pi / 2),
)


class State(NamedTuple):
    """A tree that is fitted to a transform of the target."""

    cost: float
    error: float
    tree: Tree
    link: Link

    def formula(self) -> Tree:
        """The tree that stands for the target itself."""
        if self.link is IDENTITY:
            return self.tree
        call = Call(self.link.kind, self.tree, self.link.power)
        return (Product(1.0, (0.0,) * len(self.tree[0].powers), (), (call,)),)


class Grower:
    """Grows trees from some of the functions, on a fresh sample of rows."""

    def __init__(self, table: Table, functions: Collection[str], rng: np.random.Generator) -> None:
        self._functions, self._positive, self._rng = functions, table.positive, rng
        rows = table.informative_rows(ROWS, rng)
        self._columns, target = table.scaled(rows)[0], table.target[rows]
        self._one = Product(1.0, (0.0,) * len(self._columns))
        self._price = CHANCE / len(rows)
        # Unweighted, a few large values would decide a power law.
        weights = 1 / np.hypot(target, SMALL * root_mean_square(target))
        weights /= np.linalg.norm(weights * target)
        self._samples = {}
        for link in LINKS:
            if link.function in functions and link.suits(target):
                # Dividing by the slope keeps the errors of all transforms in the target's units.
                slopes = np.abs(link.slope(target))
                slopes = np.maximum(slopes, 0.1 * np.median(slopes)) if link.power > 0 else slopes
                self._samples[link] = Sample(
                    self._columns, link.transform(target), weights / slopes
                )

    @cached_property
    def _pieces(self) -> Pieces:
        return Pieces(self._columns, self._positive, self._functions, self._rng)

    def _roots(self) -> list[State]:
        """For each transform, the power law that fits its logarithm.

        A target that changes sign would mislead free exponents, so some roots have fixed ones.
        """
        roots = []
        for link, sample in self._samples.items():
            magnitudes = np.abs(np.vstack([self._columns, sample.target / sample.weights]))
            logarithms = np.nan_to_num(np.log(magnitudes), posinf=0, neginf=0)
            powers = _slopes(logarithms[:-1], logarithms[-1])
            law = Product(1.0, tuple(np.rint(powers).clip(-6, 6).tolist()))
            starts = [self._relaxed(law)]
            if link is IDENTITY or (link.kind != "sum" and sample.target.min() < 0):
                even = np.where(self._columns.min(axis=1) > 0, law.powers, 0.0)
                starts += [law, Product(1.0, tuple(even.tolist())), self._one]
            roots += self._fitted([(start,) for start in dict.fromkeys(starts)], link, STEPS)
        return sorted(roots, key=_cost)

    def levels(self, steps: int) -> Iterator[list[State]]:
        """The beam after each step, until that gains no more. It narrows, as fits get dearer."""
        beam, record, seen = self._roots(), math.inf, set[float]()
        for depth in range(steps):
            if not beam:
                return
            yield beam
            if (cost := min(map(_cost, beam))) > record - 2 * self._price or cost < EXACT:
                return
            record = cost
            beam = self._survivors(beam, max(2, 2 * WIDTH // (2 + depth)), seen)
        if beam:
            yield beam

    def _survivors(self, parents: list[State], width: int, seen: set[float]) -> list[State]:
        """The best children, one for each skeleton. An error seen before marks a respelling."""
        children = [child for parent in parents for child in self._children(parent)]
        before, after = (
            min((s.error for s in states), default=1.0) for states in (parents, children)
        )
        price = SHARE * max(math.log((before + FLOOR) / (after + FLOOR)), 0)
        children.sort(key=lambda child: child.cost + price * _size(child.tree))
        beam: list[State] = []
        for child in _diverse(children):
            if (mark := round(math.log(child.error + FLOOR), 2)) not in seen:
                seen.add(mark)
                beam.append(child)
            if len(beam) == width:
                break
        return beam

    def _children(self, parent: State) -> list[State]:
        """Each gets a few steps, and the finalists a full fit, with free and rounded exponents."""
        link, larger = parent.link, self._larger(parent)
        if link.kind == "sum" and link is not IDENTITY:  # a power of a product is nothing new
            larger = (tree for tree in larger if len(tree) > 1 or len(parent.tree) > 1)
        finalists = self._fitted(larger, link, FIRST_STEPS)
        if len(parent.tree) > 1 or parent.tree[0].calls:  # the children of a root are all cheap
            finalists = _diverse(finalists)[:FINALISTS]
        children = self._fitted([child.tree for child in finalists], link, STEPS)
        for child in children[:]:
            # With fewer free exponents, a fit gets along a flat valley in which it was stuck.
            for rounded, bar in ((_with_whole_groups, math.inf), (_with_round_powers, child.error)):
                if (tree := rounded(child.tree)) != child.tree:
                    fits = self._fitted([tree], link, STEPS)
                    children += [fit for fit in fits if fit.error < bar]
                    child = fits[0] if fits else child
        return children

    def _fitted(self, candidates: Iterable[Tree], link: Link, steps: int) -> list[State]:
        states = []
        for candidate in candidates:
            error, tree = self._samples[link].fit(candidate, steps)
            count, largest = _census(tree)
            is_sound = math.isfinite(error) and largest < LARGEST_EXPONENT
            if tree and is_sound and count < self._columns.shape[1]:
                cost = math.log(error + FLOOR) + self._price * count
                states.append(State(cost, error, tree, link))
        return sorted(states, key=_cost)

    def _larger(self, state: State) -> Iterator[Tree]:
        """The most promising changes at each product, and to the tree as a whole."""
        sample, tree, one = self._samples[state.link], state.tree, self._one
        linear = sample.linearised(tree)
        screen = self._pieces.screen(linear.jacobian, linear.residual)
        slopes = linear.jacobian[linear.operations == WEIGHT]
        for (product, graft, around), slope in zip(trees.products(tree), slopes, strict=True):
            site = slope * product.weight
            if around and product.calls:
                continue
            product = product if around else self._relaxed(product)
            summands = screen.summands(site, plain=around not in NESTINGS)
            for piece in summands:
                if not product.calls:
                    yield graft((product, self._times(product, piece)))
                else:
                    yield graft((_with(product, Call("sum", (one, self._relaxed(piece)))),))
            if not around:
                multiples = self._multiples(product, summands, screen.factors(site))
                yield from (graft((multiple,)) for multiple in multiples)
        if tree[0].calls or len(tree) > 1:
            for piece in [one, *map(self._relaxed, screen.summands(sample.weights))]:
                yield (*tree, piece)
        if len(tree) > 1:
            whole, site = _with(one, Call("sum", tree)), sample.target - linear.residual
            multiples = self._multiples(whole, screen.summands(site), screen.factors(site))
            yield from ((multiple,) for multiple in multiples)

    def _multiples(
        self, product: Product, summands: list[Product], factors: list[Call]
    ) -> Iterator[Product]:
        """The product times each factor, each summand s, and functions that start as `1 + s`."""
        yield from (self._balanced(product, call) for call in factors)
        for piece in map(self._relaxed, summands):
            if piece.calls or len(self._positive) < len(piece.powers):
                yield self._times(product, piece)
            if "exp" in self._functions and all(call.kind != "exp" for call in product.calls):
                yield _with(product, Call("exp", (piece,)))
            if piece.calls:
                peak = np.abs(trees.values((piece,), self._samples[IDENTITY].columns)).max()
                for power in (-1, 0.5):
                    scale = math.copysign(min(1 / abs(power), 0.8 / peak), power)
                    base = (self._one, *trees.scaled((piece,), scale))
                    yield _with(product, Call("sum", base, power, is_free=True))

    def _balanced(self, product: Product, call: Call) -> Product:
        """With a further factor, less the power law that the product has held in its place."""
        columns = self._samples[IDENTITY].columns
        factor = np.log(trees.values((_with(self._one, call),), columns))
        powers = np.array(product.powers)
        if product.free and np.isfinite(factor).all():
            powers[list(product.free)] -= _slopes(np.log(self._columns[list(product.free)]), factor)
        return _with(product._replace(powers=tuple(powers.tolist())), call)

    def _relaxed(self, product: Product) -> Product:
        return product._replace(free=self._positive)

    def _times(self, product: Product, piece: Product) -> Product:
        powers = tuple(map(add, product.powers, piece.powers))
        calls = product.calls + piece.calls
        return Product(product.weight * piece.weight, powers, self._positive, calls)


def _slopes(columns: Array, target: Array) -> Array:
    """Of the least-squares plane with an intercept."""
    return np.linalg.lstsq(columns.T - columns.mean(axis=1), target - target.mean())[0]


def _cost(state: State) -> float:
    return state.cost


def _with(product: Product, call: Call) -> Product:
    return product._replace(calls=(*product.calls, call))


def _diverse(states: Iterable[State]) -> list[State]:
    """The first of each skeleton."""
    firsts: dict[tuple, State] = {}
    for state in states:
        firsts.setdefault((state.link, _skeleton(state.tree)), state)
    return list(firsts.values())


def _skeleton(tree: Tree) -> tuple:
    """The sums and functions of a tree, without its terminals and numbers."""
    calls = (sorted((call.kind, _skeleton(call.argument)) for call in p.calls) for p in tree)
    return tuple(sorted(map(tuple, calls)))


def _with_whole_groups(tree: Tree) -> Tree:
    """With the exponents inside functions rounded."""

    def whole(product: Product) -> Product:
        powers = tuple(np.rint(product.powers).tolist()) if product.free else product.powers
        return product._replace(powers=powers, free=())

    return trees.mapped(tree, lambda call: call._replace(argument=tuple(map(whole, call.argument))))


def _with_round_powers(tree: Tree) -> Tree:
    """With the exponents of functions and sums rounded to halves other than zero."""

    def rounded(call: Call) -> Call:
        power = round(2 * call.power) / 2 or math.copysign(0.5, call.power)
        return Call(call.kind, call.argument, power)

    return trees.mapped(tree, rounded)


def _census(tree: Tree) -> tuple[int, float]:
    """How many numbers a tree has, fitted or chosen, and its largest exponent."""
    count, largest = 0, 0.0
    for product in tree:
        count += 1 + sum(bool(p) or c in product.free for c, p in enumerate(product.powers))
        largest = max(largest, *map(abs, product.powers))
        for call in product.calls:
            inner_count, inner_largest = _census(call.argument)
            count += inner_count + call.is_free
            largest = max(largest, inner_largest, abs(call.power))
    return count, largest


def _size(tree: Tree) -> float:
    """About one for each symbol, function and constant. Nearly whole exponents are cheaper."""
    size = 0.0
    for product in tree:
        size += 1 + sum(min(2 * abs(p), 1) + 2 * abs(p - round(p)) for p in product.powers)
        for call in product.calls:
            size += _size(call.argument) + call.is_free + (call.kind != "sum")
    return size

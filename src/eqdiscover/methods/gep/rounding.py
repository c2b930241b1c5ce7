"""From a tree with fitted exponents to one with whole and half ones.

The surest exponents are rounded first, and a refit then narrows the others. This is integer
bootstrapping, as in satellite positioning.
"""

import math
from collections.abc import Collection, Iterator
from operator import add, sub

import numpy as np

from eqdiscover.methods.gep import forms, trees
from eqdiscover.methods.gep.fitting import NOTHING, Fit, Fitter, Part
from eqdiscover.methods.gep.interpreter import WEIGHT
from eqdiscover.methods.gep.least_squares import FLOOR
from eqdiscover.methods.gep.pruning import pruned
from eqdiscover.methods.gep.table import Table
from eqdiscover.methods.gep.trees import Call, Product, Sample, Tree, spliced

VALUES = np.arange(-16, 17) / 2
# Minus the logarithm of each value's prior chance.
SURPRISE = (VALUES != 0) * (1 + np.minimum(np.abs(VALUES), 3) / 2) + 1.5 * (VALUES % 1 > 0)
POWERS = (-2, -1.5, -1, -0.5, 0.5, 1, 1.5, 2)
STEPS = 25
NEAR = 25  # in units of size


class Rounder:
    """Turns trees into fits of forms that `functions` can spell, on the first rows of a table."""

    def __init__(self, table: Table, fitter: Fitter, functions: Collection[str]) -> None:
        self._fitter, self._positive, self._functions = fitter, table.positive, functions
        target = table.target[: len(fitter.target)]
        weights = np.full(len(target), 1 / np.linalg.norm(target))
        self._sample = Sample(fitter.columns, target, weights)
        self._record = math.inf

    def fits(self, tree: Tree) -> Iterator[Fit]:
        """With every exponent rounded, and with those left free that are worth their size.

        A fit that is nearly the cheapest so far also comes pruned, and with other powers.
        """
        if not (steps := list(_roundings(tree, self._sample))):
            return
        price = self._fitter.price
        cheapest = min(steps, key=lambda step: math.log(step[0] + FLOOR) + 2 * price * step[1])
        roundest = steps[-1][2]
        fits = [self._fit(entry) for entry in dict.fromkeys([cheapest[2], roundest])]
        if fits[-1].cost(price) < self._record + NEAR * price:
            fits += [self._fit(self._sample.fit(t, STEPS)[1]) for t in _other_powers(roundest)]
        yield from fits
        best = min(fits, key=lambda fit: fit.cost(price))
        if best.cost(price) < self._record + NEAR * price:
            yield (best := pruned(best, self._fitter))
            self._record = min(self._record, best.cost(price))

    def _fit(self, tree: Tree) -> Fit:
        parts = [trees.as_part(_shortened(product, self._positive)) for product in tree]
        if not all(forms.functions_of(part.term).issubset(self._functions) for part in parts):
            return NOTHING
        return self._fitter.fit([piece for part in parts for piece in _expanded(part)])


def _roundings(tree: Tree, sample: Sample) -> Iterator[tuple[float, int, Tree]]:
    """Ever rounder trees, each with its error and the number of exponents that are still free."""
    while True:
        error, tree = sample.fit(tree, STEPS)
        if not tree:
            return
        constants, operations, jacobian, _ = sample.linearised(tree)
        free = np.flatnonzero(operations != WEIGHT)
        yield error, len(free), tree
        if not len(free):
            return
        # A prior of unit variance on each exponent keeps the undetermined ones finite.
        information = jacobian @ jacobian.T * len(sample.target) / (error + FLOOR)
        information += np.diag((operations != WEIGHT) + 1e-30)
        scales = np.sqrt(information.diagonal())
        information = information / np.outer(scales, scales) + 1e-13 * np.eye(len(scales))
        if not np.isfinite(information).all():
            return
        variances = (np.linalg.inv(information).diagonal() / scales**2)[free, None]
        distances = constants[free, None] - VALUES
        # An exponent that lies between two values shows that its variance is too small.
        variances = variances + np.square(distances).min(axis=1, keepdims=True)
        costs = distances**2 / (2 * variances) + SURPRISE
        best, second = np.sort(costs, axis=1)[:, :2].T
        surest = np.argsort(best - second)[: math.ceil(len(free) / 3)]
        constants[free[surest]] = VALUES[costs[surest].argmin(axis=1)]
        tree = trees.with_constants(tree, constants, set(free[surest].tolist()))


def _other_powers(tree: Tree) -> Iterator[Tree]:
    """With each `(1 + z)**p` or `exp(z)` at other powers, which noise makes hard to tell apart."""
    for place, product in enumerate(tree):
        one = Product(1.0, (0.0,) * len(product.powers))
        for index, call in enumerate(product.calls):
            varying = tuple(p for p in call.argument if p[1:] != one[1:])
            shift = sum(p.weight for p in call.argument if p not in varying)
            if call.kind == "exp" or (call.kind == "sum" and shift):
                slope = call.power if call.kind == "exp" else call.power / shift
                for power in POWERS:
                    other = Call("sum", (one, *trees.scaled(varying, slope / power)), power)
                    calls = spliced(product.calls, index, (other,))
                    yield spliced(tree, place, (product._replace(calls=calls),))


def _expanded(part: Part) -> list[Part]:
    """A polynomial multiplied out, unless that gives it more unknowns."""
    terms = forms.additive((part.term,))
    is_plain = all(map(forms.is_monomial, terms)) and len(terms) <= len(part.constants)
    return list(map(Part, terms)) if is_plain else [part]


def _shortened(product: Product, positive: tuple[int, ...]) -> Product:
    """With that monomial taken out of each sum which leaves the product shortest."""
    for place, call in enumerate(product.calls):
        if call.kind == "sum" and not call.is_free and not any(p.free for p in call.argument):
            powers = np.array([p.powers for p in call.argument])
            powers *= np.isin(range(powers.shape[1]), positive)
            options = [product]
            for common in np.vstack([powers.min(axis=0), powers]):
                if not (2 * common * call.power % 1).any():
                    argument = tuple(
                        p._replace(powers=tuple(map(sub, p.powers, common.tolist())))
                        for p in call.argument
                    )
                    outside = tuple(map(add, product.powers, (common * call.power).tolist()))
                    calls = spliced(product.calls, place, (call._replace(argument=argument),))
                    options.append(product._replace(powers=outside, calls=calls))
            product = min(options, key=lambda option: forms.size(trees.as_part(option).term))
    return product

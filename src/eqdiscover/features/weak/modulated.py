"""Weak averages of terms that are multiplied by functions of one coordinate or of one field.

A function of a coordinate joins the test function, so it is integrated exactly however sharp it
is, and a term is first averaged along all other axes only once. A function of a field is
evaluated at the nodes, as its antiderivative wherever a derivative can then move out.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy

from eqdiscover.algebra.evaluation import evaluate, tabulated
from eqdiscover.algebra.symbols import Variables, symbol
from eqdiscover.arrays import Array, along_axes
from eqdiscover.features.weak.integrands import Integrand, integrands
from eqdiscover.features.weak.tile import Jets, Tile

Functions = Callable[[Array], Array]
"""From points to the values of some functions there, of shape (points, functions)."""

TABLE_POINTS = 121


class Varying(NamedTuple):
    """The term `f(argument) * carrier + f'(argument) * flux`, for any function f.

    With the carrier `u_xx` and the flux `u_x`, it is the conservative `(f(x)*u_x)_x`.
    """

    argument: str
    carrier: sympy.Expr
    flux: sympy.Expr = sympy.S.Zero

    def times(self, factor: sympy.Expr, derivative: sympy.Expr) -> list[sympy.Expr]:
        """The summands, for one function and its derivative."""
        pairs = ((factor, self.carrier), (derivative, self.flux))
        return [
            f * part for f, whole in pairs for part in sympy.Add.make_args(whole) if f * part != 0
        ]


def diffusion(field: str, argument: str, variables: Variables) -> Varying:
    """The divergence of a function times the field's gradient."""
    carrier = sympy.Add(*(symbol(f"{field}_{axis * 2}") for axis in variables.space))
    squares = sympy.Add(*(symbol(f"{field}_{axis}") ** 2 for axis in variables.space))
    return Varying(
        argument, carrier, squares if argument == field else symbol(f"{field}_{argument}")
    )


class AlongAxis:
    """One tile's averages of terms whose argument is one of its axes."""

    def __init__(self, tile: Tile, axis: int) -> None:
        self._tile, self._axis = tile, axis
        self._basis, self._test = tile.bases[axis], tile.tests[axis]
        self._partials: dict[Integrand, Array] = {}
        self._weights: dict[tuple[Functions, int, int], Array] = {}

    def prepare(self, terms: Iterable[Varying]) -> None:
        """Average along the other axes. Many terms at once share the fields' derivatives."""
        wanted = dict.fromkeys(part for term in terms for _, part in self._parts(term))
        if new := [part for part in wanted if part not in self._partials]:
            layers = list(self._tile.layers([[part] for part in new], self._integrate))
            self._partials.update(zip(new, np.stack(layers, axis=1), strict=True))

    def averages(self, term: Varying, functions: Functions) -> Array:
        """Shape (layers, rows, functions), with the layers of `Tile.averages`."""
        self.prepare([term])
        total: Array | float = 0.0
        for outside, part in self._parts(term):
            inside = part.orders[self._axis] * self._basis.smoothed
            if (key := (functions, outside, inside)) not in self._weights:
                self._weights[key] = self._modulated(*key)
            total = total + np.tensordot(self._partials[part], self._weights[key], (-1, -1))
        averages = np.moveaxis(np.asarray(total), -2, 1 + self._axis)
        return averages.reshape(len(averages), self._tile.count, -1)

    def _parts(self, term: Varying) -> list[tuple[int, Integrand]]:
        """Each with the number of derivatives that act on its product with the function."""
        variables = self._tile.variables
        rest = term.carrier - variables.total_derivative(term.flux, variables.axes[self._axis])
        return [
            (outside, part)
            for outside, whole in enumerate([rest, term.flux])
            if whole != 0
            for part in integrands(whole, variables)
        ]

    def _integrate(
        self, sums: Sequence[Sequence[Integrand]], jets: Jets, check: bool = False
    ) -> Array:
        """Shape (sums, *test functions of the other axes, nodes). Stencils are applied at once."""
        partials = []
        for ((factor, orders, inner),) in sums:
            tests = zip(self._tile.tests, orders, strict=True)
            matrices: list[Array | None] = [test.weights(order, check) for test, order in tests]
            stencil = not self._basis.smoothed and orders[self._axis]
            matrices[self._axis] = self._basis.derivative(stencil, check) if stencil else None
            values = np.ascontiguousarray(np.broadcast_to(evaluate(inner, jets), self._tile.shape))
            partials.append(factor * np.moveaxis(along_axes(matrices, values), self._axis, -1))
        return np.stack(partials)

    def _modulated(self, functions: Functions, outside: int, inside: int) -> Array:
        """Shape (test functions, functions, nodes).

        The test functions vanish at an edge, so a function may be infinite there, as 1/x is.
        """
        values = np.nan_to_num(functions(self._basis.quadrature), posinf=0, neginf=0)
        sampling = self._basis.integrate(np.eye(len(values)), inside, False)
        weights = []
        for test in self._test.on_quadrature(outside):
            support = np.flatnonzero(test)
            weights.append((test[support] * values[support].T) @ sampling[support])
        return np.stack(weights)


def along_field(
    tile: Tile, terms: Sequence[Varying], functions: Functions, span: tuple[float, float]
) -> list[Array]:
    """For terms with the same field as their argument, what `AlongAxis.averages` gives."""
    at, field = np.linspace(*span, TABLE_POINTS), symbol(terms[0].argument)
    values = functions(at).T
    middles = functions((at[1:] + at[:-1]) / 2).T
    simpson = (values[:, 1:] + 4 * middles + values[:, :-1]) * np.diff(at) / 6
    factor = tabulated("f", at, values)(field)
    antiderivative = tabulated("F", at, np.pad(simpson.cumsum(axis=1), ((0, 0), (1, 0))))(field)
    parts = [_field_parts(term, factor, antiderivative, tile.variables) for term in terms]
    layers = tile.layers(parts, partial(_integrate_stacks, tile, len(values)))
    return list(np.stack(list(layers), axis=1))


def _field_parts(
    term: Varying, factor: sympy.Expr, antiderivative: sympy.Expr, variables: Variables
) -> list[Integrand]:
    field = term.argument
    linear = term == diffusion(field, field, variables) or (
        term.carrier.is_Symbol and term.flux == 0 and variables.order(term.carrier) == 1
    )
    moved = integrands(term.carrier, variables)
    if linear and all(part.inner == symbol(field) for part in moved):
        return [part._replace(inner=antiderivative) for part in moved]
    summands = term.times(factor, factor.diff(symbol(field)))
    return [Integrand(1.0, (0,) * len(variables.axes), summand) for summand in summands]


def _integrate_stacks(
    tile: Tile, count: int, sums: Sequence[Sequence[Integrand]], jets: Jets, check: bool = False
) -> Array:
    """Shape (sums, rows, count), for integrands with `count` values at each node."""
    averages = np.zeros((len(sums), tile.count, count))
    evaluated: dict[sympy.Expr, Array] = {}
    for average, parts in zip(averages, sums, strict=True):
        for factor, orders, inner in parts:
            if inner not in evaluated:
                values = np.broadcast_to(evaluate(inner, jets), (count, *tile.shape))
                evaluated[inner] = np.ascontiguousarray(np.moveaxis(values, 0, -1))
            matrices = [t.weights(o, check) for t, o in zip(tile.tests, orders, strict=True)]
            average += factor * along_axes(matrices, evaluated[inner]).reshape(-1, count)
    return averages

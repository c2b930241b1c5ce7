"""Derivatives at the nodes of a grid by any linear scheme, and by central differences."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.symbols import Derivative, Variables, symbol_names
from eqdiscover.arrays import Array, along_axes, along_axis
from eqdiscover.data.observations import Observations
from eqdiscover.errors import UserError, require_whole
from eqdiscover.features.base import Features, columns, sample_points
from eqdiscover.features.regression import BLOCK_ROWS, Rows
from eqdiscover.features.survey import Block, Survey, survey
from eqdiscover.features.values import SymbolValues
from eqdiscover.model.library import Question
from eqdiscover.noise.parts import Noise
from eqdiscover.noise.roughness import some_lines
from eqdiscover.numerics.stencils import difference_matrix, half_width

VANISHING = 1e-6
ERROR_STRIDE = 5  # the sizes of noise and error need only some of the rows

MAX_ORDER = 20
AUTO_ORDERS = (2, 4, 6, 8, 10, 12)
SAMPLED_VALUES = 10_000


@dataclass(frozen=True)
class Scheme:
    """How to differentiate along one axis.

    `main` and `check` map a derivative order and node indices to a matrix. Their difference stands
    for the error of `main`. Both reach `margin` nodes to each side.
    """

    main: Callable[[int, Array], Any]
    check: Callable[[int, Array], Any]
    margin: int


class _Lattice:
    """One block, read at an evenly thinned lattice of its inner nodes."""

    def __init__(
        self,
        variables: Variables,
        block: Block,
        schemes: Sequence[Scheme],
        max_rows: int,
        rng: np.random.Generator,
    ) -> None:
        nodes = _thinned(block, schemes, max_rows)
        self._variables = variables
        self.count = math.prod(map(len, nodes))
        mesh = np.meshgrid(*map(np.take, block.coordinates, nodes), indexing="ij")
        self.places = {axis: at.ravel() for axis, at in zip(variables.axes, mesh, strict=True)}
        main = cache(lambda axis, order: schemes[axis].main(order, nodes[axis]))
        check = cache(lambda axis, order: schemes[axis].check(order, nodes[axis]))
        noisier = {n: _perturbed(v, block.noise[n], rng) for n, v in block.fields.items()}
        self.main = self._values(block.fields, main)
        self.check = self._values(block.fields, check)
        self.noisier = self._values(noisier, main)

    def _values(self, fields: Mapping[str, Array], matrix: Callable[..., Any]) -> SymbolValues:
        def differentiate(derivative: Derivative) -> Array:
            matrices = [matrix(axis, order) for axis, order in enumerate(derivative.orders)]
            return along_axes(matrices, fields[derivative.field]).ravel()

        return SymbolValues(self._variables, self.places, differentiate)

    def relative_error(self, name: str) -> float:
        """A derivative that is zero, as in a steady field, is compared with the field's scale."""
        values, derivative = self.main[name], self._variables.derivative(name)
        assert derivative is not None
        spans = [np.ptp(places) or 1.0 for places in self.places.values()]
        scale = np.linalg.norm(self.main[derivative.field]) / np.prod(
            np.power(spans, derivative.orders)
        )
        errors = [np.linalg.norm(jets[name] - values) for jets in (self.noisier, self.check)]
        return math.hypot(*errors) / (float(np.linalg.norm(values) + VANISHING * scale) or 1.0)

    def columns(self, jets: SymbolValues, expressions: Sequence[sympy.Expr], rows: slice) -> Array:
        values = {name: jets[name][rows] for name in symbol_names(expressions)}
        return columns(expressions, values, len(range(self.count)[rows]))


class PointwiseFeatures(Features):
    """One row per node. Each block is scaled by its target's norm, so that all count alike."""

    row_errors = "propagated"

    def __init__(
        self,
        survey: Survey,
        schemes: Sequence[Sequence[Scheme]],
        max_rows: int,
        rng: np.random.Generator,
    ) -> None:
        self.errors, self.steps, self.notes = survey.errors, survey.steps, survey.notes
        self._lattices = [
            _Lattice(survey.variables, block, axes, max_rows, rng)
            for block, axes in zip(survey.blocks, schemes, strict=True)
        ]

    def sample(
        self, names: Sequence[str], count: int, rng: np.random.Generator
    ) -> dict[str, Array]:
        joined = {n: np.concatenate([lattice.main[n] for lattice in self._lattices]) for n in names}
        return sample_points(joined, count, rng)

    def rows(
        self, target: sympy.Expr, terms: Sequence[sympy.Expr], guess: Equation | None
    ) -> Iterator[Rows]:
        expressions = [*terms, target]
        for lattice in self._lattices:
            norm = np.linalg.norm(lattice.columns(lattice.main, [target], slice(None)))
            weight = 1 / norm if 0 < norm < math.inf else 1.0
            # Interleaved parts each span the whole time, so that a fold is one stretch of it.
            parts = math.ceil(lattice.count / BLOCK_ROWS)
            for first in range(parts):
                rows = slice(first, None, parts)
                values = lattice.columns(lattice.main, expressions, rows)
                few = slice(first, None, parts * ERROR_STRIDE)
                with np.errstate(all="ignore"):
                    noise, error = (
                        weight * (lattice.columns(jets, expressions, few) - values[::ERROR_STRIDE])
                        for jets in (lattice.noisier, lattice.check)
                    )
                places = {axis: at[rows] for axis, at in lattice.places.items()}
                yield Rows(weight * values, places, noise[None], error[None])

    def relative_error(self, names: Sequence[str]) -> float:
        """The largest share of any of these derivatives that noise and the scheme's error make."""
        return max(lattice.relative_error(name) for lattice in self._lattices for name in names)


def _perturbed(values: Array, noise: Noise, rng: np.random.Generator) -> Array:
    """With another draw of its noise, which is at least that of floating-point rounding."""
    if len(noise.parts) > 1:
        return values + sum(part.draw(values, rng) for part in noise.parts)
    level = max(noise.level, np.finfo(float).eps * max(values.max(), -values.min()))
    draw = np.multiply(rng.standard_normal(values.shape, np.float32), level, dtype=float)
    return np.add(draw, values, out=draw)


def _thinned(block: Block, schemes: Sequence[Scheme], max_rows: int) -> list[Array]:
    inner = [
        len(x) - 2 * scheme.margin for x, scheme in zip(block.coordinates, schemes, strict=True)
    ]
    strides = [1] * len(inner)
    while (
        math.prod(-(-size // stride) for size, stride in zip(inner, strides, strict=True))
        > max_rows
    ):
        strides[int(np.argmax(np.divide(inner, strides)))] += 1
    return [
        scheme.margin + np.arange(0, size, stride)
        for scheme, size, stride in zip(schemes, inner, strides, strict=True)
    ]


class DifferenceFeatures(PointwiseFeatures):
    name = "finite_difference"


@dataclass(frozen=True, kw_only=True)
class FiniteDifference:
    """`order` is the stencils' order of accuracy; `auto` picks it per axis from the data."""

    order: int | str = "auto"
    max_rows: int = 20_000

    def __post_init__(self) -> None:
        require_whole("features.max_rows", self.max_rows, 100)
        if self.order != "auto" and self.order not in range(2, MAX_ORDER + 1, 2):
            raise UserError(
                f"features.order is {self.order}; give auto or an even number up to {MAX_ORDER}."
            )

    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> PointwiseFeatures:
        return self.from_survey(survey(observations, questions, DifferenceFeatures.name), rng)

    def from_survey(self, surveyed: Survey, rng: np.random.Generator) -> PointwiseFeatures:
        schemes = [
            [self.scheme(block, axis, highest) for axis, highest in enumerate(surveyed.orders)]
            for block in surveyed.blocks
        ]
        return DifferenceFeatures(surveyed, schemes, self.max_rows, rng)

    def scheme(self, block: Block, axis: int, highest: int) -> Scheme:
        points = block.coordinates[axis]
        order = _best_order(block, axis, highest) if self.order == "auto" else int(self.order)
        if len(points) <= 2 * half_width(highest, order):
            raise UserError(
                f"stencils of order {order} do not fit on an axis of {len(points)} points. "
                "Lower features.order."
            )
        return Scheme(
            lambda derivative, at: difference_matrix(points, derivative, order, at),
            lambda derivative, at: difference_matrix(points, derivative, order + 2, at),
            min(half_width(highest, order + 2), (len(points) - 1) // 2),
        )


def _best_order(block: Block, axis: int, highest: int) -> int:
    """The order at which raising it stops paying.

    On smooth data each step changes the derivative far less than the step before. With noise or a
    ripple at the scale of the grid it does not, and wider stencils only amplify them.
    """
    points = block.coordinates[axis]
    orders = [o for o in AUTO_ORDERS if 2 * half_width(highest, o + 2) < 0.6 * len(points)]
    if not highest or len(orders) < 2:
        return 2
    margin = half_width(highest, orders[-1] + 2)
    at = np.arange(margin, len(points) - margin)
    lines = np.hstack(
        [some_lines(v, axis, SAMPLED_VALUES) / (np.ptp(v) or 1) for v in block.fields.values()]
    )
    estimates = [
        along_axis(difference_matrix(points, highest, order, at), lines, 0)
        for order in (*orders, orders[-1] + 2)
    ]
    changes = np.linalg.norm(np.diff(estimates, axis=0), axis=(1, 2))
    converging = np.append(changes[1:] < 0.6 * changes[:-1], False)
    return orders[int(np.argmin(converging))]

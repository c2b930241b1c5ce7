"""Features from derivatives taken at the nodes of a grid, by any linear scheme."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import sympy

from eqdiscover.arrays import Array, along_axes
from eqdiscover.features.base import Features, columns, sample_points
from eqdiscover.features.grid.survey import Block, Survey
from eqdiscover.features.regression import BLOCK_ROWS, Rows
from eqdiscover.model.equation import Equation
from eqdiscover.model.symbols import Variables, symbol_names

VANISHING = 1e-6
ERROR_STRIDE = 5  # the sizes of noise and error need only some of the rows


@dataclass(frozen=True)
class Scheme:
    """How to differentiate along one axis.

    `main` and `check` map a derivative order and node indices to a matrix. Their difference stands
    for the error of `main`. Both reach `margin` nodes to each side.
    """

    main: Callable[[int, Array], Any]
    check: Callable[[int, Array], Any]
    margin: int


class _Jets:
    """Fields and their derivatives at the chosen nodes, each computed when first asked for."""

    def __init__(
        self,
        variables: Variables,
        fields: Mapping[str, Array],
        matrix: Callable[[int, int], Any],
    ) -> None:
        self._variables, self._fields, self._matrix = variables, fields, matrix
        self._values: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._values:
            derivative = self._variables.derivative(name)
            assert derivative is not None
            matrices = [self._matrix(axis, order) for axis, order in enumerate(derivative.orders)]
            self._values[name] = along_axes(matrices, self._fields[derivative.field]).ravel()
        return self._values[name]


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
        noisier = {n: _perturbed(v, block.noise[n].level, rng) for n, v in block.fields.items()}
        self.main = _Jets(variables, block.fields, main)
        self.check = _Jets(variables, block.fields, check)
        self.noisier = _Jets(variables, noisier, main)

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

    def read(self, jets: _Jets, names: Sequence[str], rows: slice) -> dict[str, Array]:
        return {n: (self.places[n] if n in self.places else jets[n])[rows] for n in names}

    def columns(self, jets: _Jets, expressions: Sequence[sympy.Expr], rows: slice) -> Array:
        values = self.read(jets, symbol_names(expressions), rows)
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
        runs = [lattice.read(lattice.main, names, slice(None)) for lattice in self._lattices]
        joined = {name: np.concatenate([run[name] for run in runs]) for name in names}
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


def _perturbed(values: Array, level: float, rng: np.random.Generator) -> Array:
    """With a second helping of its noise, which is at least that of floating-point rounding."""
    level = max(level, np.finfo(float).eps * max(values.max(), -values.min()))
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

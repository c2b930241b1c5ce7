"""One box of data in the weak form: the averages of any term, and how noise changes them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial, reduce
from typing import Any

import numpy as np
import sympy

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import Derivative, Variables
from eqdiscover.arrays import Array, along_axes, along_axis, outer
from eqdiscover.features.survey import Block
from eqdiscover.features.values import SymbolValues
from eqdiscover.features.weak.axis import Basis, TestFunctions, coloured
from eqdiscover.features.weak.integrands import PAIR, Integrand, integrands, noise_bias
from eqdiscover.noise.parts import Part

PROBE_SIZE = 1e-3  # small, so that a probe shows the linear effect of noise
BRIDGING_GAIN = 2.0  # the variance that a bridged value adds to its neighbourhood's sum


class Jets(SymbolValues):
    """Symbols at a tile's nodes. Two names joined by `PAIR` give the covariance of their noises."""

    def __init__(
        self, tile: "Tile", coefficients: Mapping[str, Array], *, check: bool = False
    ) -> None:
        self._tile = tile
        known = {Derivative(field, ()): values for field, values in coefficients.items()}
        super().__init__(tile.variables, tile.nodes, partial(_derivative, tile.bases, check, known))

    def __missing__(self, name: str) -> Array:
        if PAIR not in name:
            return super().__missing__(name)
        pair = filter(None, map(self.variables.derivative, name.split(PAIR)))
        return self.setdefault(name, self._tile.covariance(*pair))


def _derivative(
    bases: Sequence[Basis], check: bool, known: dict[Derivative, Array], derivative: Derivative
) -> Array:
    """Differentiate one axis after another. `known` keeps the stages, which derivatives share."""
    if derivative not in known:
        field, (*leading, order) = derivative
        values = _derivative(bases, check, known, Derivative(field, tuple(leading)))
        matrix = bases[len(leading)].derivative(order, check)
        known[derivative] = values if matrix is None else along_axis(matrix, values, len(leading))
    return known[derivative]


class Tile:
    """Averages are computed once per term and kept; the fields at the nodes are not."""

    def __init__(
        self,
        variables: Variables,
        block: Block,
        bases: Sequence[Basis],
        tests: Sequence[TestFunctions],
        probes: int,
        seed: int,
    ) -> None:
        self.variables, self.bases, self.tests, self.run = variables, bases, tests, block.run
        self.shape = tuple(len(basis.nodes) for basis in bases)
        self.nodes = dict(zip(variables.axes, np.ix_(*(b.nodes for b in bases)), strict=True))
        self.noise, self._probes, self._seed = block.noise, probes, seed
        self._coefficients = {name: self._reduced(values) for name, values in block.fields.items()}
        self._bridged = block.bridged
        self._rounding = {name: self._reduced(error) for name, error in block.rounding.items()}
        self._checked = bool(block.rounding) or not all(basis.smoothed for basis in bases)
        self._averages: dict[sympy.Expr, Array] = {}
        self._roots = cache(self._noise_roots)
        self._overlaps = cache(self._overlap)
        centres = np.meshgrid(*(test.centres for test in tests), indexing="ij")
        self.places = {axis: at.ravel() for axis, at in zip(variables.axes, centres, strict=True)}
        self.count = centres[0].size

    def jets(self) -> Jets:
        return Jets(self, self._coefficients)

    def smoothed(self, cells: Sequence[int]) -> Jets:
        """The fields smoothed hard, with fresh noise in place of the noise that this removes.

        Weights that followed the data's own noise would bias the fit. Noise times noise has half
        the variance that its linearisation suggests, so the fresh noise has half the data's.
        """
        matrices = [basis.coarsening(count) for basis, count in zip(self.bases, cells, strict=True)]
        rng, fields = np.random.default_rng([self._seed, 1]), {}
        for name, coefficients in self._coefficients.items():
            fresh = self._draw(name, rng) / np.sqrt(2)
            fields[name] = along_axes(matrices, coefficients - fresh) + fresh
        return Jets(self, fields)

    def averages(self, expressions: Sequence[sympy.Expr]) -> Array:
        """Shape (2 + probes, rows, expressions): values, their error, and draws of their noise."""
        if new := [e for e in dict.fromkeys(expressions) if e not in self._averages]:
            with np.errstate(all="ignore"):
                parts = [integrands(expression, self.variables) for expression in new]
                layers = np.stack(list(self.layers(parts, self._integrate)), 1)
                self._averages.update(zip(new, layers, strict=True))
        return np.stack([self._averages[expression] for expression in expressions], axis=2)

    def amplitude(self, field: str, part: Part) -> Array:
        """What multiplies one part of a field's noise at the nodes."""
        amplitude = part.amplitude(np.zeros(()) if part.uniform else self.jets()[field])
        if field in self._bridged and not part.shared_axes:
            share = Jets(self, {field: self._reduced(self._bridged[field].astype(float))})[field]
            amplitude = amplitude * np.sqrt(np.maximum(1 + BRIDGING_GAIN * share, 0.5))
        return amplitude

    def covariance(self, first: Derivative, second: Derivative) -> Array:
        """Between the noises in two derivatives of one field, at each node."""
        pairs = list(enumerate(zip(first.orders, second.orders, strict=True)))
        covariances = (
            outer([self._overlaps(part, axis, *orders) for axis, orders in pairs])
            * self.amplitude(first.field, part) ** 2
            for part in self.noise[first.field].parts
        )
        return reduce(np.add, covariances)

    def root_at_nodes(self, part: Part, axis: int) -> Array:
        """Along an axis that the part is shared over, a root of its correlation."""
        root, matrix = self._roots(part)[axis], self.bases[axis].derivative(0, False)
        return root if matrix is None else matrix @ root

    def layers(
        self, parts: Sequence[Sequence[Integrand]], integrate: Callable[..., Array]
    ) -> Iterator[Array]:
        """The layers of `averages`, for any linear map that is called as `_integrate` is."""
        jets = self.jets()
        plain = integrate(parts, jets)
        bias, error = np.zeros_like(plain), np.zeros_like(plain)
        if self._probes:
            biases = [
                [p._replace(inner=noise_bias(p.inner, self.variables)) for p in s] for s in parts
            ]
            bias = integrate(biases, jets)
        del jets
        if self._checked:
            altered = {n: self._coefficients[n] + change for n, change in self._rounding.items()}
            check = Jets(self, self._coefficients | altered, check=True)
            error = integrate(parts, check, check=True) - plain
            del check
        yield plain - bias
        yield error + bias * max(noise.doubt for noise in self.noise.values())
        rng = np.random.default_rng(self._seed)
        for _ in range(self._probes):
            probed = {n: c + PROBE_SIZE * self._draw(n, rng) for n, c in self._coefficients.items()}
            yield (integrate(parts, Jets(self, probed)) - plain) / PROBE_SIZE

    def _integrate(
        self, sums: Sequence[Sequence[Integrand]], jets: Jets, check: bool = False
    ) -> Array:
        """Shape (sums, rows)."""
        averages = np.zeros((len(sums), self.count))
        first_axis: dict[tuple[sympy.Expr, int], Array] = {}
        for average, parts in zip(averages, sums, strict=True):
            for factor, orders, inner in parts:
                if inner == 0:
                    continue
                first, *others = (
                    t.weights(o, check) for t, o in zip(self.tests, orders, strict=True)
                )
                if (inner, orders[0]) not in first_axis:
                    values = np.ascontiguousarray(
                        np.broadcast_to(evaluate(inner, jets), self.shape)
                    )
                    first_axis[inner, orders[0]] = along_axis(first, values, 0)
                average += (
                    factor * along_axes([None, *others], first_axis[inner, orders[0]]).ravel()
                )
        return averages

    def _reduced(self, values: Array) -> Array:
        for axis, basis in enumerate(self.bases):
            values = basis.reduce(values, axis)
        return values

    def _draw(self, field: str, rng: np.random.Generator) -> Array:
        """Coefficients of noise like the data's."""
        return reduce(np.add, (self._draw_part(field, p, rng) for p in self.noise[field].parts))

    def _draw_part(self, field: str, part: Part, rng: np.random.Generator) -> Array:
        """Random signs do as well as Gaussian values."""
        roots, size = self._roots(part), self.amplitude(field, part)
        shape = [
            root.shape[1] if axis in part.shared_axes else count
            for axis, (root, count) in enumerate(
                zip(roots, self._coefficients[field].shape, strict=True)
            )
        ]
        draw: Array = 2 * rng.integers(2, size=shape, dtype=np.int8) - 1
        if not part.relative:
            draw = draw * (size[np.ix_(*(b.anchors for b in self.bases))] if size.ndim else size)
        for axis, root in enumerate(roots):
            draw = draw * root if isinstance(root, float) else along_axis(root, draw, axis)
        if part.relative:
            return along_axes(
                [b.refit for b in self.bases], size * Jets(self, {field: draw})[field]
            )
        return draw

    def _noise_roots(self, part: Part) -> list[Any]:
        return [
            basis.shared_root(partial(part.lags, axis))
            if axis in part.shared_axes
            else basis.noise_root(partial(part.spectrum, axis))
            for axis, basis in enumerate(self.bases)
        ]

    def _overlap(self, part: Part, axis: int, *orders: int) -> Array:
        """Along one axis, the covariance that unit noise gives two derivatives at each node."""
        basis, root = self.bases[axis], self._roots(part)[axis]
        matrices = (basis.derivative(order, False) for order in orders)
        first, second = (
            coloured(np.eye(self.shape[axis]) if matrix is None else matrix, root)
            for matrix in matrices
        )
        return np.einsum("ij,ij->i", first, second)

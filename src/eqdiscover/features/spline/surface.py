"""Fields on a mesh, with their readings and their prior of smoothness.

Fields are scaled to a mean of 0 and a standard deviation of 1. A field's prior has the energy
`stiffness[0] * |a|² + Σ stiffness[1 + axis] * |Δ⁴a|²`, where `a` are its spline coefficients and
Δ⁴ their fourth differences along an axis. Differences count cells, not lengths, so a field may
vary fast where the mesh is fine.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter

from eqdiscover.arrays import Array
from eqdiscover.features.readings import Readings
from eqdiscover.features.spline.banded import Cholesky, Diagonals, add_field, diagonals_of
from eqdiscover.features.spline.mesh import Axis, Mesh

DIFFERENCE_ORDER = 4
PROBES = 6
ROUGHNESS_REACH = 3.0  # cells
ROUGHNESS_FLOOR = 0.03  # of the mean
# Beyond these bounds a Cholesky factor loses the smallest eigenvalues to rounding.
LEAST_STIFFNESS, MOST_STIFFNESS = 1e-4, 1e7


class Frame:
    """The matrices that depend only on a run's readings and its mesh.

    Given the coefficients `like` of some fields, the prior yields where those fields are rough.
    """

    def __init__(self, mesh: Mesh, readings: Sequence[Readings], like: Array | None = None) -> None:
        self.mesh, self.readings = mesh, tuple(readings)
        self.designs = [mesh.design(field.places) for field in readings]
        self.counts = np.array([len(field) for field in readings])
        self.differences = [sparse.eye_array(mesh.size, format="csr")]
        self.differences += [_differences(mesh, axis) for axis in range(len(mesh.axes))]
        if like is not None:
            self.differences[1:] = [
                _yielding(m, mesh, d, like) for d, m in enumerate(self.differences[1:])
            ]

    @cached_property
    def grams(self) -> list[Diagonals]:
        return [diagonals_of(design.T @ design) for design in self.designs]

    @cached_property
    def penalties(self) -> list[Diagonals]:
        return [diagonals_of(matrix.T @ matrix) for matrix in self.differences]

    @cached_property
    def probes(self) -> tuple[Array, list[Array]]:
        """Normal numbers for coefficients and for readings, fixed so that iterations settle."""
        rng = np.random.default_rng(0)
        states = rng.standard_normal((self.mesh.size * len(self.readings), PROBES))
        return states, [rng.standard_normal((count, PROBES)) for count in self.counts]

    def roughness(self, coefficients: Array) -> Array:
        """Each part of the prior's energy without its stiffness: (fields, 1 + axes, ...)."""
        flat = coefficients.reshape(self.mesh.size, -1)
        sums = np.array([((matrix @ flat) ** 2).sum(axis=0) for matrix in self.differences])
        return sums.reshape(-1, *coefficients.shape[1:]).swapaxes(0, 1)


@dataclass(frozen=True, eq=False)
class Surface:
    """One run's fields: `coefficients` is (mesh size, fields), `stiffness` (fields, 1 + axes)."""

    frame: Frame
    coefficients: Array
    stiffness: Array

    @property
    def mesh(self) -> Mesh:
        return self.frame.mesh

    @cached_property
    def misfits(self) -> list[Array]:
        """The fitted values less the readings, for each field."""
        parts = zip(self.frame.designs, self.coefficients.T, self.frame.readings, strict=True)
        return [design @ column - field.values for design, column, field in parts]

    @cached_property
    def squared_misfit(self) -> Array:
        return np.array([misfit @ misfit for misfit in self.misfits])

    @cached_property
    def prior_energy(self) -> Array:
        return self.stiffness * self.frame.roughness(self.coefficients)

    def energy(self, noise: Array) -> float:
        return float(self.squared_misfit @ noise**-2 + self.prior_energy.sum())

    def stiffened(self, stiffness: Array) -> "Surface":
        return replace(self, stiffness=stiffness.clip(LEAST_STIFFNESS, MOST_STIFFNESS))

    def on(self, frame: Frame) -> "Surface":
        """Nearly the same fields in another frame, with the same energy under its prior."""
        coefficients = self.projected(frame.mesh)
        parts = [0, *(1 + self.mesh.names.index(name) for name in frame.mesh.names)]
        stiffness = self.prior_energy[:, parts] / np.maximum(frame.roughness(coefficients), 1e-300)
        return Surface(frame, coefficients, stiffness).stiffened(stiffness)

    def projected(self, mesh: Mesh) -> Array:
        """The coefficients of nearly the same fields on another mesh."""
        order = [self.mesh.names.index(name) for name in mesh.names]
        values = self.coefficients.reshape(*self.mesh.shape, -1).transpose(*order, -1)
        for index, axis in enumerate(mesh.axes):
            values = _project(self.mesh.axes[order[index]], axis, values, index)
        return values.reshape(mesh.size, -1)


class Posterior:
    """The Gaussian over a surface's coefficients, with any further precision from an equation."""

    def __init__(self, surface: Surface, noise: Array, equation: Diagonals | None = None) -> None:
        self.surface, self.noise = surface, noise
        frame, fields = surface.frame, len(noise)
        self._before: Diagonals = {} if equation is None else equation
        data: Diagonals = {}
        for field in range(fields):
            add_field(data, frame.grams[field], noise[field] ** -2, field, fields)
            for penalty, weight in zip(frame.penalties, surface.stiffness[field], strict=True):
                add_field(self._before, penalty, weight, field, fields)
        self.factor = Cholesky([self._before, data])

    @cached_property
    def prior(self) -> Cholesky:
        return Cholesky([self._before])

    @property
    def volume(self) -> float:
        """What -2 log evidence adds to the least energy: the Occam factor and the noise's norm."""
        normalisation = 2 * self.surface.frame.counts @ np.log(self.noise)
        return self.factor.log_determinant - self.prior.log_determinant + float(normalisation)

    def solve(self, right: Array) -> Array:
        """Apply the covariance to columns of shape (mesh size, fields, ...)."""
        return self.factor.solve(right.reshape(self.surface.coefficients.size, -1)).reshape(
            right.shape
        )

    def response(self, readings: Sequence[Array]) -> Array:
        """The mean coefficients (mesh size, fields, ...) that these readings would give."""
        parts = zip(self.surface.frame.designs, readings, self.noise, strict=True)
        return self.solve(np.stack([d.T @ values / n**2 for d, values, n in parts], axis=1))

    def rehearsal(self) -> Array:
        """Fits to readings simulated from the prior, of shape (mesh size, fields, probes).

        The evidence is greatest when each part of the energy equals its mean over such fits, which
        is also the number of degrees of freedom that the readings determine in that part.
        """
        frame = self.surface.frame
        states, errors = frame.probes
        truths = self.prior.draw(states).reshape(frame.mesh.size, -1, PROBES).swapaxes(0, 1)
        parts = zip(frame.designs, truths, errors, self.noise, strict=True)
        return self.response([d @ truth + n * error for d, truth, error, n in parts])

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """Samples less the mean, of shape (mesh size, fields, count)."""
        shape = self.surface.coefficients.shape
        return self.factor.draw(rng.standard_normal((math.prod(shape), count))).reshape(*shape, -1)

    def freedom(self, rehearsal: Array) -> Array:
        """The degrees of freedom that the readings determine in each part of the prior."""
        return self.surface.stiffness * self.surface.frame.roughness(rehearsal).mean(axis=-1)

    def spare_readings(self) -> Array:
        """Each field's count of readings, less the degrees of freedom spent on fitting them."""
        frame = self.surface.frame
        signs = [np.sign(errors) for errors in frame.probes[1]]
        parts = zip(frame.designs, self.response(signs).swapaxes(0, 1), signs, strict=True)
        spent = [np.vdot(design @ fitted, sign) / PROBES for design, fitted, sign in parts]
        return np.maximum(frame.counts - spent, 1e-3)


def rebalanced(weights: Array, expected: Array, observed: Array, limit: float = 30.0) -> Array:
    """One fixed-point step of precisions towards the greatest evidence (MacKay's update)."""
    return weights * np.clip(expected / np.maximum(observed, 1e-300), 1 / limit, limit)


@lru_cache(maxsize=64)
def _line_differences(size: int) -> sparse.csr_array:
    signs = np.diff(np.eye(DIFFERENCE_ORDER + 1), DIFFERENCE_ORDER, axis=0)[0]
    shape = (size - DIFFERENCE_ORDER, size)
    return sparse.diags_array(signs, offsets=range(len(signs)), shape=shape, format="csr")


def _differences(mesh: Mesh, axis: int) -> sparse.csr_array:
    before = sparse.eye_array(math.prod(mesh.shape[:axis]))
    after = sparse.eye_array(math.prod(mesh.shape[axis + 1 :]))
    along = sparse.kron(_line_differences(mesh.shape[axis]), after, format="csr")
    return sparse.kron(before, along, format="csr")


def _yielding(
    differences: sparse.csr_array, mesh: Mesh, axis: int, like: Array
) -> sparse.csr_array:
    """Differences weighted down where the fields `like` are rough, such as along a front."""
    squares = (differences @ like) ** 2
    shares = (squares / np.maximum(squares.mean(axis=0), 1e-300)).mean(axis=1)
    shape = [size - DIFFERENCE_ORDER * (d == axis) for d, size in enumerate(mesh.shape)]
    nearby = gaussian_filter(shares.reshape(shape), ROUGHNESS_REACH).ravel()
    return sparse.diags_array((nearby + ROUGHNESS_FLOOR) ** -0.5).tocsr() @ differences


def _project(old: Axis, new: Axis, values: Array, axis: int) -> Array:
    """Least squares along one axis. A slight penalty settles the splines at the very ends."""
    points = {new.name: new.within_cells(np.array([0.0, 0.25, 0.5, 0.75, 1.0]))}
    source, target = Mesh([old]).design(points), Mesh([new]).design(points)
    penalty = 1e-3 * _line_differences(new.size)
    normal = Cholesky([diagonals_of(target.T @ target + penalty.T @ penalty)])
    lines = np.moveaxis(values, axis, 0)
    projected = normal.solve(target.T @ (source @ lines.reshape(old.size, -1)))
    return np.moveaxis(projected.reshape(new.size, *lines.shape[1:]), 0, axis)

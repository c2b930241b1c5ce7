"""The joint problem of fields and coefficients, linearised about a state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eqdiscover import policy
from eqdiscover.algebra.symbols import Variables
from eqdiscover.arrays import Array
from eqdiscover.features.spline.banded import cell_gram
from eqdiscover.features.spline.surface import Posterior, Surface
from eqdiscover.fit.collocation.cells import Cells, Sampled, Sum
from eqdiscover.model import model as models
from eqdiscover.model.model import Model

# No cell's equation is held more tightly than a change of this size in the scaled fields would
# break it. That bounds the condition number, whatever the mesh and the order of the equation.
LOOSENESS = 3e-5


@dataclass(frozen=True, eq=False)
class State:
    """Fields, a model's coefficients, and how closely readings and equations are expected to hold.

    `noise` is each scaled field's standard deviation. Each equation may be forced by white noise
    of the intensity s, `process_noise`: its average over a cell of area A has the variance s² / A.
    """

    variables: Variables
    model: Model
    surfaces: tuple[Surface, ...]
    cells: tuple[Cells, ...]
    noise: Array
    process_noise: Array
    least_noise: float

    @cached_property
    def sums(self) -> list[Sum]:
        sums = [[(1.0, target)] for target in self.model.targets]
        for factor, column in self.model.summands:
            sums[column.equation].append((-factor, column.expression))
        return list(sums)

    @cached_property
    def samples(self) -> list[Sampled]:
        return [Sampled(*pair) for pair in zip(self.cells, self.surfaces, strict=True)]

    @cached_property
    def residuals(self) -> list[Array]:
        """Each run's cell averages, of shape (equations, cells)."""
        return [np.array([run.average(parts) for parts in self.sums]) for run in self.samples]

    @cached_property
    def targets(self) -> list[Array]:
        return [np.array([run.average(parts[:1]) for parts in self.sums]) for run in self.samples]

    @cached_property
    def target_sizes(self) -> Array:
        return self.as_process_noise(self.targets)

    @property
    def unresolved(self) -> Array:
        """The part of each equation that is below what a mesh in space can resolve."""
        return policy.MESH_RESOLUTION * self.target_sizes * bool(self.variables.space)

    def as_process_noise(self, averages: Sequence[Array]) -> Array:
        """The process noise of each equation under which these cell averages would be typical."""
        squares = [
            values**2 * cells.areas for values, cells in zip(averages, self.cells, strict=True)
        ]
        return np.sqrt(np.hstack(squares).mean(axis=1)).clip(1e-100)

    def moved(self, shifts: Sequence[Array], change: Array | float = 0.0) -> "State":
        pairs = zip(self.surfaces, shifts, strict=True)
        surfaces = tuple(replace(s, coefficients=s.coefficients + shift) for s, shift in pairs)
        return replace(self, surfaces=surfaces, model=self.model.at(self.model.values + change))


class Run:
    """One run's linearised equations, and the Gaussian over its fields that follows."""

    def __init__(self, state: State, index: int) -> None:
        self.surface, self.sampled, self.noise = (
            state.surfaces[index],
            state.samples[index],
            state.noise,
        )
        cells, mesh = state.cells[index], self.surface.mesh
        rows = self.sampled.jacobian(state.sums)
        flat = rows.reshape(*rows.shape[:2], -1, len(cells.areas))
        forcing = state.process_noise[:, None] ** 2 / cells.areas
        variance = forcing + LOOSENESS**2 * np.einsum("feic,feic->ec", flat, flat)
        self.weights, self.forced = variance**-0.5, forcing / variance
        flat *= self.weights[:, None]
        self.jacobian = cells.matrix(rows)
        self.posterior = Posterior(self.surface, state.noise, cell_gram(mesh, rows))

    def errors(self, surface: Surface, residual: Array) -> Array:
        """The vector whose squared norm is the energy."""
        misfits = [
            misfit / noise for misfit, noise in zip(surface.misfits, self.noise, strict=True)
        ]
        parts = [(self.weights * residual).ravel(), *misfits]
        return np.concatenate(
            [*parts, *(w * (m @ surface.coefficients[:, f]) for f, w, m in self._priors)]
        )

    def effect(self, shifts: Array) -> Array:
        """The change in `errors` that each shift (mesh size, fields, columns) makes."""
        fields = np.ascontiguousarray(shifts.swapaxes(0, 1))
        parts = [self.jacobian @ shifts.reshape(-1, shifts.shape[-1])]
        parts += [w * (m @ fields[field]) for field, w, m in (*self._readings, *self._priors)]
        return np.concatenate(parts)

    def remedy(self, errors: Array) -> Array:
        """The shifts of the fields that best cancel each column of errors.

        Columns may stop after the equations' rows, if the rest are zero.
        """
        start = self.jacobian.shape[0]
        pull = (self.jacobian.T @ errors[:start]).reshape(*self.surface.coefficients.shape, -1)
        if len(errors) > start:
            for field, weight, matrix in (*self._readings, *self._priors):
                pull[:, field] += weight * (matrix.T @ errors[start : start + matrix.shape[0]])
                start += matrix.shape[0]
        return -self.posterior.solve(pull)

    def term_errors(self, sums: Sequence[models.Sum]) -> Array:
        """The change in the equations' errors per unit of each sum on the right."""
        errors = np.zeros((*self.weights.shape, len(sums)))
        for place, parts in enumerate(sums):
            for factor, column in parts:
                average = self.sampled.average([(factor, column.expression)])
                errors[column.equation, :, place] -= self.weights[column.equation] * average
        errors = errors.reshape(self.weights.size, -1)
        return np.where(np.isfinite(errors).all(axis=0), errors, 0.0)

    def forcing_energy(self, errors: Array) -> Array:
        """Each equation's energy that is due to its process noise, averaged over columns."""
        squares = (errors[: self.weights.size] ** 2).reshape(*self.weights.shape, -1).mean(axis=-1)
        return (squares * self.forced).sum(axis=1)

    @cached_property
    def _readings(self) -> list[tuple[int, float, Array]]:
        return [(f, 1 / self.noise[f], m) for f, m in enumerate(self.surface.frame.designs)]

    @cached_property
    def _priors(self) -> list[tuple[int, float, Array]]:
        stiffness, differences = self.surface.stiffness, self.surface.frame.differences
        return [(f, w**0.5, differences[part]) for (f, part), w in np.ndenumerate(stiffness)]


@dataclass(frozen=True)
class Reduced:
    """The energy as a quadratic in some columns' coefficients, with the fields at their best.

    For changes d of the coefficients and v = (d, 1), the energy is `v @ gram @ v`, and each run's
    fields move by `shifts[run] @ v`.
    """

    gram: Array
    shifts: tuple[Array, ...]

    @cached_property
    def covariance(self) -> Array:
        """Of the coefficients. One that the data cannot tell from others gets a huge variance."""
        norms = np.sqrt(np.diag(self.gram)[:-1])
        scales = np.outer(*[np.where(norms > 0, norms, 1.0)] * 2)
        return np.linalg.inv(self.gram[:-1, :-1] / scales + 1e-12 * np.eye(len(norms))) / scales

    @cached_property
    def change(self) -> Array:
        return -self.covariance @ self.gram[:-1, -1]

    def draws(self, count: int, rng: np.random.Generator) -> Array:
        """Samples of the coefficients less their mean, as columns."""
        stds = np.sqrt(np.abs(np.diag(self.covariance)))
        values, vectors = np.linalg.eigh(self.covariance / np.outer(stds, stds))
        return (
            stds[:, None]
            * vectors
            * np.sqrt(values.clip(0))
            @ rng.standard_normal((len(stds), count))
        )

    @property
    def least(self) -> float:
        return float(self.gram[-1, -1] + self.gram[-1, :-1] @ self.change)


class Linearised:
    """All runs, linearised about one state."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.runs = [Run(state, index) for index in range(len(state.surfaces))]

    def errors(self, state: State) -> list[Array]:
        parts = zip(self.runs, state.surfaces, state.residuals, strict=True)
        return [run.errors(surface, residual) for run, surface, residual in parts]

    def energy(self, state: State) -> float:
        """The energy of any state under these weights; infinite where a term is undefined."""
        with np.errstate(all="ignore"):
            return float(
                np.nan_to_num(sum(e @ e for e in self.errors(state)), nan=np.inf, posinf=np.inf)
            )

    @cached_property
    def deviance(self) -> float:
        """-2 log evidence for the state's coefficients, by Laplace's approximation."""
        return self.energy(self.state) + sum(run.posterior.volume for run in self.runs)

    def reduced(self, columns: Sequence[models.Sum]) -> Reduced:
        gram, shifts = np.zeros((len(columns) + 1,) * 2), []
        for run, errors in zip(self.runs, self.errors(self.state), strict=True):
            terms = run.term_errors(columns)
            parts = [run.remedy(terms)] if len(columns) else []
            shifts.append(np.concatenate([*parts, run.remedy(errors[:, None])], axis=-1))
            # Squaring what is left, and not subtracting squares, keeps rounding out of the result.
            left = run.effect(shifts[-1])
            left[: len(terms), :-1] += terms
            left[:, -1] += errors
            gram += left.T @ left
        return Reduced(gram, tuple(shifts))

    def corrected(self, state: State) -> State:
        """The state with its fields moved back towards the equations, by the same factors."""
        pairs = zip(self.runs, self.errors(state), strict=True)
        return state.moved([run.remedy(errors[:, None])[..., 0] for run, errors in pairs])

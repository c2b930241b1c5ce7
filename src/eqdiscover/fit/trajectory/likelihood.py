"""The likelihood of the readings under one model, and its maximum."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.fit.trajectory.kalman import Path, run_filter
from eqdiscover.fit.trajectory.record import Record
from eqdiscover.fit.trajectory.stepper import Dynamics
from eqdiscover.fit.trajectory.system import System
from eqdiscover.fit.trajectory.tape import Tape
from eqdiscover.fit.trajectory.variances import FLOOR, Variances
from eqdiscover.model.model import Column, Model
from eqdiscover.numerics.least_squares import minimise

TOLERANCE = 0.01  # a step's error, over the noise
PRIOR_WIDTH = 3.0  # of a start or of a run's own constant, over its scale
CONVERGED, SETTLED = 0.01, 0.1  # in deviance
NO_PROBES = Tape(()).program([]), np.zeros((0, 2), dtype=np.int64)


@dataclass
class Effort:
    """Operations, scaled so that one unit takes about a second."""

    spent: float = 0.0


class Likelihood:
    """A point holds, for each segment, the model's parameters and then the states' starts.

    Those in `shared` are the same for all segments, and those in `local` are each segment's own.
    With `starts_only` the model's parameters are held.
    """

    def __init__(
        self,
        system: System,
        model: Model,
        record: Record,
        effort: Effort,
        starts_only: bool = False,
    ) -> None:
        self.system, self.model, self.record, self.effort = system, model, record, effort
        count, known = len(model.parameters), dict(model.starts)
        fitted = [] if starts_only else list(enumerate(model.parameters))
        self.shared = [index for index, parameter in fitted if not parameter.per_run]
        self.local = [index for index, parameter in fitted if parameter.per_run]
        self.local += [count + i for i, name in enumerate(system.states) if name not in known]
        scales = np.concatenate([np.abs(model.values) + 1e-150, system.scales])
        self.precisions = (PRIOR_WIDTH * scales[self.local]) ** -2.0
        noise = max((system.noise / system.spreads).min(), FLOOR)
        tolerances = TOLERANCE * min(noise, 0.01) * system.scales
        self._dynamics = Dynamics(system.program(model), *NO_PROBES, system.signals, tolerances)
        self._lag = 1.1 * max(system.lags(column for _, column in model.summands), default=0.0)

    def innovations(
        self, point: Array, variances: Variances, path: Path | None = None
    ) -> "Innovations | None":
        """None if the model blows up. With a `path`, the model is taken as linear about it."""
        integrate, path = path is None, path or self._path(len(self.record.schedule.times), 0)
        if (found := self._filtered(self._dynamics, point, variances, path, integrate)) is None:
            return None
        return Innovations(self, point, variances, path, *found)

    def probed(self, point: Array, variances: Variances, columns: list[Column]) -> Array | None:
        """The rows of the innovations, with a column more for each term."""
        probes, probed = self.system.probes(columns)
        dynamics = self._dynamics._replace(probes=probes, probed=probed)
        found = self._filtered(dynamics, point, variances, self._path(1, len(columns)), True)
        return found and found[0]

    def fitted(self, start: "Innovations", steps: int = 25) -> "Innovations":
        """The best point near the start's, under its variances."""
        first, count = self.flat(start.point), len(self.model.parameters)
        low, high = np.full((2, *start.point.shape), [[[-np.inf]], [[np.inf]]])
        low[:, :count], high[:, :count] = self.model.bounds

        def linearise(flat: Array) -> Innovations | None:
            if flat is first:
                return start
            return self.innovations(self.placed(flat, start.point), start.variances)

        def tolerance(best: Innovations) -> float:
            return CONVERGED * max(best.squares / best.count, 1.0)

        found = minimise(linearise, first, (self.flat(low), self.flat(high)), tolerance, steps)
        return found[1] if found else start

    def tuned(self, start: "Innovations", steps: int = 5) -> "Innovations":
        """The variances of the greatest restricted likelihood, on the start's linearisation.

        Each step is one of Fisher's scoring (Harville, 1977), from differences of the filter.
        """
        best, used = start, self.record.used
        for _ in range(steps):
            vector, (low, high) = best.variances.vector, best.variances.limits()
            nudged = [best.under(vector * (1 + 0.01 * unit)) for unit in np.eye(len(vector))]
            others = [other for other in nudged if other]
            if len(others) < len(nudged):
                break
            slopes = np.array([other.restricted - best.restricted for other in others]) / 0.01
            logs = np.array([np.log(other.spreads / best.spreads)[used] for other in others]) / 0.01
            moves = np.array([best.moved_by(other)[used] for other in others]) / 0.01
            step = _bounded_step(
                logs @ logs.T + 2 * moves @ moves.T, slopes, low / vector, high / vector
            )
            trials = (best.under(vector * step**power) for power in (1.0, 0.5, 0.2))
            better = next((t for t in trials if t and t.restricted < best.restricted), None)
            if better is None:
                break
            gain, best = best.restricted - better.restricted, better
            if gain < SETTLED:
                break
        return best

    def maximised(
        self, start: "Innovations", rounds: int = 6, goal: float = np.inf
    ) -> "Innovations":
        """The best point and variances in turn. It stops if it is too slow to reach `goal`."""
        best = self.fitted(start)
        for _ in range(rounds):
            tuned = self.tuned(best)
            if best.restricted - tuned.restricted < SETTLED:
                break
            if (moved := self.continued(tuned)) is None or moved.restricted > best.restricted:
                halfway = best.under(np.sqrt(best.variances.vector * tuned.variances.vector))
                moved = halfway and self.continued(halfway)
            if moved is None or (gain := best.restricted - moved.restricted) < 0:
                break
            best = moved
            if gain < SETTLED or best.deviance - goal > 3 * gain:
                break
        return best

    def continued(self, linear: "Innovations") -> "Innovations | None":
        """The fit under new variances, from the point that their linearisation favours."""
        points = self.placed(self.flat(linear.point) + linear.full_step, linear.point), linear.point
        count = len(self.model.parameters)
        points[0][:, :count] = np.clip(points[0][:, :count], *self.model.bounds)
        moved = self.innovations(points[0], linear.variances)
        if moved is None or moved.cost > linear.cost:
            stayed = self.innovations(points[1], linear.variances)
            moved = stayed if stayed and (moved is None or stayed.cost < moved.cost) else moved
        return moved and self.fitted(moved)

    def flat(self, point: Array) -> Array:
        return np.concatenate([point[0, self.shared], point[:, self.local].ravel()])

    def placed(self, flat: Array, like: Array) -> Array:
        point = like.copy()
        point[:, self.shared] = flat[: len(self.shared)]
        point[:, self.local] = flat[len(self.shared) :].reshape(len(point), -1)
        return point

    def _path(self, count: int, probes: int) -> Path:
        size, channels = len(self.system.states), len(self.system.channels)
        width = 1 + 2 * size + len(self.model.parameters)
        shapes = (count, size), (count, size, width + probes), (count, channels, width)
        return Path(*map(np.empty, shapes))

    def _filtered(
        self, dynamics: Dynamics, point: Array, variances: Variances, path: Path, integrate: bool
    ) -> tuple[Array, Array] | None:
        record, (_, size, width) = self.record, path.steps.shape
        rows, spreads = np.empty((len(record.times), width - size)), np.empty(len(record.times))
        disturbances = variances.disturbances(record, self._lag)
        arguments = dynamics, record.schedule, disturbances, point, path, integrate, rows, spreads
        finished, steps = run_filter(*arguments)
        products, operations = size * (size + 10) * width / 2e9, len(dynamics.program.numbers)
        self.effort.spent += 2e-4 + (products + 2e-7) * len(record.schedule.times)
        self.effort.spent += steps * (products + (operations + len(dynamics.probed)) / 2e7)
        return (rows, spreads) if finished else None


def _bounded_step(information: Array, slopes: Array, low: Array, high: Array) -> Array:
    """The factors by which the variances change, each within its limits and over a thousandth."""
    low, high = np.maximum(low, 1e-3) - 1, np.minimum(high, 1e6) - 1
    step, free = np.zeros(len(slopes)), np.diag(information) > 1e-16
    information = information + 1e-6 * np.diag(np.diag(information))
    for _ in slopes:
        right = -slopes[free] - information[free][:, ~free] @ step[~free]
        step[free] = np.linalg.solve(information[free][:, free], right)
        if not (beyond := free & ((step < low) | (step > high))).any():
            break
        step[beyond], free = np.clip(step, low, high)[beyond], free & ~beyond
    return 1 + np.clip(step, low, high)


@dataclass(frozen=True, eq=False)
class Innovations:
    """The filter's result at one point. `rows` are those of `run_filter`, of variance `spreads`."""

    likelihood: Likelihood
    point: Array
    variances: Variances
    path: Path
    rows: Array
    spreads: Array

    @cached_property
    def count(self) -> int:
        return int(self.likelihood.record.used.sum())

    @cached_property
    def residuals(self) -> Array:
        return self.rows[:, 0] * self.likelihood.record.used

    @cached_property
    def squares(self) -> float:
        return float(self.residuals @ self.residuals)

    @cached_property
    def cost(self) -> float:
        """-2 log likelihood at this point."""
        cost = self.squares + float(np.log(self.spreads) @ self.likelihood.record.used)
        return cost if np.isfinite(self._grams[0]).all() else np.inf

    @cached_property
    def deviance(self) -> float:
        """The same with each segment's own unknowns integrated out, and the error model's price."""
        return self.cost + self._solution.local_volume + self.variances.price

    @cached_property
    def restricted(self) -> float:
        """The cost at the linearisation's best point, with all unknowns integrated out."""
        solution = self._solution
        return self.cost + solution.local_volume - solution.gain + solution.shared_volume

    @property
    def full_step(self) -> Array:
        return self._solution.step

    @property
    def covariance(self) -> Array:
        """Of the shared unknowns."""
        norms = self._grams[1][len(self.likelihood.local) : -1]
        return np.linalg.inv(self._solution.shared) / np.outer(norms, norms)

    def local_variances(self) -> Array:
        solution, norms = self._solution, self._grams[1][: len(self.likelihood.local)]
        couplings, inverse = solution.couplings[..., :-1], np.linalg.inv(solution.shared)
        own = np.linalg.inv(solution.local).diagonal(axis1=1, axis2=2)
        return (own + np.einsum("sij,jk,sik->si", couplings, inverse, couplings)) / norms**2

    def eliminated(self, columns: Array) -> Array:
        """Columns of derivatives, less what each segment's own unknowns can make up for."""
        likelihood, found = self.likelihood, columns.copy()
        record, local = likelihood.record, self.rows[:, [1 + i for i in likelihood.local]]
        local = local / self._grams[1][: len(likelihood.local)]
        for block, first, last in zip(
            self._solution.local, record.edges, record.edges[1:], strict=False
        ):
            moments = (local[first:last] * record.used[first:last, None]).T @ columns[first:last]
            found[first:last] -= local[first:last] @ np.linalg.solve(block, moments)
        return found

    def under(self, vector: Array) -> "Innovations | None":
        found = self.likelihood.innovations(self.point, self.variances.at(vector), self.path)
        return found if found and found.cost < np.inf else None

    def moved_by(self, other: "Innovations") -> Array:
        """The change in the residuals at the best point, in their own standard deviations."""
        return other._left(self._step_rows) * np.sqrt(other.spreads / self.spreads) - self._at_best

    def step(self, damping: float, free: Array) -> tuple[Array, float]:
        solution = self._solved(damping, free)
        return solution.step, solution.gain

    @cached_property
    def _step_rows(self) -> Array:
        likelihood = self.likelihood
        return likelihood.placed(self.full_step, 0 * self.point)[likelihood.record.segments]

    @cached_property
    def _at_best(self) -> Array:
        return self._left(self._step_rows)

    def _left(self, steps: Array) -> Array:
        return self.rows[:, 0] - np.einsum("ij,ij->i", self.rows[:, 1:], steps)

    @cached_property
    def _grams(self) -> tuple[Array, Array]:
        """Each segment's Gram matrix of local and shared columns and residual, and the norms."""
        likelihood, record = self.likelihood, self.likelihood.record
        order = np.add([*likelihood.local, *likelihood.shared, -1], 1)
        rows = self.rows[:, order] * record.used[:, None]
        edges = record.edges.tolist()
        grams = np.array([rows[a:b].T @ rows[a:b] for a, b in zip(edges, edges[1:], strict=False)])
        norms = np.sqrt(grams.diagonal(axis1=1, axis2=2).sum(axis=0))
        norms = np.append(np.where(norms[:-1] > 0, norms[:-1], 1.0), 1.0)
        return grams / np.outer(norms, norms), norms

    @cached_property
    def _solution(self) -> "_Solution":
        return self._solved(0.0, None)

    def _solved(self, damping: float, free: Array | None) -> "_Solution":
        """The normal equations are an arrow, which each segment's Schur complement reduces."""
        (grams, norms), likelihood = self._grams, self.likelihood
        size, shared = len(likelihood.local), len(likelihood.shared)
        if free is not None and not free.all():
            kept = np.ones(grams.shape[:2])
            kept[:, size:-1], kept[:, :size] = free[:shared], free[shared:].reshape(len(kept), -1)
            grams = grams * kept[:, :, None] * kept[:, None]
        priors = likelihood.precisions / norms[:size] ** 2
        local = grams[:, :size, :size] + np.diag(priors + damping / len(grams) + 1e-15)
        couplings = np.linalg.solve(local, grams[:, :size, size:])
        reduced = (grams[:, size:, size:] - grams[:, size:, :size] @ couplings).sum(axis=0)
        matrix = reduced[:-1, :-1] + (damping + 1e-14) * np.eye(shared)
        change = np.linalg.solve(matrix, reduced[:-1, -1])
        changes = couplings[..., -1] - couplings[..., :-1] @ change
        return _Solution(
            np.concatenate([change / norms[size:-1], (changes / norms[:size]).ravel()]),
            float(grams[:, -1, -1].sum() - reduced[-1, -1] + reduced[:-1, -1] @ change),
            local,
            couplings,
            matrix,
            priors,
            norms[size:-1],
        )


@dataclass(frozen=True)
class _Solution:
    """A Gauss-Newton step with the fall in cost that it promises, and the blocks behind it."""

    step: Array
    gain: float
    local: Array
    couplings: Array
    shared: Array
    priors: Array
    norms: Array

    @cached_property
    def local_volume(self) -> float:
        """-2 log of the share of their prior that the local unknowns keep, after Laplace."""
        return float(
            np.linalg.slogdet(self.local)[1].sum() - len(self.local) * np.log(self.priors).sum()
        )

    @property
    def shared_volume(self) -> float:
        return float(
            np.linalg.slogdet(self.shared + 1e-10 * np.eye(len(self.shared)))[1]
            + 2 * np.log(self.norms).sum()
        )

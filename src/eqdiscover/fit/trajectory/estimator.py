"""Fits of any model by simulating it, with the error model that the evidence favours."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import combinations, islice, pairwise, product

import numpy as np

from eqdiscover import policy
from eqdiscover.arrays import Array
from eqdiscover.fit.base import Estimate, Estimator
from eqdiscover.fit.screen import Screen
from eqdiscover.fit.trajectory.assessment import assess
from eqdiscover.fit.trajectory.fit import TrajectoryFit
from eqdiscover.fit.trajectory.likelihood import Effort, Innovations, Likelihood
from eqdiscover.fit.trajectory.record import Record
from eqdiscover.fit.trajectory.system import System
from eqdiscover.fit.trajectory.variances import Variances
from eqdiscover.model.model import Column, Model

EFFORT, FAR = 4.0, 0.4
SEARCHED_READINGS, STARTING_READINGS = 2000, 1100
CLOSELY = 10.0  # times the usual loosening: the filter then nearly restarts from each reading
STARTS, FIRST_STEPS, FINISHED, AGREEING = 40, 12, 4, 3
SHORTEST_LAG = 4
CONTENDERS = EXCHANGES = 8


class TrajectoryEstimator(Estimator[TrajectoryFit]):
    """The search runs on a part of a long record, and its choice is then refitted to all."""

    trials, batch = 30, 6

    def __init__(self, system: System) -> None:
        self.system, self.space, self.effort = system, system.space, Effort()
        self.record, self._rng = self._shortened(SEARCHED_READINGS), np.random.default_rng([0, 2])
        self._fits: Sequence[TrajectoryFit] = ()
        self._assessed: tuple[TrajectoryFit, Estimate] | None = None
        self._discrepant, self.on_all_readings = False, lru_cache(1)(self._on_all_readings)
        self._gains: dict[tuple[TrajectoryFit, Model], float] = {}
        self._tested: Model | None = None
        self._least = 0.0
        self._budget, self._near, self._systematic = EFFORT, True, False

    @property
    def affordable(self) -> bool:
        """Only a leader that explains most of what a random walk leaves is worth all the work."""
        return self.effort.spent < max(self._budget * (1.0 if self._near else FAR), self._least)

    @property
    def spare(self) -> bool:
        return self.effort.spent < EFFORT / 10

    def takes(self, stage: str) -> bool:
        """It has had the families from the start, and each later search brings some more work.

        What is left as noise is no reason to evolve formulas, and a long record cannot afford it.
        """
        evolving = self._systematic and self.record is self.system.record
        if stage == "families" or self.space.variables.space or (stage == "gep" and not evolving):
            return False
        self._budget = max(
            self._budget, (self.effort.spent + EFFORT / 5) / (1.0 if self._near else FAR)
        )
        return True

    def first_fits(self, hint: Model | None) -> list[TrajectoryFit]:
        space = self.space
        plain = space.model(space.fixed, np.zeros(len(space.fixed)).tolist(), space.blank)
        models = [plain, *([hint] if hint else []), *self.system.simple_models()]
        if space.blank.parameters:
            return self._from_many_starts(plain)
        variances = Variances.first_guess(self.system).loosened(CLOSELY)
        starts = self.system.first_guess(self.record)
        fits = [self._maximum(model, self._point(model, starts), variances) for model in models]
        self._least = 2 * self.effort.spent  # however dear a fit is, the search gets a few
        return [fit for fit in fits if fit]

    def fit(self, model: Model, start: TrajectoryFit) -> TrajectoryFit | None:
        point, count = self._point(model, start.starts), len(self.space.blank.parameters)
        point[:, :count] = start.innovations.point[:, :count]
        saved = self.space.cost(start.model.columns) - len(model.columns)
        goal = start.deviance + (max(saved, 0) + 1) * (self.space.price + start.excess)
        fit = self._maximum(model, point, start.innovations.variances.loosened(), goal)
        return fit if fit and self._lags_hold(fit) else None

    def screen(self, fit: TrajectoryFit, columns: Sequence[Column]) -> Screen:
        innovations, model, record = fit.innovations, fit.model, self.record
        likelihood, first = innovations.likelihood, innovations.rows.shape[1]
        rows = likelihood.probed(innovations.point, innovations.variances, list(columns))
        assert rows is not None  # the probes do not move the path
        self._path = innovations.path
        with np.errstate(all="ignore"):
            defined = np.isfinite(np.einsum("ij,ij->j", rows, rows))
        rows[:, ~defined] = 0
        own = rows[:, [first + columns.index(column) for column in model.columns]]
        matrix = np.column_stack([rows[:, first:], rows[:, 0] + own @ model.coefficients])
        equations = [self.system.channels_of(index) for index in range(len(model.targets))]
        readings = [record.used & np.isin(record.channels, channels) for channels in equations]
        noise = np.array([np.sum(1 - fit.gains[own]) for own in readings])
        counts = [float(own.sum()) for own in readings]
        return Screen(columns, innovations.eliminated(matrix)[record.used], counts, noise)

    def adapt(
        self, leader: TrajectoryFit, fits: Sequence[TrajectoryFit], stalled: bool
    ) -> list[TrajectoryFit] | None:
        """Try each further part of the error model on the leader."""
        self._fits, count = fits, leader.innovations.count
        empty = [fit.deviance for fit in fits if not fit.model.parts]
        self._near = not leader.systematic or min(empty, default=np.inf) - leader.deviance > count
        # Noise of the wrong kind would let a wrong model win by its process noise, so the first
        # model that needs none is tested at once.
        if not stalled and (leader.disturbed or self._tested is not None):
            return None
        if self._tested != leader.model and (self._tested is None or self.affordable):
            self._tested = leader.model
            if (better := self._with_further_errors(leader)) is not leader:
                others = self._contenders(leader, fits)
                again = (
                    self.fit(f.model, better)
                    for f in others
                    if self.affordable or not f.model.parts
                )
                return [better, *filter(None, again)]
        if leader.disturbed and not leader.systematic and self.on_all_readings(leader).systematic:
            self._discrepant = True
            return [TrajectoryFit(fit.innovations, True) for fit in fits]
        return None

    def gain_on_all_readings(self, fit: TrajectoryFit, other: TrajectoryFit) -> float:
        """Less what a term could gain from a discrepancy, against which more readings are no help.

        This work is not taken from the search's.
        """
        whole, spent = self.on_all_readings(fit), self.effort.spent
        if whole is fit or fit.systematic or whole.systematic:
            return fit.gain(other)
        if (key := (fit, other.model)) not in self._gains:
            refitted, self.effort.spent = self._on_all_readings(other), spent
            gain = whole.gain(refitted) - (policy.SYSTEMATIC_RATIO - 1) * whole.excess
            self._gains[key] = fit.gain(other) if refitted is other else gain
        return self._gains[key]

    def twins(self, fit: TrajectoryFit) -> list[Model]:
        return [other.model for other in self._exchanged(fit)]

    def conclude(self, fit: TrajectoryFit) -> Estimate:
        """Clean data shows a law by one sudden fall in the misfit, and a series by many."""
        shorter = [f for f in self._fits if len(f.model.parameters) < len(fit.model.parameters)]
        nearest = min((other.remainder for other in shorter), default=np.inf)
        series = nearest < min(policy.RESOLUTION, policy.DECISIVE_RATIO**2 * fit.remainder)
        self._systematic = series or fit.systematic
        if self._assessed is None or self._assessed[0] is not fit:
            self._assessed = fit, assess(self.on_all_readings(fit), series=series)
        return self._assessed[1]

    def _exchanged(self, fit: TrajectoryFit) -> Iterator[TrajectoryFit]:
        """Other maxima that are as high, where two rates have changed places.

        The two of m_t = a*exp(-b*t) - c*m can do that exactly, and so can those of a drug's
        absorption and elimination. Unmeasured states that only change names make no other answer.
        """
        model, system = fit.model, self.system
        hidden = system.hidden
        inner = [i for part in model.parts[len(model.written) :] for i in part.slots]
        linear = [
            p.coefficient for p in model.parts if p.coefficient is not None and p.term.is_Symbol
        ]
        named = range(len(self.space.blank.parameters) if hidden else 0)
        pairs = [*product(inner, linear), *combinations(named, 2)]
        stds, sizes = np.sqrt(np.abs(np.diag(fit.covariance))), np.sort(self._sizes(fit)[hidden])
        for first, second in islice(
            ((i, j) for i, j in pairs if model.values[i] * model.values[j] > 0), EXCHANGES
        ):
            point = fit.innovations.point.copy()
            point[:, [first, second]] = point[:, [second, first]]
            values = np.median(point[:, : len(stds)], axis=0)
            if (
                np.clip(values, *model.bounds) != values
            ).any() or self.effort.spent > 1.2 * self._budget:
                continue
            other = self._maximum(model.at(values), point, fit.innovations.variances, fit.deviance)
            if other and other.innovations.cost - fit.innovations.cost < policy.RIVAL_MARGIN:
                moved = np.abs(other.model.values - model.values) > 2 * policy.ROUNDING_STDS * stds
                renamed = len(hidden) > 1 and np.allclose(
                    np.sort(self._sizes(other)[hidden]), sizes, rtol=0.1, atol=0
                )
                if moved.any() and not renamed:
                    yield other

    def _sizes(self, fit: TrajectoryFit) -> Array:
        return np.sqrt(np.mean(fit.innovations.path.steps[:, :, 0] ** 2, axis=0))

    def _on_all_readings(self, fit: TrajectoryFit) -> TrajectoryFit:
        whole = self.system.record
        if self.record is whole:
            return fit
        point = self._point(fit.model, self.system.first_guess(whole))
        variances = fit.innovations.variances.loosened()
        return self._maximum(fit.model, point, variances, record=whole) or fit

    def sample(
        self, names: Sequence[str], count: int, rng: np.random.Generator
    ) -> Mapping[str, Array]:
        """Values of symbols along the path that was last screened."""
        return self.system.sample(self._path, self.record, names)

    def _lags_hold(self, fit: TrajectoryFit) -> bool:
        """A lagged state is taken from the readings, which would lend their own shape to any model.

        So a search may use one only from well before the readings that it predicts, and only if
        nothing systematic is then left.
        """
        lags = self.system.lags(fit.model.columns)
        shortest = max(
            SHORTEST_LAG * self.system.record.interval, self.system.duration / SHORTEST_LAG
        )
        return not lags or (min(lags) >= shortest and not fit.systematic)

    def _contenders(
        self, leader: TrajectoryFit, fits: Sequence[TrajectoryFit]
    ) -> list[TrajectoryFit]:
        def score(fit: TrajectoryFit) -> float:
            return fit.deviance + (self.space.price + leader.excess) * self.space.cost(
                fit.model.columns
            )

        others = sorted((fit for fit in fits if fit is not leader), key=score)
        return [
            *others[:CONTENDERS],
            *(fit for fit in others[CONTENDERS:] if not fit.model.columns),
        ]

    def _with_further_errors(self, fit: TrajectoryFit) -> TrajectoryFit:
        """Add the part that gains most over its price, for as long as one does."""
        for _ in self.system.error_parts:
            now, likelihood = fit.innovations, fit.innovations.likelihood
            trials = []
            for name in (n for n in self.system.error_parts if n not in now.variances.parts):
                wider = now.variances.with_part(name)
                if start := likelihood.innovations(now.point, wider, now.path):
                    trials.append(likelihood.tuned(start, steps=8))
            best = min(trials, key=_priced, default=now)
            # A new part may make process noise needless, which saves that one's price.
            spared = now.variances.price - now.variances.without("process").price
            if _priced(best) >= _priced(now) + spared or not (moved := likelihood.continued(best)):
                return fit
            better = TrajectoryFit(_simplest(likelihood.maximised(moved)), self._discrepant)
            if (
                better.deviance >= fit.deviance
                or better.innovations.variances.parts.keys() <= now.variances.parts.keys()
            ):
                break
            fit = better
        return fit

    def _from_many_starts(self, plain: Model) -> list[TrajectoryFit]:
        """A few steps from each random start, until the best have agreed, and then full fits.

        A filter that follows the readings closely leaves few minima, if all states are measured.
        """
        system, found = self.system, list[Innovations]()
        hidden = bool(system.hidden)
        variances = Variances.first_guess(system).loosened(1.0 if hidden else CLOSELY)
        record, fewest = self._shortened(STARTING_READINGS), 3 * len(plain.parameters) * hidden
        drawn = hidden or np.isnan(self.space.blank.values).any()
        for index, written in enumerate(system.balance.starts(STARTS if drawn else 1, self._rng)):
            model = written.with_columns(plain.columns, plain.coefficients)
            sizes = np.exp(self._rng.standard_normal(len(system.states)) * bool(index))
            point = self._point(model, system.first_guess(record, sizes))
            likelihood = Likelihood(system, model, record, self.effort)
            if start := _defined(likelihood.innovations(point, variances)):
                found = sorted(
                    [*found, likelihood.fitted(start, FIRST_STEPS)], key=lambda f: f.cost
                )
            near = sum(_alike(found[0], each) for each in found)
            if (near >= AGREEING and index >= fewest) or (found and self.effort.spent > EFFORT / 2):
                break
        distinct = [*found[:1], *(b for a, b in pairwise(found) if not _alike(a, b))]
        fits: list[TrajectoryFit | None] = []
        for start in distinct[: FINISHED if hidden else 1]:
            if self.affordable or not any(fits):
                model = TrajectoryFit(start).model
                fresh = self._point(model, system.first_guess(self.record))
                fits.append(
                    self._maximum(model, start.point if record is self.record else fresh, variances)
                )
        if not (best := min(filter(None, fits), key=lambda fit: fit.deviance, default=None)):
            return []
        # Of answers that fit alike, the one with the smallest unmeasured states comes first.
        return [
            min(
                [best, *self._exchanged(best)],
                key=lambda fit: np.sum(self._sizes(fit) / system.scales),
            )
        ]

    def _shortened(self, most: int) -> Record:
        """Known starts and each run's own constants need their runs whole."""
        system, blank = self.system, self.space.blank
        if blank.starts or any(parameter.per_run for parameter in blank.parameters):
            return system.record
        return system.record.shortened(most, system.fields, thin=not system.driven)

    def _point(self, model: Model, starts: Array) -> Array:
        return np.hstack([np.tile(model.values, (len(starts), 1)), starts])

    def _maximum(
        self,
        model: Model,
        point: Array,
        variances: Variances,
        goal: float = np.inf,
        record: Record | None = None,
    ) -> TrajectoryFit | None:
        """A start that blows up is tried again with the filter held closer to the readings."""
        likelihood = Likelihood(self.system, model, record or self.record, self.effort)
        tries = (likelihood.innovations(point, v) for v in (variances, variances.loosened(100.0)))
        if (start := next(filter(None, map(_defined, tries)), None)) is None:
            return None
        best = likelihood.maximised(start, goal=goal)
        near = best.deviance < goal + best.variances.price
        return TrajectoryFit(_simplest(best) if near else best, self._discrepant)


def _priced(innovations: Innovations) -> float:
    return innovations.restricted + innovations.variances.price


def _alike(best: Innovations, other: Innovations) -> bool:
    return other.cost < best.cost + 0.01 * best.squares + 0.1


def _defined(innovations: Innovations | None) -> Innovations | None:
    return innovations if innovations and innovations.cost < np.inf else None


def _simplest(best: Innovations) -> Innovations:
    """The fit without each part of its error model that does not earn its price."""
    likelihood = best.likelihood
    for name in [name for name in best.variances.parts if name not in ("white", "time")]:
        fewer = best.variances.without(name, "time" if name == "correlated" else name)
        if not (linear := _defined(likelihood.innovations(best.point, fewer, best.path))):
            continue
        if _priced(linear) > _priced(best):
            linear = likelihood.tuned(linear, steps=2)
        if _priced(linear) < _priced(best) and (moved := likelihood.continued(linear)):
            moved = likelihood.maximised(moved, rounds=2)
            best = moved if moved.deviance < best.deviance else best
    return best

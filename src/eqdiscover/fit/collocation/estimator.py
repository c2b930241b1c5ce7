"""Fits of any model together with its fields, on meshes that follow the leader."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from eqdiscover import policy
from eqdiscover.data.observations import Observations
from eqdiscover.features.base import Features
from eqdiscover.features.readings import count
from eqdiscover.features.spline.builder import SplineFeatures
from eqdiscover.features.spline.smoothing import smooth
from eqdiscover.fit.base import Diagnosis, Estimate, Estimator
from eqdiscover.fit.collocation import meshing
from eqdiscover.fit.collocation.fitting import SMALL, FieldFit, Fitter, converged
from eqdiscover.fit.collocation.linear import State
from eqdiscover.fit.collocation.multistart import EXPLORING, FIRST_NOISE, MultiStart
from eqdiscover.fit.collocation.reconstruction import Reconstruction, reconstruct
from eqdiscover.fit.collocation.screens import joint_screen, plain_screen
from eqdiscover.fit.screen import Screen
from eqdiscover.fit.space import Space, merged
from eqdiscover.model.model import Column, Model
from eqdiscover.noise.model import ErrorModel

EFFORT, MOST_EFFORT = 20.0, 90.0  # for one equation and run, and in all
MOST_CANDIDATES = 4
CONTENDER_MARGIN = 100.0  # in score: a loser this near is tried again on new meshes
REFINEMENTS = 2
RESTARTS = 20
RESTATED = 0.02  # of the target's energy
SOFTENING = 4.0


class CollocationEstimator(Estimator[FieldFit]):
    """Spline `features` save smoothing the readings again."""

    trials, batch = 8, 1

    def __init__(self, observations: Observations, space: Space, features: Features) -> None:
        self.space = space
        runs = features.runs if isinstance(features, SplineFeatures) else ()
        if not runs or any((run.noise < FIRST_NOISE).any() for run in runs):
            asked = [
                *space.blank.targets,
                *(c.term for c in (*space.library, *space.blank.written)),
            ]
            runs = smooth(observations, asked, FIRST_NOISE)
        self._runs = runs
        budget = EFFORT * len(space.questions) * len(runs) ** 0.5
        self._fit = Fitter(space, min(budget, MOST_EFFORT))
        self._graded_for: Model | None = None
        self._fineness, self._refinements, self._final, self._near = 1.0, REFINEMENTS, False, True
        self._looseness: dict[FieldFit, float] = {}
        self._restated: FieldFit | None = None

    @property
    def affordable(self) -> bool:
        """Only a leader that nearly fits is worth the whole budget."""
        return self._fit.within(1 if self._near else EXPLORING)

    def first_fits(self, hint: Model | None) -> list[FieldFit]:
        """The hint, and the methods' first few candidates in its place."""
        space, hint = self.space, hint or self.space.blank
        chosen = [hint.columns_of(index) for index in range(len(space.questions))]
        ranks = zip_longest(*(own[:MOST_CANDIDATES] for own in space.candidates))
        offered = [[a or b for a, b in zip(rank, chosen, strict=True)] for rank in ranks]
        self._starts = MultiStart(self._runs, self._fit, hint)
        self._starts.survey(merged(space.fixed, *parts) for parts in [chosen, *offered])
        return self._starts.ranked()

    def fit(self, model: Model, start: FieldFit) -> FieldFit | None:
        found = self._fit(replace(start.state, model=model), goal=self._fit.score(start))
        return found if found and self._resolved(found) else None

    def screen(self, fit: FieldFit, columns: Sequence[Column]) -> Screen:
        return joint_screen(fit.state, columns)

    def adapt(
        self, leader: FieldFit, fits: Sequence[FieldFit], stalled: bool
    ) -> list[FieldFit] | None:
        self._near = leader.within(SMALL)
        if not stalled:
            return self._with_contenders(self._regraded(leader), leader, fits)
        if moved := self._with_contenders(self._refined(leader), leader, fits):
            return moved
        if found := self._restarted(leader):
            return [*fits, found]
        if moved := self._with_contenders(self._on_all_readings(leader), leader, fits):
            return moved
        restatements = self._restatements(leader, fits)
        return [*fits, *restatements] if restatements else None

    def conclude(self, fit: FieldFit) -> Estimate:
        """The fit on a finer mesh, with errors that include the change that this makes.

        A prior of smoothness pulls the coefficients towards those that give smooth solutions, such
        as a larger viscosity. So this last fit has a softer prior than the evidence asks for.
        """
        start = meshing.on_finer_meshes(fit.state)
        softer = tuple(
            surface.stiffened(surface.stiffness / SOFTENING) for surface in start.surfaces
        )
        found = converged(replace(start, surfaces=softer)) or converged(fit.state)
        assert found is not None
        linear, reduced = found
        state, fields = linear.state, reconstruct(linear, reduced, fit.noise)
        change, loose = state.model.values - fit.model.values, self._loose(fit)
        covariance = reduced.covariance * (1 + loose * fit.excess / 2) + np.outer(change, change)
        left = state.as_process_noise(state.residuals) / state.target_sizes
        forced = fit.state.process_noise / fit.state.target_sizes
        shares = loose * (fit.forcing >= fit.forcing.max() / 4) * np.maximum(forced, left)
        doubt, signal = self._doubt(fit, fields), bool(fit.noise.min() < 1 - policy.FOLLOWS)
        diagnoses = tuple(
            Diagnosis(
                max(1 - rest**2, 0) ** 0.5, rest, share, signal and share < SMALL, None, doubt
            )
            for rest, share in zip(left.tolist(), shares.tolist(), strict=True)
        )
        errors = ErrorModel.white(fields.noise)
        return Estimate(state.model, covariance, diagnoses, errors, (fields,))

    def _doubt(self, fit: FieldFit, fields: Reconstruction) -> str | None:
        if (error := fields.field_error) > policy.UNKNOWN_FIELD:
            return f"Between the readings the field is uncertain by {error:.0%} of its spread"
        if not self.space.pool:
            return None
        variables, readings = self.space.variables, [r for run in self._runs for r in run.readings]
        places = [len(np.unique(field.places[x])) for field in readings for x in variables.space]
        if places and max(places) <= max(variables.order(c.term) for c in self.space.library):
            return f"Readings at {max(places)} positions cannot rule out higher derivatives"
        if fit.ill_posed:
            return "The equation fits, but it makes short waves grow without bound"
        if self._loose(fit):
            return "This equation was fitted beside another that does not hold"
        return None if self._fit.within(1) else "The search ended before it had tried every rival"

    def _resolved(self, fit: FieldFit) -> bool:
        pairs = zip(fit.model.columns, fit.model.coefficients, strict=True)
        return all(column in self.space.fixed or fit.resolves(column, c) for column, c in pairs)

    def _loose(self, fit: FieldFit) -> bool:
        """Whether the fit meets the readings only by its process noise."""
        return self._cost_of_exactness(fit) >= policy.PROCESS_NOISE_PRICE

    def _cost_of_exactness(self, fit: FieldFit) -> float:
        """How much deviance a fit gains when its equations must hold exactly."""
        state = fit.state
        small = (state.as_process_noise(state.residuals) < state.unresolved).all()
        if fit.tight or (small and (fit.noise < policy.MESH_RESOLUTION).all()):
            return 0.0
        if fit not in self._looseness:
            least = np.minimum(state.process_noise / 10, policy.RESOLUTION * state.target_sizes)
            exact = self._fit(replace(state, process_noise=least), steps=8, hold_process_noise=True)
            self._looseness = {fit: exact.deviance - fit.deviance if exact else np.inf}
        return self._looseness[fit]

    def _with_contenders(
        self, moved: FieldFit | None, leader: FieldFit, fits: Sequence[FieldFit]
    ) -> list[FieldFit] | None:
        """The leader on new meshes, with the smallest and the best losers from their own fields."""
        if moved is None:
            return None
        score, own = self._fit.score, set(leader.model.columns)
        close = [f for f in sorted(fits, key=score) if score(f) < score(leader) + CONTENDER_MARGIN]
        others = [fit for fit in close if not own <= set(fit.model.columns)]
        smallest = sorted(others, key=lambda fit: len(fit.model.parts))
        again = (self._beside(fit, moved) for fit in dict.fromkeys([*smallest[:2], *others[:3]]))
        return [moved, *filter(None, again)]

    def _beside(self, fit: FieldFit, leader: FieldFit) -> FieldFit | None:
        if not self.affordable:
            return None
        found = self._fit(meshing.beside(fit.state, leader.state), goal=self._fit.score(leader))
        return found if found and self._resolved(found) else None

    def _remeshed(self, state: State) -> FieldFit | None:
        readings = [run.readings for run in self._runs] if self._final else ()
        meshes = meshing.wanted_meshes(state, self._fineness)
        return self._fit(meshing.on_meshes(state, meshes, readings))

    def _regraded(self, leader: FieldFit) -> FieldFit | None:
        """The leader on meshes that are graded to its fields, unless its own are."""
        moved = None
        for _ in range(3):
            state = (moved or leader).state
            meshes = meshing.wanted_meshes(state, self._fineness)
            if self._graded_for == state.model and meshing.suits(state, meshes):
                break
            self._graded_for = state.model
            moved = self._fit(meshing.on_meshes(state, meshes)) or moved
        return moved

    def _refined(self, leader: FieldFit) -> FieldFit | None:
        """If the leader only just fails, see whether its meshes are to blame."""
        if not (self._near and self._refinements and self.affordable and self._loose(leader)):
            return None
        before = self._cost_of_exactness(leader)
        self._fineness *= meshing.FINER
        moved = self._remeshed(leader.state)
        helped = moved is not None and self._cost_of_exactness(moved) < before / 2
        self._refinements = self._refinements - 1 if helped else 0
        return moved

    def _restarted(self, leader: FieldFit) -> FieldFit | None:
        """While the leader is loose, start it from the smoothed fields with each further term."""
        space, own, score = self.space, leader.model.columns, self._fit.score
        if not (space.pool and self.affordable and self._loose(leader)):
            return None
        screen, bar = self.screen(leader, merged(space.pool, own)), score(self._starts.ranked()[0])
        larger = sorted((merged(own, [column]) for column in space.pool), key=screen.misfit)
        for columns in larger[:RESTARTS]:
            fresh = self._starts.start(columns) if self.affordable else None
            found = self._beside(fresh, leader) if fresh and score(fresh) < bar else None
            if found and score(found) < score(leader):
                return found
        return None

    def _on_all_readings(self, leader: FieldFit) -> FieldFit | None:
        """The search starts on a sample of the readings, and takes them to be noisy."""
        sampled = sum(surface.frame.counts.sum() for surface in leader.state.surfaces)
        complete = sampled == sum(count(run.readings) for run in self._runs)
        if self._final or (complete and (leader.noise >= FIRST_NOISE).all()):
            return None
        self._final = True
        return self._remeshed(replace(leader.state, least_noise=policy.RESOLUTION))

    def _restatements(self, leader: FieldFit, fits: Sequence[FieldFit]) -> list[FieldFit]:
        """Fits of terms that say the same as the leader's on its own fields.

        They are too far from the leader for a linearisation to find them.
        """
        space, model = self.space, leader.model
        if self._restated is leader or not space.pool or self._loose(leader):
            return []
        self._restated, found, known = leader, [], {fit.model for fit in fits}
        plain = plain_screen(leader.state, merged(space.fixed, space.pool, model.columns))
        for lacking in (column for column in model.columns if column not in space.fixed):
            kept = [column for column in model.columns if column.equation != lacking.equation]
            screen = plain.given(kept, lacking.equation)
            subsets = screen.subsets([column for column in screen.columns if column != lacking])
            own = model.columns_of(lacking.equation)
            bar = screen.misfit(own) + RESTATED
            for best in subsets.best([], len(own) + policy.RIVAL_EXTRA_TERMS, 1):
                for columns in (merged(kept, c) for c, misfit in best.items() if misfit < bar):
                    bar = min(best.values()) - RESTATED / 12
                    other = space.model(columns, plain.coefficients(columns), model)
                    if other not in known and self.affordable:
                        known.add(other)
                        goal = self._fit.score(leader) + CONTENDER_MARGIN / 2
                        start = replace(leader.state, model=other)
                        found.append(self._fit(start, goal=goal, steps=10, hold_process_noise=True))
        return [fit for fit in found if fit and self._resolved(fit)]

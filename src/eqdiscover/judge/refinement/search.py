"""The search for the most probable model, on meshes that follow the leader."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from eqdiscover.features.spline.readings import Readings, count
from eqdiscover.judge.refinement.constants import retuned
from eqdiscover.judge.refinement.contest import Contest
from eqdiscover.judge.refinement.meshing import FINER, beside, on_meshes, suits, wanted_meshes
from eqdiscover.judge.refinement.openings import EXPLORING, FIRST_NOISE, Openings
from eqdiscover.judge.refinement.space import Model, merged

LAST_NOISE = 1e-3  # stands for the error of a mesh, ours or a simulation's
ROUNDS = 30
SHARPENINGS = 2
NEAR_MISS = 0.03  # slack, over the size of the target
# A model is fitted if its forecast is within these of the leader's. A forecast overstates the
# loss from dropping a term, as it cannot move the slack.
SMALLER_HOPE, LARGER_HOPE, RIVAL_HOPE = 30.0, 5.0, 25.0


class Search:
    """Moves that put new models into a contest."""

    def __init__(self, contest: Contest, openings: Openings) -> None:
        self._contest, self._openings = contest, openings
        self._graded_for: Model | None = None
        self._fineness, self._sharpenings = 1.0, SHARPENINGS

    def run(self, readings: Sequence[Sequence[Readings]]) -> None:
        """Climb on the smoother's sample of the readings, then on all at their own noise."""
        self._climb()
        best = self._contest.best
        sampled = sum(surface.frame.counts.sum() for surface in best.state.surfaces)
        if (best.noise < FIRST_NOISE).any() or sampled < sum(map(count, readings)):
            state = replace(best.state, least_noise=LAST_NOISE)
            self._contest.move(on_meshes(state, wanted_meshes(state, self._fineness), readings))
            self._climb()

    @property
    def _near(self) -> bool:
        state = self._contest.best.state
        return bool((state.slack < NEAR_MISS * state.target_sizes).all())

    @property
    def _affordable(self) -> bool:
        """Only a leader that nearly fits is worth the whole budget."""
        return self._contest.fit.within(1 if self._near else EXPLORING)

    def _climb(self) -> None:
        """Make the first move that gives a new leader, until none does."""
        contest = self._contest
        nearby = [self._recall, self._retune, self._improve]
        moves = [*nearby, self._sharpen, self._escape, self._oppose]
        for _ in range(ROUNDS):
            self._regrade()
            leader = contest.best
            for move in moves if contest.space.pool else [self._sharpen]:
                if contest.best is leader and self._affordable:
                    move()
            if contest.best is leader:
                return

    def _regrade(self) -> None:
        for _ in range(3):
            state = self._contest.best.state
            meshes = wanted_meshes(state, self._fineness)
            if self._graded_for == state.model and suits(state, meshes):
                return
            self._graded_for = state.model
            if not self._contest.move(on_meshes(state, meshes)):
                return

    def _recall(self) -> None:
        """Try the smallest and the best losers on earlier meshes again, from their own fields."""
        contest = self._contest
        smallest = sorted(contest.contenders, key=lambda found: len(found.model))
        for found in [*smallest[:2], *contest.contenders[:3]]:
            if found.model not in contest.tried:
                contest.enter(beside(found.state, contest.best.state))

    def _retune(self) -> None:
        """Try better and rounder constants inside the leader's evolved terms."""
        contest, leader = self._contest, self._contest.best
        for start in retuned(leader.state):
            if contest.best is leader and start.model not in contest.tried:
                contest.enter(start)

    def _improve(self) -> None:
        """Try the models that the forecast favours, until one wins about as it was forecast to."""
        contest, leader = self._contest, self._contest.best
        seen: Counter[int] = Counter()
        for model, hope in contest.forecast().hopes(leader.model).items():
            seen[len(model)] += 1
            limit = SMALLER_HOPE if len(model) <= len(leader.model) else LARGER_HOPE
            if seen[len(model)] <= 2 and hope < limit and self._affordable:
                contest.challenge(model)
                if leader.score - contest.best.score > max(-0.5 * hope, 0):
                    return

    def _sharpen(self) -> None:
        """If the leader only just fails, see whether its meshes are to blame."""
        contest, state = self._contest, self._contest.best.state
        if self._near and self._sharpenings and contest.loose:
            before = contest.looseness()
            self._fineness *= FINER
            contest.move(on_meshes(state, wanted_meshes(state, self._fineness)))
            self._sharpenings = self._sharpenings - 1 if contest.looseness() < before / 2 else 0

    def _escape(self) -> None:
        """While the leader leans on its slack, start its neighbours from the smoothed fields."""
        contest, leader = self._contest, self._contest.best
        if not contest.loose:
            return
        forecast, bar = contest.forecast(), self._openings.ranked()[0].score
        larger = sorted(
            {merged(leader.model, [i]) for i in contest.space.pool}, key=forecast.energy
        )
        for model in [*list(forecast.hopes(leader.model))[:6], *larger[:20]]:
            if (
                contest.best is leader
                and (found := self._openings.start(model))
                and found.score < bar
            ):
                contest.enter(beside(found.state, leader.state))

    def _oppose(self) -> None:
        """For each of the leader's terms, fit the most promising models that do without it."""
        contest, leader = self._contest, self._contest.best
        forecast = contest.forecast()
        for lacking in () if contest.loose else leader.model:
            for model in forecast.substitutes(leader.model, lacking, RIVAL_HOPE):
                if contest.best is leader and self._affordable:
                    contest.challenge(model)

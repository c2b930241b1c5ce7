"""The verdict on each equation of a refined fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation, text
from eqdiscover.arrays import Array
from eqdiscover.judge.refinement.fitting import TERM_PRICE, Fit
from eqdiscover.judge.refinement.forecast import Forecast, plain_forecast
from eqdiscover.judge.refinement.posedness import ill_posed
from eqdiscover.judge.refinement.search import LOOSE
from eqdiscover.judge.refinement.space import merged
from eqdiscover.result import Finding

NEEDED = 3.5  # standard deviations from zero
HINT = 10.0  # in deviance
BLIND_SHARE = 0.1
UNKNOWN_FIELD = 0.1  # of the field's spread


@dataclass(frozen=True)
class Outcome:
    """The chosen fit with its errors, and what else the search learnt.

    `looseness` is the deviance gained by making the equations exact, `forecast` the linearisation
    at the choice, and `field_error` the fields' uncertainty over their spread.
    """

    chosen: Fit
    stds: Array
    rivals: Sequence[Fit]
    others: Sequence[Fit]
    looseness: float
    forecast: Forecast
    field_error: float

    def finding(self, index: int) -> Finding:
        equation = equation_of(self.chosen, index, self.stds)
        if reason := self._why_poor(index, equation):
            return Finding(equation, "poor_fit", reason)
        space, terms = self.chosen.state.space, set(equation.terms)
        listed = {
            space.part(rival.model, index): equation_of(rival, index) for rival in self.rivals
        }
        rivals = tuple(rival for rival in listed.values() if set(rival.terms) != terms)
        if reason := self._why_ambiguous(index, equation, rivals):
            return Finding(equation, "ambiguous", reason, rivals)
        known = space.questions[index].known_form
        return Finding(
            equation,
            "supported",
            "A solution of the equation passes through the readings to within their noise, with "
            f"every term needed{'' if known else ', and no other equation in the library fits as well'}.",
        )

    def _why_poor(self, index: int, equation: Equation) -> str | None:
        forcing, known = self.chosen.forcing, self.chosen.state.space.questions[index].known_form
        subject = "this form" if known else "the best attempt"
        if self.looseness > LOOSE and forcing[index] >= 0.25 * forcing.max():
            if known:
                advice = "add terms to library.only, or leave it out"
            elif (term := self._further_term(index, 2 * TERM_PRICE)) is not None:
                advice = f"the data asks for a term like {text(term, 4)}, so allow that"
            else:
                advice = (
                    "try library.extra for sources, varying coefficients or other functions"
                    + (", or add sensors" if self.chosen.state.space.variables.space else "")
                )
            return f"No solution of {subject} comes within the noise of the readings: {advice}."
        if not equation.terms:
            return (
                f"No term explains any of {text(equation.lhs, 4)} beyond chance: check that the "
                "readings hold a signal and that their coordinates are right."
            )
        return None

    def _why_ambiguous(
        self, index: int, equation: Equation, rivals: Sequence[Equation]
    ) -> str | None:
        state = self.chosen.state
        more = "more sensors" if state.space.variables.space else "more readings"
        remedy = f"{more}, less noise or a run from another start would decide"
        if rivals:
            rival = f"{text(rivals[0].lhs, 4)} = {rivals[0].rhs_text(4)}"
            return f"The readings cannot tell this equation from {rival}: {remedy}."
        for term, coefficient, std in zip(
            equation.terms, equation.coefficients, equation.stds, strict=True
        ):
            if abs(coefficient) < NEEDED * std:
                return f"The term {text(term, 4)} is within its error of zero: {remedy}."
        if (term := self._further_term(index, HINT)) is not None:
            return f"The readings hint at a further term, {text(term, 4)}, without proving it: {remedy}."
        if self.field_error > UNKNOWN_FIELD:
            return (
                f"Between the readings the field is uncertain by {self.field_error:.0%} of its "
                f"spread, which leaves room for other equations: {remedy}."
            )
        if state.space.questions[index].known_form:
            return None
        if ill_posed(state):
            return f"The equation fits, but it makes short waves grow without bound: {remedy}."
        if (share := self._blind_share(index)) > BLIND_SHARE:
            return f"A further term of up to {min(share, 1):.0%} of the left side could hide in the noise: {remedy}."
        return None

    def _further_term(self, index: int, gain: float) -> sympy.Expr | None:
        """The term whose addition gains most, if that is more than `gain`."""
        space, model = self.chosen.state.space, self.chosen.model
        misfits = {found.model: found.misfit for found in self.others}
        gains = {}
        for column in set(space.part(space.everything, index)) - set(model):
            larger = merged(model, [column])
            if larger in misfits and model in misfits:
                gains[column] = misfits[model] - misfits[larger]
            elif column not in space.pool or not space.allows(larger):
                gains[column] = (
                    self.forecast.energy(model) - self.forecast.energy(larger) - TERM_PRICE
                )
        best = max(gains, key=gains.__getitem__, default=None)
        return space.columns[best].term if best is not None and gains[best] > gain else None

    def _blind_share(self, index: int) -> float:
        """The share of the target that a typical further term could make and go unseen."""
        space, model = self.chosen.state.space, self.chosen.model
        plain = plain_forecast(self.chosen.state)
        columns = [c for c in space.part(space.everything, index) if c not in model]
        seen, sizes = self.forecast.novelty(model, columns), plain.novelty(model, columns)
        shares = [
            size * np.sqrt(TERM_PRICE) / length
            for size, length in zip(sizes, seen, strict=True)
            if length > 0
        ]
        return float(np.quantile(shares, 0.75)) if shares else 0.0


def equation_of(found: Fit, index: int, stds: Array | None = None) -> Equation:
    space, stds = found.state.space, found.stds if stds is None else stds
    places = [
        place for place, column in enumerate(found.model) if space.columns[column].equation == index
    ]
    return Equation(
        space.questions[index].target,
        tuple(space.columns[found.model[place]].term for place in places),
        tuple(found.state.coefficients[places].tolist()),
        tuple(stds[places].tolist()),
    )

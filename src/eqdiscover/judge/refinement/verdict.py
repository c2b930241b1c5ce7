"""The verdict on each equation of a refined fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy

from eqdiscover.arrays import Array
from eqdiscover.judge.refinement.beyond import Wanted
from eqdiscover.judge.refinement.fitting import TERM_PRICE, Fit
from eqdiscover.judge.refinement.forecast import Forecast, plain_forecast
from eqdiscover.judge.refinement.posedness import ill_posed
from eqdiscover.judge.refinement.reconstruction import Reconstruction
from eqdiscover.judge.refinement.space import Space, merged
from eqdiscover.model.equation import Equation, text
from eqdiscover.result import Finding

NEEDED = 3.5  # standard deviations from zero
HINT = 10.0  # in deviance
BLIND_SHARE = 0.25
UNKNOWN_FIELD = 0.1  # of the field's spread


@dataclass(frozen=True)
class Outcome:
    """The chosen fit with its errors, and what else the search learnt.

    `others` are the fits on the leader's mesh, and `forecast` gives the linearisation there. It is
    `loose` if the equations cannot hold exactly, and `thorough` if every rival was tried.
    `wanted` is a term from outside the library that does as well or better.
    """

    chosen: Fit
    stds: Array
    fields: Reconstruction
    rivals: Sequence[Fit]
    others: Sequence[Fit]
    forecast: Callable[[], Forecast]
    wanted: Wanted | None
    loose: bool
    thorough: bool

    @property
    def _space(self) -> Space:
        return self.chosen.state.space

    @property
    def _more(self) -> str:
        return "more sensors" if self._space.variables.space else "more readings"

    @property
    def _positions(self) -> float:
        """The most places in space that a field is read at in one run."""
        fields = [field for run in self.fields.runs for field in run.readings.values()]
        counts = [len(np.unique(f.places[x])) for f in fields for x in self._space.variables.space]
        return max(counts, default=np.inf)

    def finding(self, index: int) -> Finding:
        """The correlation is that of the two sides on the fitted fields."""
        state = self.chosen.state
        unexplained = state.as_slack(state.residuals)[index] / state.target_sizes[index]
        return replace(self._judged(index), correlation=float(np.sqrt(max(1 - unexplained**2, 0))))

    def _judged(self, index: int) -> Finding:
        equation = equation_of(self.chosen, index, self.stds)
        if reason := self._why_poor(index, equation):
            return Finding(equation, "poor_fit", reason)
        listed = {
            self._space.part(fit.model, index): equation_of(fit, index) for fit in self.rivals
        }
        rivals = tuple(rival for rival in listed.values() if set(equation.terms) - set(rival.terms))
        if doubt := self._doubt(index, equation, rivals):
            remedy = f"{self._more}, less noise or a run from another start would decide"
            return Finding(equation, "ambiguous", f"{doubt}: {remedy}.", rivals)
        reason = "A solution of the equation meets the readings to within their noise"
        if self._space.questions[index].known_form:
            return Finding(equation, "supported", f"{reason}, with every term needed.")
        ending = "every term is needed, and no other equation in the library fits as well"
        return Finding(equation, "supported", f"{reason}, {ending}.")

    def _why_poor(self, index: int, equation: Equation) -> str | None:
        forcing, known = self.chosen.forcing, self._space.questions[index].known_form
        if self.loose and (forcing[index] >= 0.25 * forcing.max() or not equation.terms):
            advice = f"try {self._more}, or other functions and sources through library.extra"
            if known:
                advice = "add terms to library.only, or leave it out"
            elif (term := self._further_term(index, 2 * TERM_PRICE)) is not None:
                advice = f"the data asks for a term like {text(term, 4)}, so allow that"
            subject = "this form" if known else "the best attempt"
            return f"No solution of {subject} comes within the noise of the readings: {advice}."
        if self.wanted and self.wanted.proven and self.wanted.column.equation == index:
            return (
                f"The readings ask for a term like {text(self.wanted.column.term, 4)}, from "
                "outside the library: try other functions through library.extra, or method=gep."
            )
        if not equation.terms:
            return (
                f"No term explains any of {text(equation.lhs, 4)} beyond chance: check that the "
                "readings hold a signal and that their coordinates are right."
            )
        return None

    def _doubt(self, index: int, equation: Equation, rivals: Sequence[Equation]) -> str | None:
        if rivals:
            rival = f"{text(rivals[0].lhs, 4)} = {rivals[0].rhs_text(4)}"
            return f"The readings cannot tell this equation from {rival}"
        if self.wanted and self.wanted.column.equation == index:
            outsider = text(self.wanted.column.term, 4)
            return f"A term from outside the library, {outsider}, fits as well as a chosen one"
        weak = np.abs(equation.coefficients) < NEEDED * np.array(equation.stds)
        if weak.any():
            return (
                f"The term {text(equation.terms[weak.argmax()], 4)} is too near zero to be sure of"
            )
        if (term := self._further_term(index, HINT)) is not None:
            return f"The readings hint at a further term, {text(term, 4)}, without proving it"
        if (error := self.fields.field_error) > UNKNOWN_FIELD:
            return f"Between the readings the field is uncertain by {error:.0%} of its spread"
        if self._space.questions[index].known_form:
            return None
        if (count := self._positions) <= self._space.order(self._space.everything):
            return (
                f"Readings at {count} positions cannot rule out derivatives of that order or more"
            )
        if ill_posed(self.chosen.state):
            return "The equation fits, but it makes short waves grow without bound"
        if (share := min(self._blind_share(index), 1)) > BLIND_SHARE:
            return f"A further term of up to {share:.0%} of the left side could hide in the noise"
        if self.loose:
            return "This equation was fitted beside another that does not hold"
        return None if self.thorough else "The search ended before it had tried every rival"

    def _further_term(self, index: int, least_gain: float) -> sympy.Expr | None:
        """The term whose addition gains most, if that is more than `least_gain`."""
        space, model = self._space, self.chosen.model
        misfits = {found.model: found.misfit for found in self.others}
        gains = {}
        for column in sorted(set(space.part(space.everything, index)) - set(model)):
            larger = merged(model, [column])
            if larger in misfits and model in misfits:
                gains[column] = misfits[model] - misfits[larger]
            elif not space.eligible(larger):
                energy = self.forecast().energy
                gains[column] = energy(model) - energy(larger) - TERM_PRICE
        best = max(gains, key=gains.__getitem__, default=None)
        return space.columns[best].term if best is not None and gains[best] > least_gain else None

    def _blind_share(self, index: int) -> float:
        """The share of the target that a typical further term could make and go unseen."""
        space, model = self.chosen.state.space, self.chosen.model
        plain = plain_forecast(self.chosen.state)
        columns = [c for c in space.part(space.everything, index) if c not in model]
        seen, sizes = self.forecast().novelty(model, columns), plain.novelty(model, columns)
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

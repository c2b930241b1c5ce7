"""The judge: from a method's candidates to one equation with errors, rivals and a verdict."""

import math
from collections.abc import Sequence
from dataclasses import replace

import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.library import Question
from eqdiscover.features.base import Features
from eqdiscover.features.regression import Regression
from eqdiscover.judge.constants import constant_columns
from eqdiscover.judge.design import Design, Fit, term_cost
from eqdiscover.judge.formulas import has_constants, respells, with_refitted_constants
from eqdiscover.judge.search import Subset
from eqdiscover.judge.selection import ERROR_MARGIN, Selector
from eqdiscover.judge.structure import strongest_drift
from eqdiscover.judge.uncertainty import correlation, estimate, held_out_error
from eqdiscover.judge.verdict import Evidence, decide, tolerated
from eqdiscover.methods.base import Proposal
from eqdiscover.result import Finding

REWEIGHTINGS = 3
AS_SIMPLE = 0.5  # in terms
HINT = 10.0  # in chi-squared


def judge(features: Features, question: Question, proposal: Proposal) -> Finding:
    """Choose, reweight the rows for the choice, and choose again until it holds."""
    hearing = _Hearing(features, question, proposal, None)
    for _ in range(REWEIGHTINGS if features.error_model == "whitened" else 0):
        guess = hearing.design.equation(hearing.chosen)
        hearing = _Hearing(features, question, proposal, guess)
        if hearing.design.equation(hearing.chosen).terms == guess.terms:
            break
    return hearing.finding()


class _Hearing:
    """One choice among the candidates, with the rows weighted for one guess."""

    def __init__(
        self, features: Features, question: Question, proposal: Proposal, guess: Equation | None
    ) -> None:
        proposal = with_refitted_constants(features, question, proposal, guess)
        self._features, self._question, self._proposal = features, question, proposal
        self._guess = guess
        offered = [*proposal.pool, *(term for terms in proposal.candidates for term in terms)]
        self._terms = tuple(dict.fromkeys([*question.terms, *offered]))
        self._positions = {term: index for index, term in enumerate(self._terms)}
        self.design = Design(self._regression(self._terms))
        costs = [
            term_cost(term, question.variables, evolved=index >= len(question.terms))
            for index, term in enumerate(self._terms)
        ]
        self._selector = Selector(self.design, costs, question.max_terms)
        self.chosen = self._choose()

    def _subset(self, terms: Sequence[sympy.Expr]) -> Subset:
        return tuple(sorted({self._positions[term] for term in terms}))

    def _choose(self) -> Fit:
        candidates = [self._subset(terms) for terms in self._proposal.candidates]
        if self._question.known_form:
            return self.design.fit(self._subset(self._question.terms))
        if self._proposal.pool:
            pool = self._subset(self._proposal.pool)
            return self._selector.choose(self._selector.shortlist(candidates, pool))
        if len(candidates) == 1:
            return self.design.fit(candidates[0])
        return self._selector.choose(candidates)

    def finding(self) -> Finding:
        chosen = self.chosen
        regression = self.design.regression.subset(chosen.subset)
        widened = regression
        if slopes := constant_columns(regression.terms, self._question.terms):
            widened = self._regression([*regression.terms, *slopes])
        equation = estimate(regression, widened)
        if self._proposal.coefficients is not None:
            pinned = dict(
                zip(self._proposal.candidates[0], self._proposal.coefficients, strict=True)
            )
            equation = replace(
                equation, coefficients=tuple(pinned.get(t, 0.0) for t in equation.terms)
            )
        rivals = self._rivals()
        missing, doubtful = self._further_terms()
        noise_known = self._features.error_model != "unknown"
        drift = None
        if noise_known:
            vector = self.design.vector(chosen.subset, chosen.shares)[[*chosen.subset, -1]]
            drift = strongest_drift(regression, vector)
        hidden = self._selector.price * chosen.variance + ERROR_MARGIN * chosen.error
        evidence = Evidence(
            equation,
            chosen,
            correlation(regression, equation),
            noise_known,
            self._question.known_form,
            rivals,
            drift,
            missing,
            doubtful,
            blind=math.sqrt(hidden / max(self.design.fit(()).misfit, 1e-300)),
        )
        verdict, reason = decide(evidence)
        listed = tuple(rivals) if verdict == "ambiguous" else ()
        error = held_out_error(regression)
        return Finding(equation, verdict, reason, listed, error, evidence.correlation)

    def _regression(self, terms: Sequence[sympy.Expr]) -> Regression:
        return self._features.regression(self._question.target, terms, self._guess)

    def _rivals(self) -> list[Equation]:
        """Terms with inner constants can mimic anything, so they count only in a whole candidate."""
        chosen, selector, question = self.chosen, self._selector, self._question
        plain = [i for i, term in enumerate(self._terms) if not has_constants(term, question)]
        fits = selector.rivals(chosen, sorted({*plain, *chosen.subset}))
        for subset in map(self._subset, self._proposal.candidates):
            as_simple = selector.cost(subset) <= selector.cost(chosen.subset) + AS_SIMPLE
            if as_simple and not {*plain} >= {*subset} and not {*subset} >= {*chosen.subset}:
                fits += [fit] if selector.matches(fit := self.design.fit(subset), chosen) else []
        equation = self.design.equation(chosen)
        return [
            rival
            for rival in map(self.design.equation, fits)
            if {*rival.terms, *equation.terms} <= {*question.terms}
            or not respells(self._features, equation, rival)
        ]

    def _further_terms(self) -> tuple[sympy.Expr | None, sympy.Expr | None]:
        """A term that the data asks for beyond the choice, and one that it only hints at."""
        chosen = self.chosen
        others = [index for index in range(len(self._terms)) if index not in chosen.subset]
        if not others:
            return None, None
        fits = {index: self.design.fit(tuple(sorted((*chosen.subset, index)))) for index in others}
        best = min(fits, key=lambda index: fits[index].misfit)
        tolerance = tolerated(chosen, self._features.error_model != "unknown")
        gain = chosen.misfit - fits[best].misfit - tolerance
        if gain > 2 * self._selector.price * fits[best].variance:
            return self._terms[best], None
        hint = HINT + 2 * math.log(max(len(others) / 15, 1))
        return None, self._terms[best] if gain > hint * fits[best].variance else None

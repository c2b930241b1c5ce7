"""The judge: from a method's candidates to one equation with errors, rivals and a verdict."""

import math
from collections.abc import Sequence
from dataclasses import replace

import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.library import Question
from eqdiscover.features.base import Features
from eqdiscover.features.regression import Regression
from eqdiscover.judge.artefacts import Artefact, find_artefact
from eqdiscover.judge.constants import constant_columns
from eqdiscover.judge.design import Design, Fit, term_cost
from eqdiscover.judge.formulas import has_constants, respells, with_refitted_constants
from eqdiscover.judge.omissions import Omission, sentinels, strongest_omission, unproven_term
from eqdiscover.judge.rivals import Rivalry
from eqdiscover.judge.search import Subset
from eqdiscover.judge.selection import ERROR_MARGIN, Selector
from eqdiscover.judge.structure import strongest_drift
from eqdiscover.judge.uncertainty import correlation, estimate, held_out_error
from eqdiscover.judge.verdict import Evidence, decide, tolerated
from eqdiscover.methods.base import Proposal
from eqdiscover.result import Finding

REWEIGHTINGS = 3
AS_SIMPLE = 0.5  # in terms


def judge(features: Features, question: Question, proposal: Proposal) -> Finding:
    """Choose, reweight the rows for the choice, and choose again until it holds."""
    hearing = plain = _Hearing(features, question, proposal, None)
    if features.error_model == "whitened":
        hearing = _settled(features, question, proposal, plain.equation)
        # The weights for a wrong guess can drown the right terms in noise, so try a wider one.
        if proposal.pool and not hearing.consistent:
            wider = _settled(features, question, proposal, plain.widened())
            hearing = wider if wider.consistent else hearing
    if proposal.pool and features.steps and question.variables.order(question.target):
        guess = hearing.guess
        if artefact := find_artefact(features, question, guess, hearing.selector, hearing.chosen):
            hearing = _Hearing(features, question, Proposal((artefact.core,)), guess, artefact)
    return hearing.finding()


def _settled(
    features: Features, question: Question, proposal: Proposal, guess: Equation
) -> "_Hearing":
    for _ in range(REWEIGHTINGS):
        hearing = _Hearing(features, question, proposal, guess)
        if _alike(hearing.equation, guess):
            break
        guess = hearing.equation
    return hearing


def _alike(first: Equation, second: Equation) -> bool:
    """Whether the two would weight the rows much the same."""
    pairs = zip(first.coefficients, second.coefficients, strict=False)
    return first.terms == second.terms and all(math.isclose(a, b, rel_tol=0.25) for a, b in pairs)


class _Hearing:
    """One choice among the candidates, with the rows weighted for one guess.

    `artefact` is the error of the scheme that simulated the data, which the target is freed of.
    """

    def __init__(
        self,
        features: Features,
        question: Question,
        proposal: Proposal,
        guess: Equation | None,
        artefact: Artefact | None = None,
    ) -> None:
        proposal = with_refitted_constants(features, question, proposal, guess)
        self._features, self._question, self._proposal = features, question, proposal
        self.guess, self._artefact = guess, artefact
        self._target = question.target - (artefact.patterns.rhs if artefact else 0)
        offered = [*proposal.pool, *(term for terms in proposal.candidates for term in terms)]
        self._terms = tuple(dict.fromkeys([*question.terms, *offered]))
        self._positions = {term: index for index, term in enumerate(self._terms)}
        self._design = self._weighted_for(guess)
        costs = [
            term_cost(term, question.variables, evolved=index >= len(question.terms))
            for index, term in enumerate(self._terms)
        ]
        self.selector = Selector(self._design, costs, question.max_terms)
        self.chosen = self._choose()
        self.equation = self._equation(self.chosen)

    @property
    def consistent(self) -> bool:
        return not self.chosen.excess and self._design.explained_by_chance(self.chosen)

    def widened(self) -> Equation:
        """The best fit with up to two terms more than the choice."""
        subsets = self.selector.shortlist([], self._subset(self._proposal.pool))
        small = (subset for subset in subsets if len(subset) <= len(self.chosen.subset) + 2)
        return self._equation(min(map(self._design.fit, small), key=lambda fit: fit.misfit))

    def finding(self) -> Finding:
        chosen = self.chosen
        regression = self._design.regression.subset(chosen.subset)
        equation, rivals = self._estimated(regression), self._rivals()
        noise_known = self._features.error_model != "unknown"
        tolerance = tolerated(chosen, noise_known) + (
            self._artefact.left_over if self._artefact else 0
        )
        hidden = self.selector.price * chosen.variance + ERROR_MARGIN * chosen.error
        evidence = Evidence(
            equation,
            chosen,
            correlation(regression, equation),
            noise_known,
            self._question,
            rivals,
            strongest_drift(regression, chosen.shares) if noise_known else None,
            self._omission(tolerance),
            None if self._question.known_form else unproven_term(self._design, chosen),
            tolerance,
            blind=math.sqrt(hidden / max(self._design.fit(()).misfit, 1e-300)),
        )
        verdict, reason = decide(evidence)
        if self._artefact:
            reason += " An error like that of a simulation on this grid was set aside."
        listed = tuple(rivals) if verdict == "ambiguous" else ()
        error = held_out_error(regression)
        return Finding(equation, verdict, reason, listed, error, evidence.correlation)

    def _regression(self, terms: Sequence[sympy.Expr]) -> Regression:
        return self._features.regression(self._target, terms, self.guess)

    def _weighted_for(self, guess: Equation | None) -> Design:
        return Design(self._features.regression(self._target, self._terms, guess))

    def _subset(self, terms: Sequence[sympy.Expr]) -> Subset:
        return tuple(sorted({self._positions[term] for term in terms}))

    def _equation(self, fit: Fit) -> Equation:
        return replace(self._design.equation(fit), lhs=self._question.target)

    def _choose(self) -> Fit:
        candidates = [self._subset(terms) for terms in self._proposal.candidates]
        if self._question.known_form:
            return self._design.fit(self._subset(self._question.terms))
        if self._proposal.pool:
            candidates += self.selector.shortlist(candidates, self._subset(self._proposal.pool))
        elif len(candidates) == 1:
            return self._design.fit(candidates[0])
        return self.selector.choose(candidates)

    def _estimated(self, regression: Regression) -> Equation:
        terms = regression.terms
        patterns = self._artefact.patterns.terms if self._artefact else ()
        if fitted_too := [*constant_columns(terms, self._question.terms), *patterns]:
            equation = estimate(regression, self._regression([*terms, *fitted_too]))
        else:
            equation = estimate(regression, regression)
            equation = self._features.refit(equation) or equation
        coefficients = equation.coefficients
        if self._proposal.coefficients is not None:
            own = dict(zip(self._proposal.candidates[0], self._proposal.coefficients, strict=True))
            coefficients = tuple(own.get(term, 0.0) for term in terms)
        return replace(equation, lhs=self._question.target, coefficients=coefficients)

    def _rivals(self) -> list[Equation]:
        """Terms with inner constants can mimic anything, so they count only in whole candidates."""
        chosen, cost, question = self.chosen, self.selector.cost, self._question
        rivalry = Rivalry(self.selector, chosen, self._features.scattered)
        plain = {i for i, term in enumerate(self._terms) if not has_constants(term, question)}
        pool = sorted({*plain, *chosen.subset})
        formulas = [
            self._design.fit(subset)
            for subset in map(self._subset, self._proposal.candidates)
            if not (plain.issuperset(subset) or set(subset).issuperset(chosen.subset))
            and cost(subset) <= cost(chosen.subset) + AS_SIMPLE
        ]
        rivals = list(
            map(self._equation, [*rivalry.rivals(pool), *filter(rivalry.matches, formulas)])
        )
        if self.guess is not None and not chosen.excess > tolerated(chosen, True):
            noisier = rivalry.noisier_rivals(pool, self._weighted_for(None), self._weighted_for)
            rivals = [*(replace(rival, lhs=question.target) for rival in noisier), *rivals]
        return [
            rival
            for rival in {rival.terms: rival for rival in rivals}.values()
            if {*rival.terms, *self.equation.terms} <= {*question.terms}
            or not respells(self._features, self.equation, rival)
        ]

    def _omission(self, tolerance: float) -> Omission | None:
        within = strongest_omission(self._design, self.chosen, tolerance)
        hinted = None if within else self._features.omitted(self.equation, self._question.terms)
        within = within if hinted is None else Omission(hinted)
        terms = self.equation.terms
        probes = sentinels(self._question, terms) if self._features.steps else []
        if not probes or (within and within.proven):
            return within
        design = Design(self._regression([*terms, *probes]))
        beyond = strongest_omission(design, design.fit(tuple(range(len(terms)))), tolerance)
        return beyond if beyond and beyond.proven else within

"""Choosing one equation among a method's candidates, with row weights that suit it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import sympy

from eqdiscover.features.base import Features
from eqdiscover.features.regression import Regression
from eqdiscover.judge.artefacts import Artefact, find_artefact
from eqdiscover.judge.design import Design, Fit, term_cost
from eqdiscover.judge.formulas import with_refitted_constants
from eqdiscover.judge.search import Subset
from eqdiscover.judge.selection import Selector
from eqdiscover.methods.base import Proposal
from eqdiscover.model.equation import Equation
from eqdiscover.model.library import Question

REWEIGHTINGS = 3


class Hearing:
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
        self.features, self.question, self.guess, self.artefact = (
            features,
            question,
            guess,
            artefact,
        )
        self.proposal = proposal = with_refitted_constants(features, question, proposal, guess)
        self._target = question.target - (artefact.patterns.rhs if artefact else 0)
        offered = [*proposal.pool, *(term for terms in proposal.candidates for term in terms)]
        self.terms = tuple(dict.fromkeys([*question.terms, *offered]))
        self._positions = {term: index for index, term in enumerate(self.terms)}
        self.design = self.weighted_for(guess)
        costs = [
            term_cost(term, question.variables, evolved=index >= len(question.terms))
            for index, term in enumerate(self.terms)
        ]
        self.selector = Selector(self.design, costs, question.max_terms)
        self.chosen = self._choose()
        self.equation = self.as_equation(self.chosen)

    @property
    def consistent(self) -> bool:
        return not self.chosen.excess and self.design.explained_by_chance(self.chosen)

    def widened(self) -> Equation:
        """The best fit with up to two terms more than the choice."""
        subsets = self.selector.shortlist([], self.subset(self.proposal.pool))
        small = (subset for subset in subsets if len(subset) <= len(self.chosen.subset) + 2)
        return self.as_equation(min(map(self.design.fit, small), key=lambda fit: fit.misfit))

    def regression(self, terms: Sequence[sympy.Expr]) -> Regression:
        return self.features.regression(self._target, terms, self.guess)

    def weighted_for(self, guess: Equation | None) -> Design:
        return Design(self.features.regression(self._target, self.terms, guess))

    def subset(self, terms: Sequence[sympy.Expr]) -> Subset:
        return tuple(sorted({self._positions[term] for term in terms}))

    def as_equation(self, fit: Fit) -> Equation:
        return replace(self.design.equation(fit), lhs=self.question.target)

    def _choose(self) -> Fit:
        candidates = [self.subset(terms) for terms in self.proposal.candidates]
        if self.question.known_form:
            return self.design.fit(self.subset(self.question.terms))
        if self.proposal.pool:
            candidates += self.selector.shortlist(candidates, self.subset(self.proposal.pool))
        elif len(candidates) == 1:
            return self.design.fit(candidates[0])
        return self.selector.choose(candidates)


def hear(features: Features, question: Question, proposal: Proposal) -> Hearing:
    """Choose, reweight the rows for the choice, and choose again until it holds."""
    hearing = plain = Hearing(features, question, proposal, None)
    if features.row_errors == "whitened":
        hearing = _settled(features, question, proposal, plain.equation)
        # The weights for a wrong guess can drown the right terms in noise, so try a wider one.
        if proposal.pool and not question.known_form and not hearing.consistent:
            wider = _settled(features, question, proposal, plain.widened())
            hearing = wider if wider.consistent else hearing
    if proposal.pool and features.steps and question.variables.order(question.target):
        guess = hearing.guess
        if artefact := find_artefact(features, question, guess, hearing.selector, hearing.chosen):
            return Hearing(features, question, Proposal((artefact.core,)), guess, artefact)
    return hearing


def _settled(
    features: Features, question: Question, proposal: Proposal, guess: Equation
) -> Hearing:
    for _ in range(REWEIGHTINGS):
        hearing = Hearing(features, question, proposal, guess)
        if _alike(hearing.equation, guess):
            break
        guess = hearing.equation
    return hearing


def _alike(first: Equation, second: Equation) -> bool:
    """Whether the two would weight the rows much the same."""
    pairs = zip(first.coefficients, second.coefficients, strict=False)
    return first.terms == second.terms and all(math.isclose(a, b, rel_tol=0.25) for a, b in pairs)

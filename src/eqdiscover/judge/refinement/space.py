"""The models that the refinement chooses among."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import sympy

from eqdiscover.algebra.library import Question
from eqdiscover.algebra.symbols import Variables, symbol
from eqdiscover.judge.design import term_cost
from eqdiscover.methods.base import Proposal

MOST_TERMS = 12

Model = tuple[int, ...]
"""Sorted indices of columns: the terms of all equations at once."""


class Column(NamedTuple):
    equation: int
    term: sympy.Expr


class Space:
    """Every term of every equation. The search chooses from `pool`, and always keeps `fixed`.

    The other columns are library terms that the method left out: they may still be rivals.
    """

    def __init__(self, questions: Sequence[Question], proposals: Sequence[Proposal]) -> None:
        self.questions, self.variables = tuple(questions), questions[0].variables
        library, offered = [], []
        for index, (question, proposal) in enumerate(zip(questions, proposals, strict=True)):
            library += [Column(index, term) for term in question.terms]
            if not question.known_form:
                terms = [*proposal.pool, *(term for part in proposal.candidates for term in part)]
                offered += [Column(index, term) for term in terms if term not in question.excluded]
        self.columns = tuple(dict.fromkeys([*library, *offered]))
        self.indices = {column: index for index, column in enumerate(self.columns)}
        self.everything: Model = tuple(range(len(self.columns)))
        self.fixed = merged(self.indices[c] for c in library if questions[c.equation].known_form)
        self.pool = merged(self.indices[column] for column in offered)
        self._costs = [
            term_cost(column.term, self.variables, evolved=index >= len(library))
            for index, column in enumerate(self.columns)
        ]

    def model(self, terms: Sequence[Iterable[sympy.Expr]]) -> Model:
        """The model with those of each equation's terms that may be chosen."""
        named = {self.indices.get(Column(e, term)) for e, part in enumerate(terms) for term in part}
        return merged(self.fixed, (index for index in self.pool if index in named))

    def part(self, model: Iterable[int], equation: int) -> Model:
        return tuple(index for index in model if self.columns[index].equation == equation)

    def cost(self, model: Model) -> float:
        return sum(self._costs[index] for index in model)

    def most_terms(self, equation: int) -> int:
        question = self.questions[equation]
        return len(question.terms) if question.known_form else question.max_terms or MOST_TERMS

    def allows(self, model: Model) -> bool:
        equations = range(len(self.questions))
        return all(len(self.part(model, e)) <= self.most_terms(e) for e in equations)

    def eligible(self, model: Model) -> bool:
        """Whether the model may be the answer, and not only a rival."""
        return self.allows(model) and set(model) <= {*self.fixed, *self.pool}

    def order(self, model: Model) -> int:
        return max((self.variables.order(self.columns[index].term) for index in model), default=0)


def merged(*parts: Iterable[int]) -> Model:
    return tuple(sorted({index for part in parts for index in part}))


@lru_cache(maxsize=4096)
def partials(expression: sympy.Expr, variables: Variables) -> dict[str, sympy.Expr]:
    """The derivative with respect to each field and derivative in the expression."""
    return {name: expression.diff(symbol(name)) for name in variables.derivatives([expression])}

"""The models that the refinement chooses among."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import lru_cache
from typing import NamedTuple

import sympy

from eqdiscover.judge.design import term_cost
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import Question
from eqdiscover.model.symbols import Variables, symbol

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
        self.columns = list(dict.fromkeys(library))
        self._library_size = len(self.columns)
        self._indices = {column: index for index, column in enumerate(self.columns)}
        self.fixed = merged(self._indices[c] for c in library if questions[c.equation].known_form)
        self.pool: Model = ()
        for column in offered:
            self.offer(column)

    @property
    def everything(self) -> Model:
        return tuple(range(len(self.columns)))

    def offer(self, column: Column) -> int:
        """The column's index. It joins the pool, unless its term is excluded."""
        index = self._indices.setdefault(column, len(self.columns))
        if index == len(self.columns):
            self.columns.append(column)
        if column.term not in self.questions[column.equation].excluded:
            self.pool = merged(self.pool, [index])
        return index

    def widened(self, columns: Iterable[Column]) -> "Space":
        """A copy that offers these columns too."""
        wide = copy(self)
        wide.columns, wide._indices = list(self.columns), dict(self._indices)
        for column in columns:
            wide.offer(column)
        return wide

    def evolved(self, index: int) -> bool:
        return index >= self._library_size

    def chosen(self, model: Iterable[int]) -> list[Column]:
        return [self.columns[index] for index in model]

    def model(self, terms: Sequence[Iterable[sympy.Expr]]) -> Model:
        """The model with those of each equation's terms that may be chosen."""
        named = {
            self._indices.get(Column(e, term)) for e, part in enumerate(terms) for term in part
        }
        return merged(self.fixed, (index for index in self.pool if index in named))

    def part(self, model: Iterable[int], equation: int) -> Model:
        return tuple(index for index in model if self.columns[index].equation == equation)

    def cost(self, model: Model) -> float:
        return sum(term_cost(self.columns[i].term, self.variables, self.evolved(i)) for i in model)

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

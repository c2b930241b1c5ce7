"""The models that the judge chooses among, and what each of them costs."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import sympy

from eqdiscover import policy
from eqdiscover.algebra.symbols import Variables
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import Question
from eqdiscover.model.model import Column, Model

MOST_TERMS = 30

Columns = tuple[Column, ...]


class Space:
    """The terms of some equations that are fitted together.

    A search keeps `fixed`, and adds, drops and swaps the terms of `pool`. Those of `families` are
    from outside the library, and are also tried one at a time. Any with constants inside come only
    so, since mixed freely they would be a basis for anything. The rest of `library` may only make
    rivals. `candidates` are the methods' own right sides.
    """

    def __init__(self, questions: Sequence[Question], proposals: Sequence[Proposal]) -> None:
        self.questions, self.variables = tuple(questions), questions[0].variables
        self.library = tuple(Column(i, term) for i, q in enumerate(questions) for term in q.terms)
        self.fixed = tuple(c for c in self.library if questions[c.equation].known_form)
        self.price = policy.price(max(len(question.terms) for question in questions))
        self._places = {column[:2]: place for place, column in enumerate(self.library)}
        sides = [(question.target, question.written) for question in questions]
        self.blank = Model.of(sides, questions[0].constants, questions[0].starts)
        self.pool: Columns = ()
        self.families: Columns = ()
        self.candidates: list[list[Columns]] = [[] for _ in questions]
        for equation, proposal in enumerate(proposals):
            self.offer(equation, proposal)

    def offer(self, equation: int, proposal: Proposal) -> bool:
        """Add what a method proposes. False if that is nothing."""
        if self.questions[equation].known_form:
            return False
        offered = [c for c in self.columns(equation, proposal.pool) if not self.excluded(c)]
        self.pool = merged(self.pool, (column for column in offered if not column.constants))
        members = (Column(equation, *family) for family in proposal.families)
        outside = (column for column in offered if not self.in_library(column))
        self.families = merged(self.families, outside, members)
        candidates = [self.columns(equation, terms) for terms in proposal.candidates]
        self.candidates[equation] += [c for c in candidates if not any(map(self.excluded, c))]
        return bool(offered or candidates or proposal.families)

    def columns(self, equation: int, terms: Iterable[sympy.Expr]) -> Columns:
        """The numbers in a term of the library are the user's, and stay as they are."""
        plain = [Column(equation, term) for term in terms]
        return tuple(c if self.in_library(c) else Column.lifted(equation, c.term) for c in plain)

    def in_library(self, column: Column) -> bool:
        return self._places.get(column[:2], len(self.library)) < len(self.library)

    def excluded(self, column: Column) -> bool:
        return column.term in self.questions[column.equation].excluded

    def most_terms(self, equation: int) -> int:
        return self.questions[equation].max_terms or MOST_TERMS

    def model(
        self, columns: Sequence[Column], coefficients: Iterable[float], like: Model | None = None
    ) -> Model:
        """The model with its terms in a fixed order. Written parts have the values of `like`."""
        places = [self._places.setdefault(column[:2], len(self._places)) for column in columns]
        ordered = sorted(zip(places, columns, coefficients, strict=True), key=lambda row: row[0])
        columns, coefficients = [row[1] for row in ordered], [row[2] for row in ordered]
        return (like or self.blank).with_columns(columns, coefficients)

    def cost(self, columns: Sequence[Column]) -> float:
        """In terms: -2 log of the prior odds is this times the price."""
        constants = {value for column in columns for value in column.constants}
        total, seen = policy.CONSTANT_COST * len(constants), set()
        outside = [0] * len(self.questions)
        for column in columns:
            if column[1:] in seen and column.term.args:
                total += 1 - policy.REPEAT_SAVING
                continue
            seen.add(column[1:])
            total += 1 + policy.SIZE_COST * size(column.term, self.variables)
            if not self.in_library(column):
                outside[column.equation] += 1
                total += policy.OUTSIDE_COST * outside[column.equation]
        return total


@lru_cache(maxsize=8192)
def size(term: sympy.Expr, variables: Variables) -> int:
    """The derivatives and operations in a term, with a whole power as repeated products."""
    operations = 0
    for node in sympy.preorder_traversal(term):
        if node.is_Pow:
            operations += abs(int(node.exp)) - bool(node.exp > 0) if node.exp.is_Integer else 2
        else:
            operations += max(len(node.args) - 1, bool(node.args))
    return variables.order(term) + operations


def merged(*parts: Iterable[Column]) -> Columns:
    return tuple(dict.fromkeys(column for part in parts for column in part))


def with_slopes(columns: Sequence[Column]) -> Columns:
    """The columns, and what a small change in their constants adds to them."""
    return merged(columns, *(column.slopes for column in columns if column.constants))

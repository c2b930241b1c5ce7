"""`method=gep`: evolve formulas, and propose the front of accuracy against size."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import sympy

from eqdiscover import progress
from eqdiscover.algebra.parser import parse
from eqdiscover.errors import UserError
from eqdiscover.features.base import Features
from eqdiscover.methods.base import Proposal
from eqdiscover.methods.gep.audit import Audit
from eqdiscover.methods.gep.options import Options
from eqdiscover.methods.gep.record import GepRecord, Stop
from eqdiscover.methods.gep.search import Formula, Generation, Search
from eqdiscover.methods.gep.table import Table
from eqdiscover.model.library import Question
from eqdiscover.stopwatch import importing


@dataclass(frozen=True, kw_only=True)
class Gep(Options):
    """Gene expression programming with random numerical constants."""

    name: ClassVar[str] = "gep"

    def propose(self, features: Features, question: Question, rng: np.random.Generator) -> Proposal:
        if question.known_form:
            return Proposal((question.terms,))
        with importing():
            from eqdiscover.methods.gep.genetics import seeded
        with seeded(rng), np.errstate(all="ignore"):  # a candidate may overflow
            search = self._search(features, question, rng)
            history, stop = self._evolve(search)
        front = tuple(search.front()) or (Formula((), (), 0, 1.0),)
        candidates = tuple(formula.terms for formula in (*front, *search.runners_up()))
        record = partial(GepRecord, front, history, stop)
        return Proposal(candidates, tuple(search.pool()), conclude=record)

    def _search(self, features: Features, question: Question, rng: np.random.Generator) -> Search:
        terminals = self._terminals(question)
        known = _known_symbols(question)
        excluded = sorted((t for t in question.excluded if t.free_symbols <= known), key=str)
        table = Table.sample(features, question.target, terminals, excluded, rng)
        if self.constants == "evolved":
            from eqdiscover.methods.gep.evolved import EvolvedSearch

            return EvolvedSearch(self, table)
        with importing():
            from eqdiscover.methods.gep.fitted import FittedSearch
        return FittedSearch(self, table, Audit(features, question), rng)

    def _terminals(self, question: Question) -> tuple[sympy.Expr, ...]:
        if self.terminals is None:
            if not question.symbols:
                raise UserError("GEP has nothing to build a formula from. Set library.variables.")
            return question.symbols
        terminals = [parse(entry, question.variables).as_coeff_Mul()[1] for entry in self.terminals]
        for entry, terminal in zip(self.terminals, terminals, strict=True):
            if terminal.is_number or terminal == question.target:
                raise UserError(
                    f"{entry} is a number or the target. Remove it from method.terminals."
                )
            if not terminal.free_symbols <= _known_symbols(question):
                raise UserError(
                    f"the terminal {entry} has a symbol that may not stand on the right. "
                    "Add that symbol to library.variables."
                )
        return tuple(dict.fromkeys(terminals))

    def _evolve(self, search: Search) -> tuple[tuple[Generation, ...], Stop]:
        history: list[Generation] = []
        deadline = time.monotonic() + self.max_seconds
        with (
            _interruptible() as interrupted,
            progress.track("Evolving", self.generations) as advance,
        ):
            for generation in search.generations():
                history.append(generation)
                advance()
                if interrupted.is_set():
                    break
                if len(history) >= self.generations:
                    return tuple(history), "generations"
                if time.monotonic() > deadline:
                    return tuple(history), "time"
        return tuple(history), "converged"


def _known_symbols(question: Question) -> set[sympy.Symbol]:
    return set(question.symbols).union(*(term.free_symbols for term in question.terms))


@contextmanager
def _interruptible() -> Iterator[threading.Event]:
    """Hold the first Ctrl-C until the block ends. Inside Numba it would become a SystemError."""
    interrupted, default = threading.Event(), signal.default_int_handler
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGINT) is not default:
        yield interrupted
        return

    def handle(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, default)

    signal.signal(signal.SIGINT, handle)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, default)
    if interrupted.is_set():
        raise KeyboardInterrupt

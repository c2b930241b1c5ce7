"""`method=auto`: STRidge, and then wider and wider searches for as long as they are wanted."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import sympy

from eqdiscover.algebra.symbols import symbol
from eqdiscover.arrays import Array
from eqdiscover.features.base import Features
from eqdiscover.methods import families
from eqdiscover.methods.base import Proposal
from eqdiscover.methods.stridge import Stridge
from eqdiscover.model.library import Question
from eqdiscover.stopwatch import importing

SAMPLED_POINTS = 2000
MOST_SYMBOLS = 6


@dataclass(frozen=True, kw_only=True)
class Auto(Stridge):
    """It takes STRidge's keys, and pinning one keeps it to STRidge."""

    def propose(self, features: Features, question: Question, rng: np.random.Generator) -> Proposal:
        proposal = super().propose(features, question, rng)
        pinned = not proposal.pool or self.lam is not None
        if pinned or question.known_form or question.closed or not question.symbols:
            return proposal
        searches = {"families": _families, "time": _time_dependence, "gep": _evolved}
        seed = int(rng.integers(2**31))
        wider = {
            name: partial(search, features, question, seed) for name, search in searches.items()
        }
        return replace(proposal, wider=wider)


def _families(features: Features, question: Question, seed: int) -> Proposal:
    """Functions of the fields. In a PDE they may multiply a first derivative, as a flux does."""
    variables, values = question.variables, _values(features, question, seed)
    factors = list(values)
    if variables.space and variables.order(question.target):
        factors = [s for s in question.symbols if variables.order(s) == 1][:MOST_SYMBOLS]
        plain = families.plain_terms(values, factors)
        return Proposal((), tuple(plain), families=tuple(families.families(values, [])))
    plain = families.plain_terms(
        values, factors if len(factors) <= families.MOST_FACTORS + 1 else []
    )
    return Proposal((), tuple(plain), families=tuple(families.families(values, factors)))


def _time_dependence(features: Features, question: Question, seed: int) -> Proposal:
    """A periodic drive or a lag, in an ODE."""
    variables = question.variables
    if variables.space or not variables.order(question.target):
        return Proposal(())
    fields = [s for s in question.symbols if s.name in variables.fields]
    names = ["t", *(field.name for field in fields)]
    sample = features.sample(names, SAMPLED_POINTS, np.random.default_rng(seed))
    times = sample.pop("t")
    drives = families.drives(times, {symbol(name): values for name, values in sample.items()})
    return Proposal((), families=(*drives, *families.lags(times, fields)))


def _evolved(features: Features, question: Question, seed: int) -> Proposal:
    with importing():
        from eqdiscover.methods.gep import Gep

    return Gep().propose(features, question, np.random.default_rng(seed))


def _values(features: Features, question: Question, seed: int) -> dict[sympy.Symbol, Array]:
    """Of the symbols that vary and are no derivatives in space."""
    variables = question.variables
    plain = [s for s in question.symbols if not variables.order(s) or s.name.endswith("_t")]
    if not 0 < len(plain) <= MOST_SYMBOLS:
        return {}
    sample = features.sample([s.name for s in plain], SAMPLED_POINTS, np.random.default_rng(seed))
    return {s: sample[s.name] for s in plain if len(sample[s.name]) and np.ptp(sample[s.name])}

"""From a chromosome to its fit, with genes that remember what their constants came to."""

from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from eqdiscover.methods.gep import forms
from eqdiscover.methods.gep.bank import Bank
from eqdiscover.methods.gep.fitting import Fit, Fitter, Part, offspring
from eqdiscover.methods.gep.forms import CACHE, ONE, Sum
from eqdiscover.methods.gep.genetics import Chromosome, Coding, Gene, Tree, column_of, tree_of
from eqdiscover.methods.gep.options import Options
from eqdiscover.methods.gep.starts import DRAWS, STARTS, WAVE_STARTS, starting_draws, waves

MOST_SUMMANDS = 16  # products of sums could otherwise grow without bound


class Memory(NamedTuple):
    """The terms that a gene last expressed, and those that the fit kept, with their constants."""

    terms: Sum = ()
    kept: tuple[Part, ...] = ()


@lru_cache(maxsize=CACHE)
def form_of(tree: Tree) -> Sum:
    primitive, *branches = tree
    if branches:
        form = forms.OPERATIONS[primitive.name](*map(form_of, branches))
        return form[:MOST_SUMMANDS]
    column = column_of(primitive)
    return (ONE,) if column is None else forms.terminal(column)


@lru_cache(maxsize=CACHE)
def _terms_of(coding: Coding) -> Sum:
    return forms.additive(form_of(tree_of(coding)))


class Expresser:
    """Fits chromosomes to one set of rows, and banks the monomials that they express."""

    def __init__(self, options: Options, fitter: Fitter, bank: Bank) -> None:
        self.options, self.fitter, self.bank = options, fitter, bank
        self._known: dict[frozenset[Part], Fit] = {}
        self._intercept = [Part(ONE)] if fitter.allowed(Part(ONE)) else []

    def fit(self, chromosome: Chromosome) -> Fit:
        """Fit a weight to each term, starting from the constants that the genes remember."""
        parts, source, owned = list(self._intercept), None, []
        for genes, terms in self._sections(chromosome):
            memory = genes[0].memory or Memory()
            own = [part for term in terms if (part := self._part(term, memory)) is not None]
            source = genes[0] if any(part.is_new for part in own) else source
            parts += own
            owned.append((genes, terms, own))
        fit = self._fit(dict.fromkeys(parts), source)
        unclaimed = list(fit.parts)
        for genes, terms, own in owned:
            memory = Memory(terms, tuple(_claim(own, unclaimed)))
            for gene in genes:
                gene.memory = memory
        return fit

    def _sections(self, chromosome: Chromosome) -> list[tuple[list[Gene], Sum]]:
        """Summed genes are fitted side by side, and otherwise the linked whole is one section."""
        if self.options.linker in ("add", "sub"):
            return [([gene], _terms_of(gene.coding())) for gene in chromosome]
        branches = (form_of(tree_of(gene.coding())) for gene in chromosome)
        linked = reduce(forms.OPERATIONS[self.options.linker], branches)
        return [(list(chromosome), forms.additive(linked)[:MOST_SUMMANDS])]

    def _part(self, term: forms.Term, memory: Memory) -> Part | None:
        if forms.is_monomial(term):
            if not self.fitter.allowed(part := Part(term)):
                return None
            self.bank.terms.add(term)
            return part
        if term in memory.terms:  # it sleeps, if it was of no use, until it mutates
            return next((part for part in memory.kept if part.term == term), None)
        return offspring(term, memory.kept)

    def _fit(self, parts: dict[Part, None], source: Gene | None) -> Fit:
        """New terms start from the random constants of the gene that brought one."""
        if source is not None:
            low, high = self.options.constant_range
            offsets = np.array((source.constants() * DRAWS)[:DRAWS]) / (high - low)
            has_waves = waves(part.term for part in parts if part.is_new)
            return self.fitter.fit(
                parts, starting_draws(offsets, WAVE_STARTS if has_waves else STARTS)
            )
        key = frozenset(parts)
        if key not in self._known:
            self._known[key] = self.fitter.fit(parts)
        return self._known[key]


def _claim(own: list[Part], unclaimed: list[Part]) -> list[Part]:
    """Take from the fitted parts one for each of a gene's terms, where one is left."""
    claimed = []
    for part in own:
        for place, fitted in enumerate(unclaimed):
            if fitted.term == part.term:
                claimed.append(unclaimed.pop(place))
                break
    return claimed

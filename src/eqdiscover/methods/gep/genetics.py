"""GEP-RNC's chromosomes and genetic operators, from geppy and DEAP, imported only here."""

import contextlib
import io
import random
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, TypeAlias

import numpy as np
from deap import base, tools

from eqdiscover.methods.gep.functions import FUNCTIONS
from eqdiscover.methods.gep.options import Options

# On import geppy warns about pkg_resources, and prints a notice if Graphviz is missing.
with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
    warnings.simplefilter("ignore")
    import geppy

Primitive: TypeAlias = Any
Coding: TypeAlias = tuple[Primitive, ...]
Tree: TypeAlias = tuple[Any, ...]
"""A primitive, followed by the trees of its arguments."""

CONSTANT = "?"


class Cost(base.Fitness):
    weights = (-1.0,)


class Gene(geppy.GeneDc):
    """A head, a tail and a constant domain. `memory` holds what its last fit learned."""

    memory: Any = None

    def clone(self) -> "Gene":
        """A copy that shares what never changes, many times faster than `deepcopy`."""
        twin = list.__new__(Gene)
        twin.extend(self)
        twin.__dict__.update(self.__dict__)
        twin._rnc_array = self.rnc_array.copy()
        return twin

    def coding(self) -> Coding:
        """The open reading frame: the part of the gene that is expressed."""
        place, end = 0, 1
        while place < end:
            end += self[place].arity
            place += 1
        return tuple(self[:end])

    def constants(self) -> list[float]:
        """The random constants, in the order in which the Dc domain calls for them."""
        return [self.rnc_array[index] for index in self.dc]

    def rewrite(self, tree: Tree) -> bool:
        """Make the gene express a tree, if its functions fit in the head."""
        nodes = [tree]
        for node in nodes:
            nodes.extend(node[1:])
        if any(len(node) > 1 for node in nodes[self.head_length :]):
            return False
        self[: len(nodes)] = [node[0] for node in nodes]
        return True


class Chromosome(geppy.Chromosome):
    fitness: Cost

    @classmethod
    def of(cls, genes: Sequence[Gene]) -> "Chromosome":
        chromosome = list.__new__(cls)
        chromosome.extend(genes)
        chromosome.fitness = Cost()
        return chromosome

    def clone(self) -> "Chromosome":
        return self.of([gene.clone() for gene in self])


@lru_cache(maxsize=1 << 14)
def tree_of(coding: Coding) -> Tree:
    """Read Karva notation, which lists a tree level by level."""
    pending: list[Tree] = []
    for primitive in reversed(coding):
        arguments, pending = pending[: primitive.arity], pending[primitive.arity :]
        pending.append((primitive, *reversed(arguments)))
    return pending[0]


def column_of(primitive: Primitive) -> int | None:
    """Which terminal a leaf reads, or None for a random constant."""
    return None if primitive.name == CONSTANT else int(primitive.name[1:])


@contextlib.contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """geppy and DEAP draw from Python's global generator: seed it, and restore it afterwards."""
    state = random.getstate()
    random.seed(int(rng.integers(2**63)))
    try:
        yield
    finally:
        random.setstate(state)


class Breeder:
    """Makes populations, and each generation from the one before."""

    def __init__(self, options: Options, terminals: int) -> None:
        self.options = options
        self.primitives = geppy.PrimitiveSet("gep", [f"c{column}" for column in range(terminals)])
        self.primitives.add_rnc_terminal(CONSTANT)
        for name in options.functions:
            self.primitives.add_function(FUNCTIONS[name].numeric, FUNCTIONS[name].arity, name)
        self._constant = partial(random.uniform, *options.constant_range)
        rates = options.rates
        self._mutations: list[tuple[Callable[..., Any], float]] = [
            (partial(geppy.mutate_uniform, pset=self.primitives, ind_pb=rates.mutation), 1),
            (geppy.invert, rates.inversion),
            (geppy.is_transpose, rates.is_transposition),
            (geppy.ris_transpose, rates.ris_transposition),
            (geppy.gene_transpose, rates.gene_transposition),
            (partial(geppy.mutate_uniform_dc, ind_pb=rates.dc_mutation), 1),
            (geppy.invert_dc, rates.dc_inversion),
            (geppy.transpose_dc, rates.dc_transposition),
            (
                partial(
                    geppy.mutate_rnc_array_dc,
                    rnc_gen=self._constant,
                    ind_pb=rates.constant_mutation,
                ),
                1,
            ),
        ]
        self._crossovers = [
            (geppy.crossover_one_point, rates.one_point),
            (geppy.crossover_two_point, rates.two_point),
            (geppy.crossover_gene, rates.gene_recombination),
        ]

    def gene(self) -> Gene:
        options = self.options
        return Gene(self.primitives, options.head_length, self._constant, options.constant_count)

    def population(self) -> list[Chromosome]:
        genes, count = range(self.options.genes), self.options.population
        return [Chromosome.of([self.gene() for _ in genes]) for _ in range(count)]

    def breed(self, population: list[Chromosome]) -> tuple[list[Chromosome], list[Chromosome]]:
        """The elite, unchanged, and the varied children of the winners of tournaments."""
        elite = tools.selBest(population, self.options.elites)
        winners = tools.selTournament(
            population, len(population) - len(elite), self.options.tournament
        )
        children = [winner.clone() for winner in winners]
        for mutate, rate in self._mutations:
            for child in children:
                if random.random() < rate:
                    mutate(child)
        for cross, rate in self._crossovers:
            for pair in zip(children[::2], children[1::2], strict=False):
                if random.random() < rate:
                    cross(*pair)
        return elite, children

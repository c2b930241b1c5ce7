import random
from dataclasses import fields

import numpy as np
import pytest

from eqdiscover.methods.gep.evolved import Reading
from eqdiscover.methods.gep.functions import FUNCTIONS
from eqdiscover.methods.gep.genetics import Breeder, seeded, tree_of
from eqdiscover.methods.gep.grafting import Grafter
from eqdiscover.methods.gep.options import Options, Rates

OPERATORS = [field.name for field in fields(Rates)]


@pytest.fixture(autouse=True)
def _seed():
    with seeded(np.random.default_rng(0)):
        yield


def ranked(population):
    for rank, chromosome in enumerate(population):
        chromosome.fitness.values = (rank,)
    return population


def genome(chromosome):
    return [(list(gene), list(gene.rnc_array)) for gene in chromosome]


@pytest.mark.parametrize("operator", [None, *OPERATORS])
def test_each_operator_varies_the_children_and_leaves_the_parents(operator):
    rates = {name: float(name == operator) for name in OPERATORS}
    breeder = Breeder(Options(rates=rates), 2)
    population = ranked(breeder.population())
    before = [genome(parent) for parent in population]
    elite, children = breeder.breed(population)
    assert elite[0] is population[0]
    assert [genome(parent) for parent in population] == before
    assert any(genome(child) not in before for child in children) == bool(operator)


def test_genes_keep_their_head_tail_and_constant_domain():
    breeder = Breeder(Options(head_length=5, constant_count=4), 3)
    grafter, population = Grafter(breeder), breeder.population()
    for _ in range(20):
        elite, children = breeder.breed(ranked(population))
        for child in children:
            grafter.mutate(child)
        population = elite + children
    for gene in (gene for chromosome in population for gene in chromosome):
        assert len(gene) == 5 + 6 + 6
        assert all(symbol.arity == 0 for symbol in gene.tail)
        assert set(gene.dc) <= {0, 1, 2, 3}


def test_genes_are_read_as_geppy_reads_them():
    breeder = Breeder(Options(functions=["add", "sub", "mul", "div", "sin"]), 2)

    def value(node):
        if node.children:
            return FUNCTIONS[node.name].numeric(*map(value, node.children))
        return {"c0": 0.3, "c1": 1.7}.get(node.name) or float(node.name)

    from geppy import ExpressionTree

    for gene in (breeder.gene() for _ in range(200)):
        with np.errstate(all="ignore"):
            ours = Reading.of(gene).interpret([0.3, 1.7], float, "numeric")
            assert ours == pytest.approx(
                value(ExpressionTree.from_genotype(gene).root), nan_ok=True
            )
        other = breeder.gene()
        assert other.rewrite(tree_of(gene.coding()))
        assert other.coding() == gene.coding()


def test_the_global_generator_is_restored():
    state = random.getstate()
    with seeded(np.random.default_rng(1)):
        random.random()
    assert random.getstate() == state

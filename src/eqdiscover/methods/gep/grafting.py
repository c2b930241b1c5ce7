"""A mutation that makes one small change to a gene's tree.

In Karva notation, a symbol of another arity rearranges everything that follows it. That explores
well, but seldom turns `sin(x)` into `sin(x)*exp(t)` or `u_x` into `u*u_x`. Grafting does, and
writes the new tree back into the gene's head and tail.
"""

import random
from collections.abc import Sequence
from itertools import accumulate

from eqdiscover.methods.gep.genetics import Breeder, Chromosome, Primitive, Tree, tree_of

# How often each function is grafted, relative to the others.
_SHARES = {"mul": 4.0, "div": 2.0, "add": 1.5, "sub": 0.5, "exp": 2.5, "sin": 1.25, "cos": 1.25}
_SHARES |= {"power": 1.0, "square": 1.0, "sqrt": 0.5, "log": 0.5, "tanh": 0.7, "abs": 0.2}
_SHARES |= {"asin": 0.1, "acos": 0.1, "atan": 0.2}


class _Urn:
    def __init__(self, functions: Sequence[Primitive]) -> None:
        self.functions = functions
        self._bounds = list(accumulate(_SHARES[function.name] for function in functions))

    def draw(self) -> Primitive:
        return random.choices(self.functions, cum_weights=self._bounds)[0]


class Grafter:
    """Grafts from a breeder's functions and terminals."""

    def __init__(self, breeder: Breeder) -> None:
        functions = breeder.primitives.functions
        *self._leaves, self._constant = [(leaf,) for leaf in breeder.primitives.terminals]
        self._any = _Urn(functions)
        self._unary = _Urn([f for f in functions if f.arity == 1])
        self._products = _Urn([f for f in functions if f.name in ("mul", "div")])
        self._sum = next((f for f in functions if f.name in ("add", "sub")), None)

    def plant(self, chromosome: Chromosome) -> Chromosome:
        """Start two genes as products, which random heads seldom spell."""
        for gene in chromosome[:2]:
            gene.rewrite(self._sapling())
        return chromosome

    def mutate(self, chromosome: Chromosome) -> None:
        """Change a gene that pulls its weight, or put something new in place of an idle one."""
        useful = [gene for gene in chromosome if gene.memory and gene.memory.kept]
        idle = [gene for gene in chromosome if not (gene.memory and gene.memory.kept)]
        roll = random.random()
        if useful and (roll < 0.6 or not idle):
            gene = random.choice(useful)
            gene.rewrite(self._changed(tree_of(gene.coding())))
        elif useful and roll < 0.75:
            gene, model = random.choice(idle), random.choice(useful)
            if gene.rewrite(self._changed(tree_of(model.coding()))):
                gene.memory = model.memory
        else:
            random.choice(idle).rewrite(self._sapling())

    def _sapling(self) -> Tree:
        """A product of a few twigs."""
        tree = self._twig()
        while self._products.functions and random.random() < 0.55:
            tree = (self._products.draw(), tree, self._twig())
        return tree

    def _changed(self, tree: Tree) -> Tree:
        roll = random.random()
        if roll < 0.3 and self._products.functions:
            return (self._products.draw(), tree, self._twig())
        changed = self._somewhere(tree, random.randrange(_count(tree)))
        return self._changed(changed) if roll > 0.8 else changed

    def _somewhere(self, tree: Tree, place: int) -> Tree:
        """Graft at the node with this number, counting depth first."""
        for index in range(1, len(tree)):
            count = _count(tree[index])
            if 0 < place <= count:
                return (*tree[:index], self._somewhere(tree[index], place - 1), *tree[index + 1 :])
            place -= count
        return self._here(tree)

    def _here(self, tree: Tree) -> Tree:
        roll = random.random()
        if roll < 0.3 and self._sum:
            return (self._sum, tree, self._constant if roll < 0.1 else self._monomial())
        if roll < 0.42 and len(tree) > 1:
            return random.choice(tree[1:])
        if roll < 0.52 and len(tree) == 2:
            return (self._unary.draw(), tree[1])
        if roll < 0.65:
            return self._twig()
        function = self._any.draw()
        if function.arity == 1:
            return (function, tree)
        return (function, tree, self._monomial())

    def _twig(self) -> Tree:
        """A terminal, a function of a simple argument, or a constant plus a monomial."""
        roll = random.random()
        if roll < 0.45 and self._unary.functions:
            argument = self._monomial()
            if self._sum and random.random() < 0.35:
                argument = (self._sum, argument, self._monomial())
            return (self._unary.draw(), argument)
        if roll > 0.85 and self._sum:
            return (self._sum, self._constant, self._monomial())
        return random.choice(self._leaves)

    def _monomial(self) -> Tree:
        leaf = random.choice(self._leaves)
        if self._products.functions and random.random() < 0.3:
            numerator = self._constant if random.random() < 0.1 else leaf
            other = leaf if random.random() < 0.4 else random.choice(self._leaves)
            return (self._products.draw(), numerator, other)
        return leaf


def _count(tree: Tree) -> int:
    return 1 + sum(map(_count, tree[1:]))

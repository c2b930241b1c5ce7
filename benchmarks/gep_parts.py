"""What each part of GEP's search earns: how much is still found without it."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from unittest.mock import patch

from benchmarks.formulas import TUNED_ON, Formula, feynman
from benchmarks.gep_peers import Task, gep_result, solve
from benchmarks.markdown import table
from eqdiscover.methods.gep import bank, fitted, genetics, grafting, growth, screening

GENERATIONS = 250
SEED = 200
PDES = ("burgers_i", "kdv", "kawahara", "sine_gordon")


def nothing(*_: object) -> list:
    return []


def unvaried(self: genetics.Breeder, population: list) -> tuple[list, list]:
    self._mutations = self._crossovers = []
    return BREED(self, population)


BREED = genetics.Breeder.breed
WITHOUT = {
    "nothing": nullcontext(),
    "growth": patch.object(fitted.FittedSearch, "_can_grow", nothing),
    "transforms of the target": patch.object(growth, "LINKS", growth.LINKS[:1]),
    "factors such as `(1 + u)**p`": patch.object(screening, "SHAPES", ()),
    "rounding within the beam": patch.multiple(
        growth, _with_whole_groups=tuple, _with_round_powers=tuple
    ),
    "the bank": patch.object(bank.Bank, "sums", nothing),
    "grafting": patch.multiple(grafting.Grafter, mutate=nothing, plant=lambda _, child: child),
    "the paper's twelve operators": patch.object(genetics.Breeder, "breed", unvaried),
}


def is_found(formula: Formula) -> bool:
    result, _ = gep_result(Task(*formula.table(0.0, SEED), SEED), generations=GENERATIONS)
    return formula.is_spelled_by(result.equations[0].rhs)


def is_solved(problem: str) -> bool:
    keys = f"problem={problem}", f"seed={SEED}", f"method.generations={GENERATIONS}"
    return solve(*keys).truth.terms_match


def sections() -> Iterator[str]:
    nested = [f for f in list(feynman().values())[::2] if _is_nested(f)][::2]
    waves = TUNED_ON[1::2]
    is_found(TUNED_ON[0])  # imports and compilation
    rows = []
    for part, removal in WITHOUT.items():
        start = time.process_time()
        with removal:
            found = sum(map(is_found, nested)), sum(map(is_found, waves)), sum(map(is_solved, PDES))
        rows.append([part, *found, f"{time.process_time() - start:.0f} s"])
    headings = [f"Feynman, of {len(nested)}", f"Others, of {len(waves)}", f"PDEs, of {len(PDES)}"]
    yield (
        "## GEP: what each part of the search earns\n\n"
        f"Exact results from clean data, with one seed and `method.generations={GENERATIONS}`, a "
        "quarter of the default. The Feynman formulas are every other one of the odd-numbered "
        "ones that have a sum or function of several variables inside a term. The others are "
        "every other one of the formulas used in tuning. A difference of one is within chance.\n\n"
    ) + table(["Without", *headings, "CPU time"], rows)


def _is_nested(formula: Formula) -> bool:
    terms = formula.expression.expand(deep=False).as_ordered_terms()
    factors = [factor for term in terms for factor in term.as_ordered_factors()]
    return any(len(factor.free_symbols) > 1 for factor in factors)

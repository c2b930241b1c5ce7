"""Discovery on the suite of simulated systems: clean, in other units, and noisy."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.grids import Tally, attempt
from benchmarks.markdown import percent, table
from benchmarks.systems import SYSTEMS
from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import Variables
from eqdiscover.data.observations import Grid
from eqdiscover.problems.base import Case, Truth

SEEDS = range(100, 105)
NOISE = 0.1


def sections() -> Iterator[str]:
    rng, rows, totals = np.random.default_rng(0), [], []
    for label, held_out in (("Used in tuning", False), ("Held out", True)):
        clean, rescaled, noisy = [], [], []
        for system in (system for system in SYSTEMS if system.held_out == held_out):
            case = system.load()
            clean.append(attempt(case))
            rescaled.append(attempt(in_other_units(case, rng)))
            noisy += [attempt(case, NOISE, seed) for seed in SEEDS]
            name = system.name.replace("_", " ") + (" (held out)" if held_out else "")
            rows.append([name, system.family, *Tally.of(noisy[-len(SEEDS) :]).cells()[:4]])
        for data, results in (
            ("clean", clean),
            ("clean, rescaled", rescaled),
            ("10% noise", noisy),
        ):
            tally = Tally.of(results)
            totals.append([label, data, *tally.cells(), percent(max(tally.errors))])
    yield (
        f"## Simulated systems\n\n{len(SYSTEMS)} systems with defaults, half of them set aside "
        "before any tuning. Rescaling multiplies each field and axis by its own factor between "
        f"1e-6 and 1e6. Noisy runs take {len(SEEDS)} seeds. One held-out system, the flame "
        "front, has since shaped the row weights; without that, 3 of its 5 runs were exact. "
        "The ODEs of both halves have shaped the rules for hints and rivals.\n\n"
        + table(("Half", "Data", *Tally.HEADINGS, "Largest error"), totals)
    )
    yield "Each system at 10% noise.\n\n" + table(("System", "Family", *Tally.HEADINGS[:4]), rows)


def in_other_units(case: Case, rng: np.random.Generator) -> Case:
    assert case.truth
    (grid,), variables = case.observations.runs, case.observations.variables
    factors = {name: 10 ** rng.uniform(-6, 6) for name in (*variables.axes, *variables.fields)}
    coordinates, fields = (
        {name: factors[name] * values for name, values in arrays.items()}
        for arrays in (grid.coordinates, grid.fields)
    )
    equations = tuple(_rescaled(equation, variables, factors) for equation in case.truth.equations)
    return Case(replace(case.observations, runs=(Grid(coordinates, fields),)), Truth(equations))


def _rescaled(equation: Equation, variables: Variables, factors: dict[str, float]) -> Equation:
    """Every term of the suite is a monomial, so its factor is its value at its symbols' factors."""
    of_axes = np.array([factors[axis] for axis in variables.axes])
    of_symbols = {
        name: factors[field] / np.prod(of_axes**orders)
        for name, (field, orders) in variables.derivatives([equation.lhs, *equation.terms]).items()
    }
    left = evaluate(equation.lhs, of_symbols)
    scaled = (float(c * left / evaluate(t, of_symbols)) for t, c in equation.by_term().items())
    return replace(equation, coefficients=tuple(scaled))

"""Discovery through the flaws of real instruments, and on data that holds no law."""

import time
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sympy.core.function import AppliedUndef

from benchmarks.flaws import FLAWS, HELD_OUT, TUNING, WHITE, Ode, Pde, flaws_of, measured
from benchmarks.markdown import percent, table
from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import Variables
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.pipeline import Settings, run
from eqdiscover.result import VERDICTS, Result, Verdict
from eqdiscover.scoring import score

SEED = 100
LEVELS = 0.02, 0.05
TOLERANCE = 0.05
HEADINGS = (
    "Right",
    "Of those, `supported`",
    "`approximate`",
    "Within 2 `std`",
    "`supported`, wrong terms",
    "`approximate`, wrong leading term",
)


@dataclass(frozen=True)
class Outcome:
    """`deviations` are the coefficients' errors in units of their `std`, if the terms are exact."""

    system: str
    flaw: str
    verdict: Verdict
    exact: bool
    right: bool
    leading: bool
    deviations: list[float]


def sections() -> Iterator[str]:
    start, systems = time.process_time(), TUNING | HELD_OUT
    outcomes = [_attempt(name, s, flaw) for name, s in systems.items() for flaw in flaws_of(s)]
    groups = {flaw: [o for o in outcomes if o.flaw == flaw] for flaw in [*FLAWS, "process noise"]}
    groups["**PDEs**"] = [o for o in outcomes if isinstance(systems[o.system], Pde)]
    groups["**ODEs**"] = [o for o in outcomes if isinstance(systems[o.system], Ode)]
    groups["**Held-out systems**"] = [o for o in outcomes if o.system in HELD_OUT]
    groups["**All**"] = outcomes
    misses = ", ".join(f"{o.system} with {o.flaw} (`{o.verdict}`)" for o in outcomes if not o.right)
    yield (
        "## Flawed instruments\n\n"
        f"Ten PDEs and four ODEs from SciPy or exact solutions, with defaults. Each has each flaw "
        f"once, at a random {LEVELS[0]:.0%} to {LEVELS[1]:.0%} of its spread, beside white noise "
        f"of {WHITE:.0%}. Gains and flickering gains are that share of the value, clipping cuts "
        "off that share of the readings, and the blur is 0.6 to 1.5 cells wide. An ODE has one "
        "sensor for each state, whose offset or gain is only a change of variable, so it is not "
        f"given those. Right means exactly the true terms, all within {TOLERANCE:.0%}. "
        f"The held-out records were fixed before the error model was written: "
        f"{', '.join(HELD_OUT)}. Other records of some of these equations served in its tuning. "
        "Allen-Cahn with blur has since shaped a rule for varying coefficients.\n\n"
        + table(("Flaw", *HEADINGS), ([name, *_cells(group)] for name, group in groups.items()))
        + f"\n\nNot right: {misses or 'none'}."
    )
    rows = []
    for kind in ("white noise", "correlated noise", "shuffled in time"):
        verdicts = [_run(_lawless(name, s, kind)).verdict for name, s in HELD_OUT.items()]
        rows.append([kind, *map(verdicts.count, VERDICTS)])
    yield (
        "Data with no law, on the held-out systems' grids.\n\n"
        + table(("Data", *(f"`{verdict}`" for verdict in VERDICTS)), rows)
        + f"\n\nThis part took {time.process_time() - start:.0f} s of CPU time."
    )


def _generator(*names: str) -> np.random.Generator:
    return np.random.default_rng([SEED, zlib.crc32("".join(names).encode())])


def _run(grid: Grid) -> Result:
    return run(Observations((grid,)), Settings())


def _attempt(name: str, system: Pde | Ode, flaw: str) -> Outcome:
    rng = _generator(name, flaw)
    result = _run(measured(system, flaw, rng.uniform(*LEVELS), rng))
    scored = score(result.equations, system.truth)
    pairs = list(zip(result.equations, system.truth.equations, strict=True))
    deviations = [
        abs(value - true.by_term()[term]) / std
        for found, true in pairs * scored.terms_match
        for term, value, std in zip(found.terms, found.coefficients, found.stds, strict=False)
    ]
    leading = all(_leads(found, true, system.grid) for found, true in pairs)
    right = scored.terms_match and scored.max_relative_error < TOLERANCE
    return Outcome(name, flaw, result.verdict, scored.terms_match, right, leading, deviations)


def _leads(found: Equation, true: Equation, clean: Grid) -> bool:
    """Whether the found term that is largest on the clean data is a true one.

    An equation with a lag or a fitted function counts as wrong.
    """
    if found.lhs != true.lhs or not found.terms or found.rhs.has(AppliedUndef):
        return False
    axes = list(clean.coordinates.values())
    values = dict(zip(clean.coordinates, np.ix_(*axes), strict=True))
    variables = Variables(tuple(clean.fields), tuple(clean.coordinates))
    for name, (field, orders) in variables.derivatives(found.terms).items():
        values[name] = clean.fields[field]
        for axis in np.repeat(range(len(axes)), orders):
            values[name] = np.gradient(values[name], axes[axis], axis=axis, edge_order=2)
    sizes = {t: np.mean((c * evaluate(t, values)) ** 2) for t, c in found.by_term().items()}
    return max(sizes, key=sizes.__getitem__) in true.terms


def _lawless(name: str, system: Pde | Ode, kind: str) -> Grid:
    rng, clean = _generator(name, kind), system.grid
    order, fields = rng.permutation(clean.shape[0]), {}
    for field, u in clean.fields.items():
        fields[field] = FLAWS[kind](u, 1.0, rng) - u if kind in FLAWS else u[order]
    return Grid(clean.coordinates, fields)


def _cells(outcomes: Sequence[Outcome]) -> list[object]:
    right = [outcome.verdict for outcome in outcomes if outcome.right]
    deviations = np.array([value for outcome in outcomes for value in outcome.deviations])
    return [
        f"{len(right)} of {len(outcomes)}",
        right.count("supported"),
        right.count("approximate"),
        percent(np.mean(deviations <= 2)) if len(deviations) else "",
        sum(o.verdict == "supported" and not o.exact for o in outcomes),
        sum(o.verdict == "approximate" and not o.leading for o in outcomes),
    ]

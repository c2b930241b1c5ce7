"""The public grids of Rudy et al. (2017), ways to spoil them, and the tally of many runs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.markdown import percent
from eqdiscover.algebra.equation import Equation
from eqdiscover.arrays import Array
from eqdiscover.pipeline import Settings, run
from eqdiscover.problems.base import Case, Truth
from eqdiscover.problems.file import File
from eqdiscover.result import Result
from eqdiscover.scoring import score

FOLDER = Path(__file__).parents[2] / "shared" / "data" / "grids"
FILES = {
    "Burgers": ("burgers.mat", "u_t = -u*u_x + 0.1*u_xx"),
    "KdV": ("kdv.mat", "u_t = -6*u*u_x - u_xxx"),
    "Kuramoto-Sivashinsky": ("kuramoto_sivishinky.mat", "u_t = -u*u_x - u_xx - u_xxxx"),
}
SCHRODINGER = (
    "nls.mat",
    "ur_t = -0.5*ui_xx - ui*ur**2 - ui**3",
    "ui_t = 0.5*ur_xx + ur**3 + ur*ui**2",
)

Spoiler = Callable[[Array, np.random.Generator], Array]


def public(file: str, *equations: str) -> Case:
    case = File(path=str(FOLDER / file)).load()
    return replace(case, truth=Truth(tuple(map(Equation.from_text, equations))))


def public_grids() -> dict[str, Case]:
    return {name: public(*entry) for name, entry in FILES.items()}


def correlated(smooth: Callable[[Array], Array]) -> Spoiler:
    def spoil(u: Array, rng: np.random.Generator) -> Array:
        noise = smooth(rng.standard_normal(u.shape))
        return u + 0.2 * u.std() * noise / noise.std()

    return spoil


def outliers(u: Array, rng: np.random.Generator) -> Array:
    return u + u.std() * rng.normal(0, np.where(rng.random(u.shape) < 0.01, 10, 0.05))


def gaps(u: Array, rng: np.random.Generator) -> Array:
    u = np.where(rng.random(u.shape) < 0.05, np.nan, u + rng.normal(0, 0.1 * u.std(), u.shape))
    u[:, u.shape[1] // 2] = u[30:60, 40:70] = np.nan
    return u


SPOILERS: dict[str, Spoiler] = {
    "20%, averaged over two cells": correlated(lambda n: ndimage.uniform_filter(n, 2, mode="wrap")),
    "20%, blurred by a Gaussian of two cells": correlated(
        lambda n: ndimage.gaussian_filter(n, 2, mode="wrap")
    ),
    "10% of each value": lambda u, rng: u * rng.normal(1, 0.1, u.shape),
    "5%, and 1% outliers of ten deviations": outliers,
    "10%, with 5% missing, a dead sensor and a hole": gaps,
}


def spoiled(case: Case, spoil: Spoiler, seed: int) -> Case:
    rng, (grid,) = np.random.default_rng(seed), case.observations.runs
    grid = replace(grid, fields={name: spoil(u, rng) for name, u in grid.fields.items()})
    return replace(case, observations=replace(case.observations, runs=(grid,)))


def attempt(case: Case, noise: float = 0.0, seed: int = 0) -> Result:
    """A run with defaults, less the simulation, scored afterwards."""
    result = run(case.observations, Settings(noise=noise, seed=seed, simulate=False))
    return replace(result, truth=score(result.equations, case.truth) if case.truth else None)


@dataclass(frozen=True)
class Tally:
    """What a set of scored runs came to. `deviations` are errors in units of their `std`."""

    runs: int
    exact: int
    supported: int
    confidently_wrong: int
    errors: list[float]
    deviations: list[float]

    HEADINGS = (
        "Exact terms",
        "Of those, `supported`",
        "`supported` and wrong",
        "Median worst error",
        "Within 2 `std`",
    )

    @classmethod
    def of(cls, results: Iterable[Result]) -> "Tally":
        scored = [(result, result.truth) for result in results if result.truth]
        right = [(result, truth) for result, truth in scored if truth.terms_match]
        deviations = [
            abs(value - true.by_term()[term]) / std
            for result, truth in right
            for found, true in zip(result.equations, truth.equations, strict=True)
            for term, value, std in zip(found.terms, found.coefficients, found.stds, strict=True)
        ]
        supported = sum(result.verdict == "supported" for result, _ in right)
        wrong = sum(result.verdict == "supported" for result, _ in scored) - supported
        errors = [truth.max_relative_error for _, truth in scored]
        return cls(len(scored), len(right), supported, wrong, errors, deviations)

    def cells(self) -> list[object]:
        covered = percent(np.mean(np.array(self.deviations) <= 2)) if self.deviations else ""
        error = percent(np.median(self.errors))
        return [
            f"{self.exact} of {self.runs}",
            self.supported,
            self.confidently_wrong,
            error,
            covered,
        ]

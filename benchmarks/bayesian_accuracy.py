"""The Bayesian network with BLR, on the authors' readings and on fresh layouts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import yaml

from benchmarks.markdown import table
from eqdiscover.features.neural.builders import BayesianNetwork, PlainNetwork
from eqdiscover.methods.blr import Blr
from eqdiscover.model.library import LibraryOptions
from eqdiscover.papers.sensors import SYSTEMS, Sensors
from eqdiscover.pipeline import Settings, solve
from eqdiscover.result import Result

ROOT = Path(__file__).parents[1]
READINGS = ROOT.parent / "shared" / "data" / "sensors"
NOISES = (0.0, 0.01, 0.05)
AUTHORS = (0.232, 0.067, 0.629, 0.0033, 0.021, 0.323, 0.195, 0.201, 0.219)

FILES = [
    Sensors(
        system=system, sensor_noise=noise, path=str(READINGS / f"{system}_noise{noise:.2f}.csv")
    )
    for system in SYSTEMS
    for noise in NOISES
]
FRESH = [
    Sensors(system=system, sensor_noise=noise, seed=seed)
    for system in SYSTEMS
    for noise, seed in zip(NOISES, (3, 1, 2), strict=True)
]


def sections() -> Iterator[str]:
    groups = {"fresh layouts": FRESH}
    if READINGS.exists():
        groups = {"authors' readings": FILES} | groups
        yield _beside_the_authors()
    yield _verdicts(groups)


def _beside_the_authors() -> str:
    builders = {
        "BNN": BayesianNetwork(),
        "BNN, σ fixed at 0.1": BayesianNetwork(noise_std=0.1),
        "DNN": PlainNetwork(),
    }
    columns = [[solve(p, _preset(p, builder))[1] for p in FILES] for builder in builders.values()]
    rows = []
    for problem, authors, *results in zip(FILES, AUTHORS, *columns, strict=True):
        errors = [f"{r.truth.l2_error:.2g}{'' if r.truth.terms_match else ' †'}" for r in results]
        fit = next(detail for detail in results[0].details if detail.kind == "network").sampling
        sampler = [f"{fit.acceptance:.0%}", fit.divergences, f"{fit.r_hat:.2f}"]
        label = f"{problem.system}, {problem.sensor_noise:g}"
        rows.append([label, authors, *errors, *sampler, f"{fit.effective_size:.0f}"])
    errors = np.array([AUTHORS, *([r.truth.l2_error for r in column] for column in columns)])
    totals = {"geometric mean": np.exp(np.log(errors).mean(1)), "median": np.median(errors, axis=1)}
    rows += [
        [name, *(f"**{v:.3g}**" for v in values), *[""] * 4] for name, values in totals.items()
    ]
    return (
        "## Bayesian network: the authors' readings\n\n"
        "The ℓ2 error of the coefficients with `experiment=bonneville2021`, which does not refine. "
        "The authors' figures are recomputed from their stored derivatives. † marks wrong terms in "
        "our runs. The last four columns describe the BNN's sampler: R-hat and the effective "
        "sample size are medians over the predicted field. The network's size and priors were "
        "chosen on these files.\n\n"
    ) + table(
        ["File, noise", "Authors", *builders, "Acceptance", "Divergences", "R-hat", "ESS"], rows
    )


def _verdicts(groups: dict[str, list[Sensors]]) -> str:
    network = BayesianNetwork()
    ways = {
        "`method=bnn_blr`": lambda _: Settings(features=network, method=Blr()),
        "with `refine=false`": lambda _: Settings(features=network, method=Blr(), refine=False),
        "the preset": lambda problem: _preset(problem, network),
    }
    rows = [
        [way, group, *_tally([solve(problem, settings(problem))[1] for problem in problems])]
        for way, settings in ways.items()
        for group, problems in groups.items()
    ]
    headings = ["Right terms", "Supported", "Supported and wrong", "Within 2 std", "ℓ2 error"]
    return (
        "## Bayesian network: verdicts\n\n"
        "Nine runs a row: three problems at three noise levels, and three fresh layouts of "
        "each. Coverage counts the coefficients of the runs with the right terms, and the "
        "error is the geometric mean over all runs.\n\n"
    ) + table(["Settings", "Data", *headings], rows)


def _tally(results: Sequence[Result]) -> list[object]:
    counts = Counter((r.verdict == "supported", r.truth.terms_match) for r in results)
    covered = [
        abs(value - result.truth.equations[0].by_term()[term]) <= 2 * std
        for result in results
        if result.truth.terms_match
        for found in result.equations
        for term, value, std in zip(found.terms, found.coefficients, found.stds, strict=True)
    ]
    return [
        counts[True, True] + counts[False, True],
        counts[True, True] + counts[True, False],
        counts[True, False],
        f"{sum(covered)} of {len(covered)}",
        f"{np.exp(np.mean(np.log([r.truth.l2_error for r in results]))):.2g}",
    ]


def _preset(problem: Sensors, features: BayesianNetwork | PlainNetwork) -> Settings:
    paper, rule = (
        yaml.safe_load((ROOT / "experiments" / f"{name}.yaml").read_text())
        for name in ("bonneville2021", f"bonneville2021/sensors_{problem.system}_blr")
    )
    library, method = LibraryOptions(**paper["library"]), Blr(**rule["method"])
    return Settings(features=features, method=method, library=library, refine=paper["refine"])

"""Closures found by LES, on flows, times, Reynolds numbers and grids that their fit never saw."""

import contextlib
import io
import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from benchmarks.markdown import table
from eqdiscover import cli
from eqdiscover.algebra.equation import Equation
from eqdiscover.papers.turbulence import Kraichnan
from eqdiscover.papers.turbulence.les import dynamic_smagorinsky, smagorinsky, spectrum_error
from eqdiscover.papers.turbulence.scores import Ensemble, run_ensemble

PROBLEMS = {"cut_off": "kraichnan_les", "gaussian": "kraichnan_gaussian"}
UNSEEN_SEEDS = (1, 2, 3)
CONDITIONS = {
    "as in training": {},
    "to t = 12": {"duration": 12.0, "snapshots": 3},
    # The smallest eddies shrink as the square root of the Reynolds number.
    "Re = 8000, DNS on 768²": {"reynolds": 8000.0, "size": 768},
    "LES on 96²": {"coarse": 96},
}


def discover(problem: str) -> tuple[dict, float]:
    """The command's result, and its CPU seconds."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        start = time.process_time()
        cli.main([f"problem={problem}", f"hydra.run.dir={folder}"])
        seconds = time.process_time() - start
        return json.loads((Path(folder) / "result.json").read_bytes()), seconds


def compare(problem: Kraichnan, closure: Equation, c_s: float) -> list[str]:
    flows, scheme = [replace(problem, seed=s).filtered() for s in UNSEEN_SEEDS], problem.scheme
    ours, tuned, dynamic = (
        run_ensemble(each, scheme, flows, problem.duration)
        for each in (closure.rhs, smagorinsky(c_s), dynamic_smagorinsky(scheme))
    )
    floor = Ensemble(tuple(spectrum_error(a[-1], b[-1]) for a, b in combinations(flows, 2)))
    ratio = f"{ours.mean / tuned.mean:.2f}" if ours.mean and tuned.mean else ""
    stable = f"{sum(error is not None for error in ours.errors)} of {len(flows)}"
    return [stable, str(ours), str(tuned), ratio, str(dynamic), str(floor)]


def sections() -> Iterator[str]:
    for seed in (0, *UNSEEN_SEEDS):  # so that the timed runs find each DNS in the cache
        Kraichnan(seed=seed).filtered()
    found, rows = [], []
    for name, problem in PROBLEMS.items():
        result, seconds = discover(problem)
        closure = Equation.from_text(f"subgrid = {result['equations'][0]['rhs']}")
        c_s = result["details"]["les"]["unseen_smagorinsky"]["c_s"]
        equation = f"`{closure.rhs_text(3)}`"
        found.append([f"`{problem}`", equation, result["verdict"], f"{c_s:.3f}", f"{seconds:.0f}"])
        for condition, keys in CONDITIONS.items():
            rows.append([name, condition, *compare(Kraichnan(filter=name, **keys), closure, c_s)])
    headings = ["Closure", "Tuned Smagorinsky", "Ratio", "Dynamic Smagorinsky", "Floor"]
    yield "\n\n".join(
        [
            "## Turbulence closures",
            "Each closure is found with the defaults, from one flow at Re = 4000 on 64² and 80², "
            "up to t = 4. The time is the command's, with its tests on unseen flows and the DNS "
            "cached.",
            table(["Problem", "Closure", "Verdict", "Tuned c_s", "CPU seconds"], found),
            "The figures below are spectrum errors at the last time: the root mean square over "
            "shells of the logarithm of the ratio of energies, as a mean over three other flows. "
            "Neither the closure nor c_s is refitted. The floor is the mean error between pairs of "
            "the three filtered DNS runs. The fit's second grid, 80², was added after the cut-off "
            "closure from 64² alone had lost to Smagorinsky's on these flows at 96², with 0.60.",
            table(["Filter", "Unseen flows", "Stable", *headings], rows),
        ]
    )

"""Every method and feature builder, through the command and the API, at two sizes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import eqdiscover
from benchmarks.markdown import table

# The networks get short, fixed schedules: their cost per step is what grows with the data.
SHORT_CHAINS = {"chains": 2, "descent_steps": 200, "warmup": 10, "draws": 10, "kept": 5}
HEADINGS = ["Data", "Method", "Features", "Command, s", "10x", "API, s", "10x", "Peak, MB", "10x"]
CASES = [
    ("clean grid", "stridge", {"name": "finite_difference"}),
    ("clean grid", "stridge", {"name": "spectral"}),
    ("noisy grid", "stridge", {"name": "weak"}),
    ("noisy grid", "lasso", {"name": "auto"}),
    ("noisy grid", "ols", {"name": "auto"}),
    ("noisy grid", "blr", {"name": "auto"}),
    ("clean grid", "gep", {"name": "auto"}),
    ("sensors", "stridge", {"name": "spline"}),
    ("sensors", "blr", {"name": "bnn", "cache": False, "leapfrog": 10, **SHORT_CHAINS}),
    ("sensors", "stridge", {"name": "dnn", "cache": False, "steps": 200}),
]


def burgers(t: np.ndarray, x: np.ndarray) -> np.ndarray:
    """A periodic solution of u_t = -u*u_x + 0.1*u_xx, by the Cole-Hopf transformation."""
    modes = [
        (a * np.exp(-0.1 * k**2 * t), k, k * x + k) for k, a in ((1, 0.5), (2, 0.3), (3, 0.15))
    ]
    potential = 1 + sum(size * np.cos(phase) for size, _, phase in modes)
    return 0.2 * sum(size * k * np.sin(phase) for size, k, phase in modes) / potential


def save(kind: str, scale: int, folder: Path) -> Path:
    rng = np.random.default_rng(0)
    if kind == "sensors":
        t, x = np.linspace(0, 5, 40 * scale), np.sort(rng.uniform(0, 2 * np.pi, 20))
    else:
        t = np.linspace(0, 5, round(100 * scale**0.5))
        x = np.linspace(0, 2 * np.pi, round(256 * scale**0.5), endpoint=False)
    u = burgers(t[:, None], x)
    u += (kind != "clean grid") * 0.02 * u.std() * rng.standard_normal(u.shape)
    np.savez(folder / "data.npz", t=t, x=x, u=u)
    return folder / "data.npz"


def time_command(*arguments: str, folder: Path) -> tuple[float, float]:
    """Wall seconds and peak megabytes of the command, in a process of its own."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "eqdiscover", *arguments]
    child = subprocess.Popen(line, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, line)
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def command_rows(folder: Path) -> Iterator[list[tuple[float, float]]]:
    for kind, method, features in CASES:
        keys = [f"features.{key}={value}" for key, value in features.items() if key != "name"]
        keys += [f"method={method}", f"features={features['name']}", f"refine={refines(features)}"]
        yield [time_command(str(save(kind, s, folder)), *keys, folder=folder) for s in (1, 10)]


def time_api(path: Path, method: str, features: dict) -> float:
    start = time.perf_counter()
    eqdiscover.discover(path, method=method, features=features, refine=refines(features))
    return time.perf_counter() - start


def refines(features: dict) -> bool:
    """The refinement is timed once, with the features that use it by default."""
    return features["name"] == "spline"


def sections() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        whole = sorted(time_command("problem=kdv", folder=folder)[0] for _ in range(3))[1]
        # The commands go first: a child's peak memory is never less than its parent's.
        commands = list(command_rows(folder))
        rows = []
        for (kind, method, features), command in zip(CASES, commands, strict=True):
            api = [time_api(save(kind, scale, folder), method, features) for scale in (1, 10)]
            (small, small_peak), (large, large_peak) = command
            names = [kind, f"`{method}`", f"`{features['name']}`"]
            times = [f"{seconds:.2f}" for seconds in (small, large, *api)]
            rows.append([*names, *times, f"{small_peak:.0f}", f"{large_peak:.0f}"])
    yield f"""\
## The command and the API, at two sizes

The whole of `discover problem=kdv`, with its simulation and plots, takes {whole:.1f} s
(median of 3).

Below is one run each on Burgers' equation: a grid of 100 x 256 or 20 sensors read 40 times, and
then ten times as many values. Noisy data has 2% noise. The command's time includes starting Python,
imports, plots and the report. The API writes nothing, and pays for a library's import at its first
use. The two networks run a short, fixed number of steps without refinement, so their rows show
growth and not the time of a full run."""
    yield table(HEADINGS, rows)

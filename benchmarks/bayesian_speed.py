"""The Bayesian network's two inner loops beside autograd, and one whole case."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from eqdiscover.features.neural.builders import BayesianNetwork
from eqdiscover.features.neural.hmc import Sampler, leapfrog
from eqdiscover.features.neural.network import Architecture
from eqdiscover.features.neural.posterior import Posterior
from eqdiscover.features.neural.taylor import derivatives
from eqdiscover.features.neural.training import one_thread

DEFAULTS = BayesianNetwork()
NETWORKS = {
    "default": Architecture(2, DEFAULTS.width, DEFAULTS.depth),
    "the paper's": Architecture(2, 50, 4),
}
READINGS, POINTS, STEPS = 816, 10_000, 50
ORDERS = [(0, 0), (1, 0), (0, 1), (0, 2), (0, 3), (0, 4)]


def sections() -> Iterator[str]:
    yield _whole_case()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    rows = [
        f"| {name}, {shape.depth} × {shape.width} | {label} | {1e3 * theirs:.3g} "
        f"| {1e3 * ours:.3g} | {theirs / ours:.1f} |"
        for label, timing in (("leapfrog step", _leapfrog), ("derivatives", _derivatives))
        for name, shape in NETWORKS.items()
        for theirs, ours in [timing(shape)]
    ]
    yield "\n".join(
        [
            "## Bayesian network: inner loops\n",
            f"A leapfrog step is timed per chain on {READINGS} readings, with {DEFAULTS.chains} "
            "chains in the batch and the mass matrix included. The derivatives are u, u_t and u_x "
            f"to u_xxxx at {POINTS} points, per draw. Autograd differentiates a `torch.nn` network "
            "of the same shape. Both use one thread and single precision; best of five.\n",
            "| Network | Job | Autograd, ms | eqdiscover, ms | Speed-up |",
            "|---|---|---|---|---|",
            *rows,
        ]
    )


def _whole_case() -> str:
    keys = [
        "experiment=bonneville2021",
        "problem=sensors_kdv",
        "features.cache=false",
        "device=cpu",
    ]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "eqdiscover", *keys, f"hydra.run.dir={folder}"]
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        wall = time.perf_counter() - start
        seconds = json.loads((Path(folder) / "result.json").read_text())["seconds"]
    return (
        "## Bayesian network: one case\n\n"
        f"`discover {' '.join(keys)}`, from start to exit. It includes the plain network that "
        "the preset draws beside the Bayesian one. No GPU has been measured.\n\n"
        "| Wall, s | CPU, s | Features, s | Peak memory, MB |\n|---|---|---|---|\n"
        f"| {wall:.1f} | {usage.ru_utime + usage.ru_stime:.1f} | {seconds['features']:.1f} "
        f"| {usage.ru_maxrss / 1024:.0f} |"
    )


def _leapfrog(architecture: Architecture) -> tuple[float, float]:
    points, values = torch.randn(2, READINGS), torch.randn(READINGS)
    module, inputs = _module(architecture), points.T.contiguous()
    weights = list(module.parameters())
    momenta = [torch.randn_like(weight) for weight in weights]

    def by_autograd() -> None:
        for _ in range(STEPS):
            energy = (module(inputs)[:, 0] - values).square().sum() / 2
            gradients = torch.autograd.grad(energy, weights)
            with torch.no_grad():
                for weight, momentum, gradient in zip(weights, momenta, gradients, strict=True):
                    momentum.sub_(gradient + weight, alpha=1e-4)
                    weight.add_(momentum, alpha=1e-4)

    theirs = _best(by_autograd) / STEPS
    with one_thread():
        target = Posterior(architecture, points, values, DEFAULTS.chains)
        position, momentum = torch.randn(2, DEFAULTS.chains, architecture.size)
        sampler = Sampler(warmup=1, draws=1, leapfrog=STEPS)
        metric = sampler.fit_metric(target, position, np.random.default_rng(0))
        step = torch.full((DEFAULTS.chains, 1), 1e-4)
        ours = _best(lambda: leapfrog(target, metric, position, momentum, step, STEPS))
    return theirs, ours / STEPS / DEFAULTS.chains


def _derivatives(architecture: Architecture) -> tuple[float, float]:
    module, points = _module(architecture), torch.randn(2, POINTS)
    weights = torch.nn.utils.parameters_to_vector(module.parameters()).detach()[None]
    module.requires_grad_(False)

    def by_autograd() -> torch.Tensor:
        inputs = points.T.contiguous().requires_grad_()
        found = [module(inputs)[:, 0]]
        found += torch.autograd.grad(found[0].sum(), inputs, create_graph=True)[0].unbind(1)
        for more in (True, True, False):
            found.append(torch.autograd.grad(found[-1].sum(), inputs, create_graph=more)[0][:, 1])
        return torch.stack(found).detach()

    def by_taylor() -> np.ndarray:
        return derivatives(architecture.units, weights.numpy(), points.numpy(), ORDERS)[:, 0]

    np.testing.assert_allclose(by_taylor(), by_autograd(), rtol=1e-3, atol=1e-5)
    return _best(by_autograd), _best(by_taylor)


def _module(architecture: Architecture) -> torch.nn.Module:
    pairs = [(torch.nn.Linear(*shape), torch.nn.Tanh()) for shape in architecture.shapes]
    return torch.nn.Sequential(*[layer for pair in pairs for layer in pair][:-1])


def _best(job: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)

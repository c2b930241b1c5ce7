"""Weights for standardised readings: posterior draws by HMC, or one plain least-squares fit.

Both are pure functions of their arguments that return plain arrays, so they can be cached.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from eqdiscover.arrays import Array
from eqdiscover.errors import UserError
from eqdiscover.features.neural.hmc import Sampler
from eqdiscover.features.neural.network import Architecture, Passes
from eqdiscover.features.neural.posterior import Posterior, descend
from eqdiscover.progress import track

START_SPREAD = 0.8  # of the prior's


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("device is cuda, and torch finds no GPU. Use device=cpu or device=auto.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """The products are too small to share out, and a chain's path would depend on the threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_num_threads(threads)


def sample_posterior(
    points: Array,
    values: Array,
    *,
    architecture: Architecture,
    sampler: Sampler,
    chains: int,
    descent_steps: int,
    noise: float | None,
    seed: int,
    device: torch.device,
) -> dict[str, Array]:
    """Each chain's `weights`, `noise`, `acceptance` and `diverged`, with chains and draws first."""
    rng = np.random.default_rng(seed)
    inputs, outputs = (torch.as_tensor(array, device=device) for array in (points, values))
    posterior = Posterior(architecture, inputs, outputs, chains, noise)
    start = torch.as_tensor(rng.normal(0, START_SPREAD, (chains, architecture.size))).to(outputs)
    with one_thread():
        with track("Fitting the networks", descent_steps) as advance:
            start = descend(posterior, start, descent_steps, advance)
        with track("Sampling the posterior", sampler.warmup + sampler.draws) as advance:
            draws = [
                (position * posterior.scales, posterior.precision[:, 0].rsqrt(), *outcome)
                for position, *outcome in sampler.run(posterior, start, rng, advance)
            ]
    columns = (torch.stack(column, dim=1).cpu().numpy() for column in zip(*draws, strict=True))
    return dict(zip(("weights", "noise", "acceptance", "diverged"), columns, strict=True))


def fit_plain(
    points: Array,
    values: Array,
    *,
    architecture: Architecture,
    learning_rate: float,
    steps: int,
    seed: int,
    device: torch.device,
) -> dict[str, Array]:
    """The `weights` after Adam on the mean squared error, from torch's usual uniform start."""
    inputs, outputs = (torch.as_tensor(array, device=device) for array in (points, values))
    bounds = [1 / math.sqrt(count) for count, _ in architecture.shapes]
    uniform = np.random.default_rng(seed).uniform(-1, 1, architecture.size)
    start = (architecture.by_layer(bounds, bounds) * torch.as_tensor(uniform)).to(outputs)
    with one_thread(), track("Training a plain network", steps) as advance:
        passes = Passes(architecture, start, inputs)
        optimiser = torch.optim.Adam([passes.weights], lr=learning_rate, fused=True)
        for _ in range(steps):
            slopes = passes.forward().sub_(outputs).mul_(2 / len(outputs))
            passes.weights.grad = passes.backward(slopes)
            optimiser.step()
            advance()
    return {"weights": passes.weights[0].cpu().numpy()}

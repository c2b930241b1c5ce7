"""Hamiltonian Monte Carlo with a Metropolis step, for a batch of independent chains.

Positions have the shape (chains, size). Warm-up fits each chain's mass matrix and step size; both
are then frozen, so the kept draws come from a kernel that leaves the target invariant.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

TARGET_ACCEPTANCE = 0.8
DIVERGENCE = 1000.0  # an energy error beyond this means that the integrator blew up
JITTER = 0.3  # varying the step keeps a trajectory from resonating with any one direction
SAFETY = 0.7  # the frozen step allows for the metric going staler after warm-up


class Target(Protocol):
    """A density exp(-energy), for each chain."""

    def energy(self, position: Tensor) -> Tensor:
        """One value per chain, in double precision."""
        ...

    def gradient(self, position: Tensor) -> Tensor: ...

    def curvature(self, position: Tensor, directions: Tensor) -> Tensor:
        """A positive approximation of the Hessian times each of (chains, count, size) rows."""
        ...

    def resample(self, position: Tensor, rng: np.random.Generator) -> None:
        """Update, by a Gibbs step, whatever variables the target holds besides the position."""
        ...


@dataclass(frozen=True)
class Metric:
    """The symmetric square root of an inverse mass matrix: I + basisᵀ·diag(shrink)·basis.

    `basis` has the shape (chains, rank, size), and `shrink` (chains, 1, rank).
    """

    basis: Tensor
    shrink: Tensor

    def __call__(self, vectors: Tensor) -> Tensor:
        rows = vectors.unsqueeze(1)
        along = torch.bmm(rows, self.basis.mT).mul_(self.shrink)
        return torch.baddbmm(rows, along, self.basis).squeeze(1)


class Transition(NamedTuple):
    """Each chain's new position, with the chance that its proposal had, and whether it diverged."""

    position: Tensor
    acceptance: Tensor
    diverged: Tensor


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """`warmup` trajectories are discarded and `draws` kept, each of `leapfrog` steps.

    The mass matrix slows the `rank` stiffest directions down to the curvature `stiffness`. In a
    network they turn as the chain moves, so flattening them any further gains nothing.
    """

    warmup: int
    draws: int
    leapfrog: int
    rank: int = 32
    stiffness: float = 1e5

    def run(
        self, target: Target, start: Tensor, rng: np.random.Generator, advance: Callable[[], None]
    ) -> Iterator[Transition]:
        """Warm up, and then yield the kept transitions."""
        position, metric, step = self._warm_up(target, start, rng, advance)
        for _ in range(self.draws):
            moved = self._transition(target, metric, position, step, rng)
            position = moved.position
            advance()
            yield moved

    def fit_metric(self, target: Target, position: Tensor, rng: np.random.Generator) -> Metric:
        """Find the stiffest directions by a randomised eigendecomposition of the curvature."""
        chains, size = position.shape
        probes = _like(position, rng.standard_normal((chains, min(self.rank, size), size)))
        span = torch.linalg.qr(target.curvature(position, probes).mT.double()).Q.mT
        projected = target.curvature(position, span.to(position.dtype)).double() @ span.mT
        curvatures, rotation = torch.linalg.eigh((projected + projected.mT) / 2)
        shrink = (1 + curvatures.clamp(min=0) / self.stiffness).rsqrt() - 1
        return Metric((rotation.mT @ span).to(position.dtype), shrink[:, None].to(position.dtype))

    def _warm_up(
        self,
        target: Target,
        position: Tensor,
        rng: np.random.Generator,
        advance: Callable[[], None],
    ) -> tuple[Tensor, Metric, Tensor]:
        """The metric is fixed early, so that the step adapts to it once it has gone stale."""
        log_step = torch.full_like(position[:, :1], np.log(0.1 / np.sqrt(self.stiffness)))
        history = []
        for index in range(self.warmup):
            if index in (0, self.warmup // 4):
                metric = self.fit_metric(target, position, rng)
            moved = self._transition(target, metric, position, log_step.exp(), rng)
            position = moved.position
            gain = 1.0 if index < self.warmup // 2 else 0.4
            log_step = log_step + gain * (moved.acceptance[:, None] - TARGET_ACCEPTANCE)
            history.append(log_step)
            advance()
        settled = torch.stack(history[2 * self.warmup // 3 :]).mean(0)
        return position, metric, SAFETY * settled.exp()

    def _transition(
        self, target: Target, metric: Metric, start: Tensor, step: Tensor, rng: np.random.Generator
    ) -> Transition:
        target.resample(start, rng)
        momentum = _like(start, rng.standard_normal(start.shape))
        step = step * _like(start, rng.uniform(1 - JITTER, 1 + JITTER, step.shape))
        before = _hamiltonian(target, start, momentum)
        end, momentum = leapfrog(target, metric, start, momentum, step, self.leapfrog)
        error = (_hamiltonian(target, end, momentum) - before).nan_to_num(nan=torch.inf)
        acceptance = (-error).clamp(max=0).exp().to(start.dtype)
        accepted = _like(start, rng.random(len(start))) < acceptance
        return Transition(
            torch.where(accepted[:, None], end, start), acceptance, error > DIVERGENCE
        )


def leapfrog(
    target: Target, metric: Metric, position: Tensor, momentum: Tensor, step: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    """Integrate in the coordinates that the metric whitens, where the mass is the identity."""
    position = position.clone()
    momentum = torch.addcmul(momentum, metric(target.gradient(position)), step, value=-0.5)
    for remaining in reversed(range(count)):
        position.addcmul_(metric(momentum), step)
        momentum.addcmul_(metric(target.gradient(position)), step, value=-1 if remaining else -0.5)
    return position, momentum


def _hamiltonian(target: Target, position: Tensor, momentum: Tensor) -> Tensor:
    return target.energy(position) + momentum.double().square().sum(1) / 2


def _like(model: Tensor, values: np.ndarray) -> Tensor:
    """Random numbers come from NumPy, so that every device gets the same ones."""
    return torch.as_tensor(values, dtype=model.dtype, device=model.device)

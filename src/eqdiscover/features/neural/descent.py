"""Fast descent to a mode of the posterior, where a chain starts.

This is SOAP (Vyas et al., 2024): Adam in the eigenvectors of each layer's gradient covariances. A
step costs about two of Adam's, and a thousand of them fit what Adam leaves unfitted.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from eqdiscover.features.neural.network import Layer
from eqdiscover.features.neural.posterior import Posterior

LEARNING_RATE = 0.03
MOMENTUM = 0.95
MEMORY = 0.98
REFRESH = 20  # steps between new eigenvectors and noise levels
EARLY_NOISE = 0.1


def descend(posterior: Posterior, start: Tensor, steps: int, advance: Callable[[], None]) -> Tensor:
    """Minimise the energy of every chain, and leave the noise level matched to the fit."""
    position = start.clone()
    layers = [_RotatedAdam(layer) for layer in posterior.architecture.layers(position)]
    for index in range(steps):
        if index % REFRESH == 0:
            # If the first misfit counted as noise, the prior would flatten the network for good.
            posterior.match_noise(position, EARLY_NOISE if index < steps // 3 else math.inf)
        gradient = posterior.gradient(position) * posterior.precision.rsqrt()
        rate = LEARNING_RATE * min(1.0, 1.5 * (1 - index / steps))
        for layer, slopes in zip(layers, posterior.architecture.layers(gradient), strict=True):
            layer.step(torch.cat(slopes, dim=2), index, rate)
        advance()
    posterior.match_noise(position, math.inf)
    return position


class _RotatedAdam:
    """The state of one layer, whose bias is treated as the last column of its matrix."""

    def __init__(self, layer: Layer) -> None:
        self.matrix, self.bias = layer
        self.mean = torch.zeros_like(torch.cat(layer, dim=2))
        self.square = torch.zeros_like(self.mean)
        self.rows = self.mean @ self.mean.mT
        self.columns = self.mean.mT @ self.mean

    def step(self, gradient: Tensor, index: int, rate: float) -> None:
        self.rows.baddbmm_(gradient, gradient.mT, beta=MEMORY)
        self.columns.baddbmm_(gradient.mT, gradient, beta=MEMORY)
        if index % REFRESH == 0:
            self.left, self.right = _eigenvectors(self.rows), _eigenvectors(self.columns)
        self.mean.lerp_(gradient, 1 - MOMENTUM)
        self.square.lerp_(self._rotated(gradient).square_(), 1 - MEMORY)
        size = (self.square / (1 - MEMORY ** (index + 1))).sqrt_().add_(1e-8)
        direction = self._rotated(self.mean).div_(size).clamp_(-1, 1)
        change = self.left.bmm(direction).bmm(self.right.mT)
        self.matrix.sub_(change[:, :, :-1], alpha=rate)
        self.bias.sub_(change[:, :, -1:], alpha=rate)

    def _rotated(self, matrices: Tensor) -> Tensor:
        return self.left.mT.bmm(matrices).bmm(self.right)


def _eigenvectors(matrices: Tensor) -> Tensor:
    # In single precision, LAPACK can fail to converge on the nearly singular ones.
    return torch.linalg.eigh(matrices.double()).eigenvectors.to(matrices.dtype)

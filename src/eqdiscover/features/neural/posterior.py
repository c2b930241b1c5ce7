"""The posterior of a network's weights and of the noise level, and the descent to its mode."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from eqdiscover.features.neural.network import Architecture, Layer, Passes

# Standard deviations of the priors. Those of matrices are over the square root of the width.
FIRST_LAYER = 0.8
HIDDEN_MATRIX = 1.5
LAST_MATRIX = 1.0
BIAS = 0.3

NOISE_FLOOR = 0.005  # of the field's spread: clean data would otherwise shrink the step without end

LEARNING_RATE = 0.03
MOMENTUM = 0.95
MEMORY = 0.98
REFRESH = 20  # steps between new eigenvectors and noise levels
EARLY_NOISE = 0.1


def prior_scales(architecture: Architecture) -> Tensor:
    """Each weight's prior standard deviation, such that a draw is a smooth field of unit size.

    Unit priors on every weight would give fields that are rough between the sensors.
    """
    depth, root = architecture.depth, math.sqrt(architecture.width)
    later = [*[HIDDEN_MATRIX / root] * (depth - 1), LAST_MATRIX / root][:depth]
    return architecture.by_layer([FIRST_LAYER, *later], [FIRST_LAYER, *[BIAS] * depth])


class Posterior:
    """An HMC target. A position holds the weights over their prior scales, so its prior is N(0, I).

    The likelihood is Gaussian. Its `precision`, one per chain, is that of `noise` if this is given.
    Otherwise it is sampled, with a prior uniform in the logarithm of the noise above the floor.
    """

    def __init__(
        self,
        architecture: Architecture,
        points: Tensor,
        values: Tensor,
        chains: int,
        noise: float | None = None,
    ) -> None:
        self.architecture = architecture
        self.scales = prior_scales(architecture).to(values)
        self.precision = values.new_full((chains, 1), (noise or 1.0) ** -2)
        self._values = values
        self._infers_noise = noise is None
        self._passes = Passes(architecture, self.scales.expand(chains, -1), points)

    def energy(self, position: Tensor) -> Tensor:
        misfit = self._residuals(position).double().square().sum(1)
        return (misfit * self.precision[:, 0] + position.double().square().sum(1)) / 2

    def gradient(self, position: Tensor) -> Tensor:
        pull = self._passes.backward(self._residuals(position).mul_(self.precision))
        return torch.addcmul(position, pull, self.scales)

    def curvature(self, position: Tensor, directions: Tensor) -> Tensor:
        """Products with the Gauss-Newton matrix, which is never formed."""
        self._residuals(position)
        products = directions.clone()
        for direction in products.unbind(1):
            response = self._passes.response(direction * self.scales)
            direction.addcmul_(self._passes.backward(response * self.precision), self.scales)
        return products

    def resample(self, position: Tensor, rng: np.random.Generator) -> None:
        """Draw the precision from its conditional. Refusing draws past the floor truncates it."""
        if self._infers_noise:
            draws = torch.as_tensor(rng.chisquare(len(self._values), self.precision.shape))
            drawn = draws.to(position) / self._residuals(position).square().sum(1, keepdim=True)
            self.precision = torch.where(drawn <= NOISE_FLOOR**-2, drawn, self.precision)

    def match_noise(self, position: Tensor, ceiling: float) -> None:
        """Set an inferred noise level to the present misfit, but no higher than `ceiling`."""
        if self._infers_noise:
            variance = self._residuals(position).square().mean(1, keepdim=True)
            self.precision = 1 / variance.clamp(NOISE_FLOOR**2, ceiling**2)

    def _residuals(self, position: Tensor) -> Tensor:
        torch.mul(position, self.scales, out=self._passes.weights)
        return self._passes.forward().sub_(self._values)


def descend(posterior: Posterior, start: Tensor, steps: int, advance: Callable[[], None]) -> Tensor:
    """Minimise the energy of every chain, and leave the noise level matched to the fit.

    This is SOAP (Vyas et al., 2024): Adam in the eigenvectors of each layer's gradient covariances.
    A step costs about two of Adam's, and a thousand of them fit what Adam leaves unfitted.
    """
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

"""A batch of tanh networks with one output, and their explicit forward and backward passes.

A network's weights are one flat row of a (networks, size) tensor. Activations have the shape
(networks, units, points), so the long axis is the contiguous one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

Layer = tuple[Tensor, Tensor]
"""Matrices of shape (networks, outputs, inputs), and biases of shape (networks, outputs, 1)."""


@dataclass(frozen=True)
class Architecture:
    """`depth` hidden layers of `width` units each."""

    inputs: int
    width: int
    depth: int

    @property
    def units(self) -> list[int]:
        """How many units each layer has, from the inputs to the output."""
        return [self.inputs, *[self.width] * self.depth, 1]

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Each layer's numbers of inputs and outputs."""
        return list(pairwise(self.units))

    @property
    def size(self) -> int:
        return sum((inputs + 1) * outputs for inputs, outputs in self.shapes)

    def layers(self, weights: Tensor) -> list[Layer]:
        """Views of the flat weights, layer by layer."""
        sizes = [size for inputs, outputs in self.shapes for size in (inputs * outputs, outputs)]
        parts = weights.split(sizes, dim=1)
        return [
            (matrix.unflatten(1, (outputs, -1)), bias.unsqueeze(2))
            for (_, outputs), matrix, bias in zip(self.shapes, parts[::2], parts[1::2], strict=True)
        ]

    def by_layer(self, matrices: Sequence[float], biases: Sequence[float]) -> Tensor:
        """A flat row of weights that holds one value in each layer's matrix and one in its bias."""
        row = torch.empty(1, self.size)
        for (matrix, bias), first, second in zip(self.layers(row), matrices, biases, strict=True):
            matrix.fill_(first)
            bias.fill_(second)
        return row


class Passes:
    """Forward and backward passes at fixed points, in buffers that are allocated once.

    Write to `weights`, and call `forward`. `backward` and `response` then hold at those weights.
    """

    def __init__(self, architecture: Architecture, weights: Tensor, points: Tensor) -> None:
        count = len(weights)
        self.weights = weights.clone()
        self._gradient = torch.empty_like(weights)
        self._minus_one = weights.new_full((), -1)
        self._architecture = architecture
        self._layers = architecture.layers(self.weights)
        self._values = [points.expand(count, -1, -1)] + [
            weights.new_empty(count, outputs, points.shape[1]) for _, outputs in architecture.shapes
        ]
        self._slopes = [torch.empty_like(values) for values in self._values[1:]]
        self._parts = [
            weights.new_empty(count, outputs, columns)
            for inputs, outputs in architecture.shapes
            for columns in (inputs, 1)
        ]
        self._flat_parts = [part.flatten(1) for part in self._parts]

    def forward(self) -> Tensor:
        """The outputs, of shape (networks, points). The next call overwrites them."""
        values = self._values
        for index, (matrix, bias) in enumerate(self._layers[:-1]):
            # tanh(z) = 2·sigmoid(2z) - 1, and on a CPU the sigmoid is several times faster.
            units = values[index + 1]
            torch.baddbmm(bias, matrix, values[index], beta=2, alpha=2, out=units)
            torch.add(self._minus_one, units.sigmoid_(), alpha=2, out=units)
        matrix, bias = self._layers[-1]
        return torch.baddbmm(bias, matrix, values[-2], out=values[-1])[:, 0]

    def backward(self, output_slopes: Tensor) -> Tensor:
        """The gradient in the weights of the sum over points of `output_slopes` times output."""
        self._propagate(output_slopes)
        for index, slopes in enumerate(self._slopes):
            torch.bmm(slopes, self._values[index].mT, out=self._parts[2 * index])
            torch.sum(slopes, dim=2, keepdim=True, out=self._parts[2 * index + 1])
        return torch.cat(self._flat_parts, dim=1, out=self._gradient)

    def response(self, change: Tensor) -> Tensor:
        """The first-order change of the outputs for a change of the weights."""
        self._propagate(torch.ones_like(self._values[-1][:, 0]))
        total = torch.zeros_like(self._values[-1][:, 0])
        for index, (matrix, bias) in enumerate(self._architecture.layers(change)):
            total += (self._slopes[index] * torch.baddbmm(bias, matrix, self._values[index])).sum(1)
        return total

    def _propagate(self, output_slopes: Tensor) -> None:
        """Fill in the derivative with respect to every unit's input."""
        slopes = self._slopes
        slopes[-1][:, 0] = output_slopes
        for index in range(len(slopes) - 1, 0, -1):
            matrix, below = self._layers[index][0].mT, slopes[index - 1]
            product = torch.mul if index == len(slopes) - 1 else torch.bmm
            product(matrix, slopes[index], out=below)
            torch.ops.aten.tanh_backward.grad_input(below, self._values[index], grad_input=below)

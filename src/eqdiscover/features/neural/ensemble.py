"""Networks fitted to one field, seen in the user's units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from eqdiscover.arrays import Array
from eqdiscover.features.neural.network import Architecture
from eqdiscover.features.neural.readings import Readings
from eqdiscover.features.neural.taylor import Orders, derivatives
from eqdiscover.features.neural.training import one_thread


@dataclass(frozen=True)
class Ensemble:
    """`weights` has the shape (chains, draws, size). Plain networks are chains of one draw."""

    readings: Readings
    architecture: Architecture
    weights: Array
    device: torch.device

    def derivatives(self, places: Mapping[str, Array], wanted: Sequence[Orders]) -> Array:
        """Derivatives of the standardised field, of shape (wanted, chains, draws, points).

        They stay in single precision and in scaled units, which `in_units` undoes for a block.
        """
        weights = torch.as_tensor(self.weights, device=self.device).flatten(0, 1)
        points = torch.as_tensor(self.readings.inputs(places), device=self.device)
        with one_thread():
            values = derivatives(self.architecture, weights, points, wanted)
        return values.cpu().numpy().reshape(len(wanted), *self.weights.shape[:2], -1)

    def in_units(self, scaled: Array, orders: Orders) -> Array:
        readings = self.readings
        values = scaled.astype(float) * (readings.scale / np.prod(readings.spreads**orders))
        return values if any(orders) else values + readings.offset

    def predict(self, places: Mapping[str, Array]) -> Array:
        """The field, of shape (chains, draws, points)."""
        orders = (0,) * self.architecture.inputs
        return self.in_units(self.derivatives(places, [orders])[0], orders)

"""Networks fitted to one field, seen in the user's units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.features.neural.network import Architecture
from eqdiscover.features.neural.readings import TrainingSet
from eqdiscover.features.neural.taylor import Orders, derivatives


@dataclass(frozen=True)
class Ensemble:
    """`weights` has the shape (chains, draws, size). Plain networks are chains of one draw."""

    readings: TrainingSet
    architecture: Architecture
    weights: Array

    def derivatives(self, places: Mapping[str, Array], wanted: Sequence[Orders]) -> Array:
        """Derivatives of the standardised field, of shape (wanted, chains, draws, points).

        They stay in single precision and in scaled units, which `in_units` undoes for a block.
        """
        weights = self.weights.reshape(-1, self.architecture.size)
        values = derivatives(self.architecture.units, weights, self.readings.inputs(places), wanted)
        return values.reshape(len(wanted), *self.weights.shape[:2], -1)

    def in_units(self, scaled: Array, orders: Orders) -> Array:
        readings = self.readings
        values = scaled.astype(float) * (readings.scale / np.prod(readings.spreads**orders))
        return values if any(orders) else values + readings.offset

    def predict(self, places: Mapping[str, Array]) -> Array:
        """The field, of shape (chains, draws, points)."""
        orders = (0,) * self.architecture.inputs
        return self.in_units(self.derivatives(places, [orders])[0], orders)

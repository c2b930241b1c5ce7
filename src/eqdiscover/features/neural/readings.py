"""One field's readings in one run, standardised for a network."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Run
from eqdiscover.errors import UserError
from eqdiscover.features.readings import Readings, standardised

FEWEST_READINGS = 10

# Standardised values are rounded to this grid. Chains amplify any difference, and this way a
# change of units leaves none.
_RESOLUTION = 2.0**-16


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingSet(Readings):
    """Standardised readings of `field`, out of `available` in all."""

    field: str
    available: int

    @property
    def spreads(self) -> Array:
        return np.array([values.std() for values in self.places.values()])

    @property
    def box(self) -> dict[str, tuple[float, float]]:
        return {axis: (float(v.min()), float(v.max())) for axis, v in self.places.items()}

    def inputs(self, places: Mapping[str, Array]) -> Array:
        """Any places as a network's inputs, of shape (axes, points)."""
        centred = [places[axis] - own.mean() for axis, own in self.places.items()]
        return (np.array(centred) / self.spreads[:, None]).astype(np.float32)

    def standardised(self) -> tuple[Array, Array]:
        """The inputs and outputs to train on."""
        return _rounded(self.inputs(self.places)), _rounded(self.values)


def gather(run: Run, field: str, limit: int, rng: np.random.Generator) -> TrainingSet:
    """The field's finite readings, or a random `limit` of them."""
    readings = Readings.of(run, field)
    available = len(readings)
    if available < FEWEST_READINGS:
        raise UserError(
            f"{field} has {available} readings, and a network needs {FEWEST_READINGS}. Give more."
        )
    if available > limit:
        readings = readings.only(np.sort(rng.choice(available, limit, replace=False)))
    for axis, places in readings.places.items():
        if not np.ptp(places):
            raise UserError(
                f"every reading of {field} has the same {axis}, so nothing shows how it varies "
                f"with {axis}. Give readings at several, or leave {axis} out of the data."
            )
    ((scaled,),) = standardised([[readings]])
    return TrainingSet(**vars(scaled), field=field, available=available)


def _rounded(values: Array) -> Array:
    return (np.round(values / _RESOLUTION) * _RESOLUTION + 0.0).astype(np.float32)  # no -0.0

"""One field's readings in one run, standardised for a network."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Run
from eqdiscover.errors import UserError

FEWEST_READINGS = 10

# Standardised values are rounded to this grid. Chains amplify any difference, and this way a
# change of units leaves none.
_RESOLUTION = 2.0**-16


@dataclass(frozen=True)
class Readings:
    """The values of `field` at `places`, in the user's units, out of `available` in all."""

    field: str
    places: Mapping[str, Array]
    values: Array
    available: int

    @property
    def offset(self) -> float:
        return float(self.values.mean())

    @property
    def scale(self) -> float:
        return float(self.values.std()) or 1.0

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
        outputs = (self.values - self.offset) / self.scale
        return _rounded(self.inputs(self.places)), _rounded(outputs)


def gather(run: Run, field: str, limit: int, rng: np.random.Generator) -> Readings:
    """The field's finite readings, or a random `limit` of them."""
    values = run.fields[field]
    chosen = np.flatnonzero(np.isfinite(values))
    available = len(chosen)
    if available < FEWEST_READINGS:
        raise UserError(
            f"{field} has {available} readings, and a network needs {FEWEST_READINGS}. Give more."
        )
    if available > limit:
        chosen = np.sort(rng.choice(chosen, limit, replace=False))
    indices = np.unravel_index(chosen, values.shape)
    places = {}
    for index, (axis, positions) in enumerate(run.coordinates.items()):
        places[axis] = positions[indices[index] if isinstance(run, Grid) else chosen].astype(float)
        if not np.ptp(places[axis]):
            raise UserError(
                f"every reading of {field} has the same {axis}, so nothing shows how it varies "
                f"with {axis}. Give readings at several, or leave {axis} out of the data."
            )
    return Readings(field, places, values[indices].astype(float), available)


def _rounded(values: Array) -> Array:
    return (np.round(values / _RESOLUTION) * _RESOLUTION + 0.0).astype(np.float32)  # no -0.0

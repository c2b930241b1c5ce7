"""From a builder's keys to fitted networks, computed once for the same data and settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.cache import cached
from eqdiscover.errors import UserError
from eqdiscover.features.neural.hmc import Sampler
from eqdiscover.features.neural.network import Architecture
from eqdiscover.features.neural.readings import TrainingSet
from eqdiscover.features.neural.record import Sampling
from eqdiscover.features.neural.taylor import Orders, derivatives
from eqdiscover.features.neural.training import choose_device, fit_plain, sample_posterior

if TYPE_CHECKING:
    from eqdiscover.features.neural.builders import BayesianNetwork, PlainNetwork

TRAINING_MODULES = ("network", "posterior", "hmc", "training")
NOISE_RANGE = (1e-4, 1e2)  # of a field's spread: what single precision can sample
TWIN_HASTE = 6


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


def posterior_draws(
    keys: "BayesianNetwork", readings: TrainingSet, seed: int
) -> tuple[Ensemble, Sampling]:
    """The kept draws, and the diagnostics of all draws."""
    architecture = Architecture(len(readings.places), keys.width, keys.depth)
    device = choose_device(keys.device)
    outcome = _trained(
        sample_posterior,
        readings,
        keys.cache,
        architecture=architecture,
        sampler=Sampler(warmup=keys.warmup, draws=keys.draws, leapfrog=keys.leapfrog),
        chains=keys.chains,
        descent_steps=keys.descent_steps,
        noise=keys.noise_std and _relative_noise(keys.noise_std, readings),
        seed=seed,
        device=device,
    )
    every_draw = Ensemble(readings, architecture, outcome["weights"])
    kept = np.linspace(keys.draws - 1, 0, min(keys.kept, keys.draws)).astype(int)[::-1]
    thinned = replace(every_draw, weights=outcome["weights"][:, kept])
    return thinned, Sampling.of(every_draw, outcome)


def plain_networks(
    keys: "PlainNetwork", readings: TrainingSet, seed: int, *, twin: bool
) -> Ensemble:
    """The network, and if asked a twin from another start, trained in fewer and larger steps."""
    architecture = Architecture(len(readings.places), keys.width, keys.depth)
    outcomes = [
        _trained(
            fit_plain,
            readings,
            keys.cache,
            architecture=architecture,
            learning_rate=keys.learning_rate * haste,
            steps=keys.steps // haste,
            seed=seed + index,
            device=choose_device(keys.device),
        )
        for index, haste in enumerate([1, TWIN_HASTE] if twin else [1])
    ]
    return Ensemble(readings, architecture, np.array([[fit["weights"]] for fit in outcomes]))


def _relative_noise(noise_std: float, readings: TrainingSet) -> float:
    low, high = (bound * readings.scale for bound in NOISE_RANGE)
    if not low <= noise_std <= high:
        raise UserError(
            f"features.noise_std is {noise_std:g}, and {readings.field} has a spread of "
            f"{readings.scale:.3g}. Give a level from {low:.2g} to {high:.2g}, or null to infer it."
        )
    return float(np.float32(noise_std / readings.scale))


def _trained(
    train: Callable[..., dict[str, Array]], readings: TrainingSet, cache: bool, **settings: Any
) -> dict[str, Array]:
    points, values = readings.standardised()
    compute = partial(train, points, values, **settings)
    if not cache:
        return compute()
    # The source is part of the key, so that no version is handed the samples of another.
    sources = [(files(__package__) / f"{name}.py").read_bytes() for name in TRAINING_MODULES]
    return cached(train.__name__, (points.tobytes(), values.tobytes(), settings, sources), compute)

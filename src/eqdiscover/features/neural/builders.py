"""`features=bnn` and `features=dnn`. Torch loads only when one of them is built."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.errors import UserError, require_whole, unknown_name
from eqdiscover.features.base import Features
from eqdiscover.features.neural.diagnostics import widened
from eqdiscover.features.neural.readings import FEWEST_READINGS, TrainingSet, gather
from eqdiscover.features.neural.record import NetworkFit, rms
from eqdiscover.features.neural.terms import BayesianFeatures, PlainFeatures, Summary, Surrogate
from eqdiscover.model.library import Question
from eqdiscover.stopwatch import importing

DEVICES = ("auto", "cpu", "cuda")


@dataclass(frozen=True, kw_only=True)
class _Networks:
    """The keys that both builders have. Each field of each run gets networks of its own."""

    width: int
    depth: int
    points: int = 4000
    readings: int = 3000
    device: str = "auto"
    cache: bool = True

    def __post_init__(self) -> None:
        require_whole("features.width", self.width, 1, 256)
        require_whole("features.depth", self.depth, 1, 12)
        require_whole("features.points", self.points, 100, 100_000)
        require_whole("features.readings", self.readings, FEWEST_READINGS, 100_000)
        if self.device not in DEVICES:
            raise unknown_name("device", str(self.device), DEVICES)

    def _fit_all(
        self,
        observations: Observations,
        fit: Callable[[TrainingSet, int], NetworkFit],
        rng: np.random.Generator,
    ) -> list[list[NetworkFit]]:
        """The fits by run and field."""
        if not find_spec("torch"):
            raise UserError(
                "neural features need torch, which is not installed. Run `make bnn` "
                "(outside a clone: pip install torch 'setuptools<82')."
            )
        gathered = [
            [gather(run, field, self.readings, rng) for field in run.fields]
            for run in observations.runs
        ]
        return [[fit(readings, int(rng.integers(2**32))) for readings in run] for run in gathered]

    def _surrogates(
        self, observations: Observations, fits: Sequence[Sequence[NetworkFit]], summary: Summary
    ) -> list[Surrogate]:
        count = max(self.points // len(fits), 50)
        runs = ({fit.main.readings.field: fit.main for fit in run} for run in fits)
        return [Surrogate(fields, observations.variables, count, summary) for fields in runs]


@dataclass(frozen=True, kw_only=True)
class PlainNetwork(_Networks):
    """The baseline of Bonneville and Earls: one network, trained by Adam on the squared error.

    Its twin, from another start, supplies no values: their difference is the estimate of error.
    """

    width: int = 50
    depth: int = 4
    learning_rate: float = 2e-4
    steps: int = 30_000

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("features.steps", self.steps, 1)
        if not 0 < self.learning_rate <= 1:
            raise UserError(
                f"features.learning_rate is {self.learning_rate}; give a number above 0, up to 1."
            )

    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> Features:
        fits = self._fit_all(observations, self._fit, rng)
        return PlainFeatures(
            self._surrogates(observations, fits, _first_and_difference),
            questions,
            weighted=False,
            noise=_pooled(fits, _misfit),
            notes=_notes(fits),
            records=fits[0],
        )

    def _fit(self, readings: TrainingSet, seed: int) -> NetworkFit:
        with importing():
            from eqdiscover.features.neural.fitting import plain_networks

        return NetworkFit(plain=plain_networks(self, readings, seed, twin=True))


@dataclass(frozen=True, kw_only=True)
class BayesianNetwork(_Networks):
    """A tanh network with Gaussian priors, sampled by Hamiltonian Monte Carlo.

    Each chain descends to a mode of its own, warms up, and runs `draws` trajectories, of which
    `kept` are differentiated. `noise_std` fixes the likelihood, in the fields' units. `baseline`
    also trains the plain network, for the plots.
    """

    width: int = 16
    depth: int = 5
    chains: int = 8
    descent_steps: int = 3000
    warmup: int = 120
    draws: int = 120
    leapfrog: int = 60
    kept: int = 24
    noise_std: float | None = None
    weighted: bool = True
    baseline: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("features.chains", self.chains, 2, 256)
        require_whole("features.descent_steps", self.descent_steps, 0)
        require_whole("features.warmup", self.warmup, 1)
        require_whole("features.draws", self.draws, 4, 10_000)
        require_whole("features.leapfrog", self.leapfrog, 1)
        require_whole("features.kept", self.kept, 1, 1000)
        if self.noise_std is not None and not 0 < self.noise_std < np.inf:
            raise UserError(
                f"features.noise_std is {self.noise_std}; give a positive number, or null."
            )

    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> Features:
        fits = self._fit_all(observations, self._fit, rng)
        return BayesianFeatures(
            self._surrogates(observations, fits, _mean_and_deviations),
            questions,
            weighted=self.weighted,
            noise=_pooled(fits, lambda fit: fit.sampling.noise if fit.sampling else 0.0),
            notes=_notes(fits),
            records=fits[0],
        )

    def _fit(self, readings: TrainingSet, seed: int) -> NetworkFit:
        with importing():
            from eqdiscover.features.neural.fitting import plain_networks, posterior_draws

        posterior, sampling = posterior_draws(self, readings, seed)
        baseline = PlainNetwork(device=self.device, cache=self.cache)
        plain = plain_networks(baseline, readings, seed, twin=False) if self.baseline else None
        return NetworkFit(posterior, sampling, plain)


def _mean_and_deviations(values: Array) -> tuple[Array, Array]:
    return values.mean((0, 1)), widened(values).reshape(-1, values.shape[2])


def _first_and_difference(values: Array) -> tuple[Array, Array]:
    return values[0, 0], values[1:, 0] - values[0]


def _misfit(fit: NetworkFit) -> float:
    readings = fit.main.readings
    return rms(fit.main.predict(readings.places)[0, 0] - readings.original)


def _pooled(
    fits: Sequence[Sequence[NetworkFit]], level: Callable[[NetworkFit], float]
) -> dict[str, float]:
    """Each field's noise level over all runs."""
    return {
        runs[0].main.readings.field: rms(np.array([level(fit) for fit in runs]))
        for runs in zip(*fits, strict=True)
    }


def _notes(fits: Sequence[Sequence[NetworkFit]]) -> list[str]:
    """Readings left out, and the sampler's figures for the runs that have no record."""
    notes = []
    for number, run in enumerate(fits, start=1):
        for fit in run:
            readings = fit.main.readings
            if len(readings.values) < readings.available:
                notes.append(
                    f"The networks were fitted to a random {len(readings.values)} of the "
                    f"{readings.available} readings of {readings.field}; features.readings sets "
                    "the limit."
                )
            if fit.sampling and number > 1:
                notes.append(fit.sampling.message(f"{readings.field} in run {number}"))
    return list(dict.fromkeys(notes))

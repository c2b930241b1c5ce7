"""What a problem supplies: observations for the pipeline, and a truth that only scoring sees."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from eqdiscover.algebra.equation import Equation
from eqdiscover.data.observations import Observations
from eqdiscover.features.base import Features
from eqdiscover.fit.base import Estimator
from eqdiscover.fit.space import Space
from eqdiscover.result import Detail, Result


@dataclass(frozen=True)
class Truth:
    """The true equations.

    A formula has many spellings, so with `ranges` (symbol: low, high) the right-hand side is
    scored by its values over that box, and not term by term.
    """

    equations: tuple[Equation, ...]
    ranges: Mapping[str, tuple[float, float]] | None = None


class Criterion(Protocol):
    """A problem's own measure of an equation, such as the spectra that a closure gives an LES."""

    def features(self, observations: Observations) -> Features:
        """The rows on which a method proposes equations."""
        ...

    def estimator(self, space: Space) -> Estimator | None:
        """What refines the choice among them; None if it cannot answer these questions."""
        ...


@dataclass(frozen=True)
class Case:
    """A loaded problem. `follow_up` runs the problem's own tests of a result, such as an LES."""

    observations: Observations
    truth: Truth | None = None
    follow_up: Callable[[Result], Sequence[Detail]] | None = None
    criterion: Criterion | None = None


class Problem(Protocol):
    """A frozen dataclass whose fields are the `problem.*` keys."""

    def load(self) -> Case: ...

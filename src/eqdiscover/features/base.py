"""What every feature builder provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Protocol

import numpy as np
import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import Values, evaluate
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations
from eqdiscover.features.regression import Regression, RowErrors, Rows, compress
from eqdiscover.model.library import Question
from eqdiscover.noise.model import ErrorModel
from eqdiscover.result import Detail


class Features(ABC):
    """Values of any terms at sample points, and the regression of a target on any terms.

    `errors` is the estimated error model of the data, `steps` is the spacing of a grid's axes,
    and `notes` are sentences for the user.
    """

    name: ClassVar[str]
    row_errors: RowErrors
    errors: ErrorModel = ErrorModel()
    steps: Mapping[str, float] = {}
    notes: tuple[str, ...] = ()
    posterior_draws: ClassVar[bool] = False  # whether `Rows.error` is drawn from a posterior

    @property
    def noise(self) -> dict[str, float]:
        """The root mean square of each field's error."""
        return self.errors.levels

    @property
    def scattered(self) -> bool:
        """Whether the values come from a surface fitted through readings, and not from a grid."""
        return self.row_errors == "propagated" and not self.steps

    @abstractmethod
    def sample(
        self, names: Sequence[str], count: int, rng: np.random.Generator
    ) -> dict[str, Array]:
        """Finite values of the named symbols, in the user's units, at up to `count` points."""

    @abstractmethod
    def rows(
        self, target: sympy.Expr, terms: Sequence[sympy.Expr], guess: Equation | None
    ) -> Iterator[Rows]:
        """Weighted rows in blocks, with one column per term and the target last.

        The best weights depend on the equation: `guess` is the leading one so far, if any. For one
        target and guess, the rows and their weights do not depend on `terms`.
        """

    def regression(
        self, target: sympy.Expr, terms: Sequence[sympy.Expr], guess: Equation | None = None
    ) -> Regression:
        return compress(target, tuple(terms), self.rows(target, terms, guess), self.row_errors)

    def details(self) -> tuple[Detail, ...]:
        return ()


class FeatureBuilder(Protocol):
    """A frozen dataclass whose fields are the `features.*` keys."""

    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> Features:
        """Prepare the features, or raise `UserError` if they do not suit the data.

        `questions` shows what will be asked, for sizing the work. Other terms may follow.
        """
        ...


def columns(expressions: Sequence[sympy.Expr], values: Values, count: int) -> Array:
    """The expressions at `count` points, one column each."""
    table = np.empty((len(expressions), count))
    for row, expression in zip(table, expressions, strict=True):
        row[:] = evaluate(expression, values)
    return table.T


def sample_points(
    values: Mapping[str, Array], count: int, rng: np.random.Generator
) -> dict[str, Array]:
    """Up to `count` of the points, drawn without replacement and kept in order."""
    size = max((len(column) for column in values.values()), default=0)
    chosen = np.sort(rng.choice(size, min(count, size), replace=False))
    return {name: column[chosen] for name, column in values.items()}

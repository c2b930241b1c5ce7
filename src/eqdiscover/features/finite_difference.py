"""Central differences of any order of accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eqdiscover.arrays import along_axis
from eqdiscover.data.observations import Observations
from eqdiscover.errors import UserError, require_whole
from eqdiscover.features.grid.pointwise import PointwiseFeatures, Scheme
from eqdiscover.features.grid.survey import Block, Survey, survey
from eqdiscover.model.library import Question
from eqdiscover.noise.roughness import some_lines
from eqdiscover.numerics.stencils import difference_matrix, half_width

MAX_ORDER = 20
AUTO_ORDERS = (2, 4, 6, 8, 10, 12)
SAMPLED_VALUES = 10_000


class DifferenceFeatures(PointwiseFeatures):
    name = "finite_difference"


@dataclass(frozen=True, kw_only=True)
class FiniteDifference:
    """`order` is the stencils' order of accuracy; `auto` picks it per axis from the data."""

    order: int | str = "auto"
    max_rows: int = 20_000

    def __post_init__(self) -> None:
        require_whole("features.max_rows", self.max_rows, 100)
        if self.order != "auto" and self.order not in range(2, MAX_ORDER + 1, 2):
            raise UserError(
                f"features.order is {self.order}; give auto or an even number up to {MAX_ORDER}."
            )

    def build(
        self, observations: Observations, questions: Sequence[Question], rng: np.random.Generator
    ) -> PointwiseFeatures:
        return self.from_survey(survey(observations, questions, DifferenceFeatures.name), rng)

    def from_survey(self, surveyed: Survey, rng: np.random.Generator) -> PointwiseFeatures:
        schemes = [
            [self.scheme(block, axis, highest) for axis, highest in enumerate(surveyed.orders)]
            for block in surveyed.blocks
        ]
        return DifferenceFeatures(surveyed, schemes, self.max_rows, rng)

    def scheme(self, block: Block, axis: int, highest: int) -> Scheme:
        points = block.coordinates[axis]
        order = _best_order(block, axis, highest) if self.order == "auto" else int(self.order)
        if len(points) <= 2 * half_width(highest, order):
            raise UserError(
                f"stencils of order {order} do not fit on an axis of {len(points)} points. "
                "Lower features.order."
            )
        return Scheme(
            lambda derivative, at: difference_matrix(points, derivative, order, at),
            lambda derivative, at: difference_matrix(points, derivative, order + 2, at),
            min(half_width(highest, order + 2), (len(points) - 1) // 2),
        )


def _best_order(block: Block, axis: int, highest: int) -> int:
    """The order at which raising it stops paying.

    On smooth data each step changes the derivative far less than the step before. With noise or a
    ripple at the scale of the grid it does not, and wider stencils only amplify them.
    """
    points = block.coordinates[axis]
    orders = [o for o in AUTO_ORDERS if 2 * half_width(highest, o + 2) < 0.6 * len(points)]
    if not highest or len(orders) < 2:
        return 2
    margin = half_width(highest, orders[-1] + 2)
    at = np.arange(margin, len(points) - margin)
    lines = np.hstack(
        [some_lines(v, axis, SAMPLED_VALUES) / (np.ptp(v) or 1) for v in block.fields.values()]
    )
    estimates = [
        along_axis(difference_matrix(points, highest, order, at), lines, 0)
        for order in (*orders, orders[-1] + 2)
    ]
    changes = np.linalg.norm(np.diff(estimates, axis=0), axis=(1, 2))
    converging = np.append(changes[1:] < 0.6 * changes[:-1], False)
    return orders[int(np.argmin(converging))]

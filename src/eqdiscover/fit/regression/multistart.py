"""Starting values for written constants, from quick fits at single points."""

from collections.abc import Mapping

import numpy as np

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import Variables, symbol_names
from eqdiscover.arrays import Array
from eqdiscover.features.base import Features
from eqdiscover.fit.magnitudes import Balance
from eqdiscover.model.model import Model, Sum
from eqdiscover.numerics.least_squares import Dense, minimise

POINTS, STARTS, AGREEING, KEPT = 400, 60, 4, 2


def best_starts(features: Features, model: Model, variables: Variables) -> list[Model]:
    """The best few distinct minima, from random starts until enough have agreed."""
    rng = np.random.default_rng(0)
    expressions = [*model.targets, *(part.term for part in model.parts)]
    names = [name for name in symbol_names(expressions) if not name.startswith("#")]
    fields = dict.fromkeys(d.field for d in variables.derivatives(expressions).values())
    points = features.sample(list(dict.fromkeys([*names, *fields])), POINTS, rng)
    targets = np.array([evaluate(target, points) for target in model.targets])
    weights = 1 / (np.linalg.norm(targets, axis=1, keepdims=True) + 1e-300)

    def rows(parts: Sum) -> Array:
        sides = np.zeros_like(targets)
        for factor, column in parts:
            slots = {f"#{index}": value for index, value in enumerate(column.constants)}
            sides[column.equation] += factor * evaluate(column.term, {**points, **slots})
        return (weights * sides).ravel()

    def linearise(values: Array) -> Dense | None:
        moved = model.at(values)
        residual = (weights * targets).ravel() - rows(moved.summands)
        jacobian = np.column_stack([rows(parts) for parts in moved.jacobian()])
        cost = float(residual @ residual)
        return Dense(cost, jacobian, residual) if np.isfinite(cost + np.sum(jacobian**2)) else None

    found: list[tuple[float, Model]] = []
    with np.errstate(all="ignore"):
        for start in Balance(model, variables, _sizes(points, variables)).starts(STARTS, rng):
            if best := minimise(
                linearise, start.values, model.bounds, lambda b: 1e-6 * b.cost + 1e-24
            ):
                found = sorted([*found, (best[1].cost, model.at(best[0]))], key=lambda f: f[0])
            agreeing = sum(cost < 1.001 * found[0][0] + 1e-20 for cost, _ in found)
            if agreeing >= AGREEING and (agreeing == len(found) or len(found) > STARTS / 3):
                break
    distinct = {f"{cost:.2g}": start for cost, start in reversed(found)}
    return list(distinct.values())[::-1][:KEPT]


def _sizes(points: Mapping[str, Array], variables: Variables) -> dict[str, float]:
    """The scale of an axis is the length over which a field changes by its own size."""
    sizes = {name: float(np.sqrt(np.mean(values**2))) or 1.0 for name, values in points.items()}
    for name in points:
        field, orders = variables.derivative(name) or (name, ())
        if np.count_nonzero(orders) == 1:
            axis = variables.axes[int(np.argmax(orders))]
            sizes[axis] = (sizes[field] / sizes[name]) ** (1 / max(orders))
    return sizes

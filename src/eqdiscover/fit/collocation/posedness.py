"""Whether an equation makes short waves grow without bound, as backward diffusion does."""

from collections.abc import Mapping

import numpy as np

from eqdiscover.algebra.symbols import Variables
from eqdiscover.arrays import Array

TOLERATED_SHARE = 0.1


def amplifies(variables: Variables, slopes: Mapping[str, Array]) -> bool:
    """Whether the highest even derivative along an axis amplifies a field in much of the domain.

    `slopes` are those of the equation's residual, by the name of the field or derivative.
    """
    found = {name: d for name in slopes if (d := variables.derivative(name))}
    leading = max(found, key=lambda name: found[name].orders)
    field, (_, *mixed) = found[leading]
    for axis in range(1, 0 if any(mixed) else len(variables.axes)):
        even = {
            order: name
            for name, d in found.items()
            if d.field == field and (order := d.orders[axis]) == sum(d.orders) > 0 == order % 2
        }
        if even:
            growth = -((-1) ** (max(even) // 2)) * slopes[even[max(even)]] * slopes[leading]
            if np.mean(growth > 0) > TOLERATED_SHARE:
                return True
    return False

"""Whether an equation makes short waves grow without bound, as backward diffusion does."""

import numpy as np

from eqdiscover.fit.collocation.linear import State

TOLERATED_SHARE = 0.1


def ill_posed(state: State) -> bool:
    """Whether a field's highest even space derivative amplifies it in much of the domain."""
    variables = state.variables
    if not variables.space:
        return False
    for parts in state.sums:
        for run in state.samples:
            slopes = run.sensitivities(parts)
            found = {name: d for name in slopes if (d := variables.derivative(name))}
            leading = max(found, key=lambda name: found[name].orders)
            field, (_, mixed) = found[leading]
            even = {
                d.orders[1]: name
                for name, d in found.items()
                if d.field == field and not d.orders[0] and d.orders[1] and d.orders[1] % 2 == 0
            }
            if even and not mixed:
                growth = -((-1) ** (max(even) // 2)) * slopes[even[max(even)]] * slopes[leading]
                if np.mean(growth > 0) > TOLERATED_SHARE:
                    return True
    return False

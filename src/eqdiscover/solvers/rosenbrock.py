"""RODAS, the L-stable Rosenbrock scheme of fourth order by Hairer and Wanner."""

from collections.abc import Callable

import numpy as np

from eqdiscover.arrays import Array

DIAGONAL = 0.25
_NODES = (0.0, 0.386, 0.21, 0.63, 1.0, 1.0)
_DRIFTS = (0.25, -0.1043, 0.1035, -0.0362, 0.0, 0.0)
_LAST = (1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895)
_ARGUMENTS = (
    (),
    (1.544,),
    (0.9466785280815826, 0.2557011698983284),
    (3.314825187068521, 2.896124015972201, 0.9986419139977817),
    _LAST,
    (*_LAST, 1.0),
)
_COUPLINGS = (
    (),
    (-5.6688,),
    (-2.430093356833875, -0.2063599157091915),
    (-0.1073529058151375, -9.594562251023355, -20.47028614809616),
    (7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616),
    (
        8.083246795921522,
        -7.981132988064893,
        -31.52159432874371,
        16.31930543123136,
        -6.058818238834054,
    ),
)
_TABLE = [np.array(rows) for rows in zip(_ARGUMENTS, _COUPLINGS, strict=True)]


def rosenbrock_step(
    rates: Callable[[float, Array], Array],
    solve: Callable[[Array], Array],
    time: float,
    state: Array,
    size: float,
) -> tuple[Array, Array]:
    """The next state vector and its error. `solve` inverts 1 / (DIAGONAL * size) - Jacobian."""
    rate = rates(time, state)
    later = time + max(1e-4 * size, 4 * np.spacing(abs(time)))
    drift = (rates(later, state) - rate) * (size / (later - time))
    stages = np.empty((len(_NODES), len(state)))
    stages[0] = solve(rate + _DRIFTS[0] * drift)
    for index in range(1, len(stages)):
        shift, coupling = _TABLE[index] @ stages[:index]
        rate = rates(time + _NODES[index] * size, state + shift)
        stages[index] = solve(rate + coupling / size + _DRIFTS[index] * drift)
    return state + shift + stages[-1], stages[-1]

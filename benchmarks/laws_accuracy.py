"""Further ODEs from four fields, most with terms beyond polynomials. None was used in tuning."""

from collections.abc import Iterator

import numpy as np
import sympy

from benchmarks.markdown import percent, table
from benchmarks.odes import discovered, rate_error, solved

NOISE, POINTS, WITHIN = 0.01, 200, 0.04
# The right sides, the duration, and three starts.
SYSTEMS = {
    "enzyme with inflow": ("0.3 - 1.4*x0/(0.6 + x0)", 8, [[4], [1.5], [0.01]]),
    "substrate inhibition": ("0.1 - 2*x0/(1.5 + x0**2)", 14, [[4], [2], [0.8]]),
    "reaction of order 1.5": ("-0.7*x0**1.5; 0.7*x0**1.5 - 0.3*x1", 8, [[3, 0.1], [1, 1], [2, 2]]),
    "chemostat": (
        "1.2 - 0.3*x0 - 1.8*x0*x1/(0.9 + x0); 0.9*x0*x1/(0.9 + x0) - 0.3*x1",
        20,
        [[4, 0.1], [0.5, 0.5], [3, 2]],
    ),
    "gene that represses itself": (
        "2.5/(1 + x1**2) - 0.8*x0; 0.9*x0 - 0.5*x1",
        12,
        [[0.1, 0.1], [3, 0.5], [0.5, 4]],
    ),
    "Gompertz growth": ("-0.45*x0*log(x0/30)", 12, [[1], [8], [70]]),
    "Ricker recruitment": ("2.2*x0*exp(-0.35*x0) - 0.5*x0", 10, [[0.1], [2], [12]]),
    "theta-logistic growth": ("0.8*x0 - 0.2*x0**1.6", 14, [[0.2], [3], [25]]),
    "Rosenzweig-MacArthur": (
        "x0 - 0.25*x0**2 - 1.1*x0*x1/(1.2 + x0); 0.8*x0*x1/(1.2 + x0) - 0.35*x1",
        40,
        [[1, 0.5], [3.5, 1], [0.5, 2.5]],
    ),
    "competition": (
        "0.9*x0 - 0.09*x0**2 - 0.05*x0*x1; 0.7*x1 - 0.1*x1**2 - 0.04*x0*x1",
        15,
        [[0.5, 0.5], [12, 0.3], [0.4, 10]],
    ),
    "pendulum with drag": ("x1; -3.2*sin(x0) - 0.25*x1*abs(x1)", 12, [[2.8, 0], [1, 1], [-2, 2]]),
    "draining tank": ("0.4 - 0.55*sqrt(x0)", 12, [[6], [2.5], [0.02]]),
    "softening spring": ("x1; -4*tanh(0.8*x0) - 0.2*x1", 15, [[4, 0], [1, 1], [-2.5, 2]]),
    "Duffing's two wells": ("x1; x0 - x0**3 - 0.15*x1", 20, [[2, 0], [0.1, 0.3], [-1, 1.2]]),
    "diode and capacitor": ("1.5 - 0.4*x0 - 0.02*exp(2.5*x0)", 3, [[-2], [0], [2.3]]),
    "phase-locked loop": ("x1; 0.35 - 1.3*sin(x0) - 0.5*x1", 18, [[2.4, 0], [-2, 0], [0, 1.5]]),
    "saturating amplifier": (
        "-x0 + 2.2*tanh(x0) - 1.5*x1; 0.6*x0 - 0.3*x1",
        30,
        [[0.1, 0], [3, 1], [-1, 2]],
    ),
    "Josephson junction": ("1.6 - 1.1*sin(x0)", 10, [[0], [2], [-3]]),
}


def sections() -> Iterator[str]:
    rng, rows, errors = np.random.default_rng(100), [], []
    for name, (sides, duration, starts) in SYSTEMS.items():
        rates, times = list(map(sympy.sympify, sides.split(";"))), np.linspace(0, duration, POINTS)
        paths = np.array([solved(rates, start, times, 1e-9) for start in starts])
        spreads = paths.std(axis=(0, 2), keepdims=True)
        answer = discovered(times, paths + NOISE * spreads * rng.standard_normal(paths.shape))
        errors.append(rate_error(answer.rates, rates, np.hstack(paths)))
        shown = percent(errors[-1]) if errors[-1] < 10 else "over 1000%"
        rows.append([name, f"`{sides}`", shown, answer.verdict, f"{answer.seconds:.1f}"])
    yield (
        f"## Further ODEs\n\n{len(SYSTEMS)} systems from chemistry, ecology, mechanics and "
        f"circuits with defaults, none used in tuning. Each has three runs of {POINTS} points with "
        f"{NOISE:.0%} noise. The error is the worst right side's root mean square, over the box "
        f"around the data. **{np.sum(np.array(errors) < WITHIN)}** are within {WITHIN:.0%}. "
        "Rosenzweig-MacArthur has since shaped the rule for untried rivals.\n\n"
        + table(["System", "Right sides", "Error", "Verdict", "CPU seconds"], rows)
    )

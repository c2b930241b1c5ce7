"""Small damping and growth, in exact samples of oscillators and waves."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

import numpy as np

import eqdiscover
from benchmarks.markdown import table

SHARES, SAMPLES, NOISES = (0.005, 0.02, 0.1), (15, 60, 300), (0.0, 0.01)
PERIODS, SHOWN = 6, 6.0


def oscillator(share: float, samples: int) -> tuple[dict, list[str], str]:
    """x_t = v and v_t = -x - share*v."""
    t = np.arange(PERIODS * samples) * 2 * np.pi / samples
    root = -share / 2 + 1j * np.sqrt(1 - share**2 / 4)
    data = {"t": t, "x": np.exp(root * t).real, "v": (root * np.exp(root * t)).real}
    return data, ["v_t = -a*x - b*v", "x_t = c*v"], "v"


def wave(share: float, samples: int) -> tuple[dict, list[str], str]:
    """u_t = -u_x + D*u_xx in three modes, with `samples` in a period of the fastest."""
    t, x = (
        np.arange(2 * samples + 20)[:, None] * 2 * np.pi / 3 / samples,
        np.arange(96) * np.pi / 48,
    )
    u = sum(np.exp(-share / 2 * k**2 * t) * np.sin(k * (x - t) + k) / k for k in (1, 2, 3))
    return {"t": t[:, 0], "x": x, "u": u}, ["u_t = -a*u_x + b*u_xx"], "u_xx"


def sections() -> Iterator[str]:
    kinds = {
        "damped oscillator": (oscillator, 1),
        "growing oscillator": (oscillator, -1),
        "damped wave": (wave, 1),
    }
    rows = []
    for name, (make, sign) in kinds.items():
        tally = Counter[str]()
        for seed, (share, samples, noise) in enumerate(product(SHARES, SAMPLES, NOISES)):
            data, model, term = make(sign * share, samples)
            known = eqdiscover.discover(data, model=model, noise=noise, seed=seed).constants["b"]
            found = eqdiscover.discover(data, noise=noise, seed=seed)
            shown = abs(known.value) >= SHOWN * known.std
            kept = term in map(str, found.equations[-1].terms)
            tally.update(
                runs=1, shown=shown, found=shown and kept, supported=found.verdict == "supported"
            )
        rows.append([name, *(tally[key] for key in ("runs", "shown", "found", "supported"))])
    yield (
        "## Light damping\n\nExact samples with damping of 0.5%, 2% and 10% of the left side, 15, "
        "60 and 300 samples a period, and 0 or 1% noise. The term *shows* where a fit of the true "
        f"form puts it {SHOWN:g} `std` or more from zero.\n\n"
        + table(["System", "Runs", "The term shows", "Of those, found", "`supported`"], rows)
    )

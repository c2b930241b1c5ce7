"""Discovery through flawed instruments, on exact solutions."""

from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from eqdiscover import discover
from eqdiscover.algebra.equation import Equation
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.pipeline import Settings, run

AWKWARD = Path(__file__).parents[3] / "shared" / "data" / "awkward" / "series"
T, X = np.linspace(0, 3, 120), np.linspace(-4, 6, 150)
TRUTH = Equation.from_text("u_t = -u*u_x + 0.15*u_xx").by_term()


def burgers():
    """Merging fronts, by the transformation of Cole and Hopf."""
    speeds, places = np.array([[1.6, 0.9, -0.1, -0.7], [2.2, 0.2, -0.3, 1.5]])[..., None, None]
    weights = np.exp((speeds**2 * T[:, None] / 2 - speeds * X - places) / 0.3)
    return (speeds * weights).sum(axis=0) / weights.sum(axis=0)


FLAWS = {
    "offsets": lambda u, rng: u + rng.normal(0, 0.03, len(X)),
    "gains": lambda u, rng: u * rng.normal(1, 0.02, len(X)),
    "drift": lambda u, rng: u + rng.normal(0, 0.003, u.shape).cumsum(axis=0),
    "flicker": lambda u, rng: u + rng.normal(0, 0.03, (len(T), 1)),
    "correlated": lambda u, rng: u + ndimage.gaussian_filter(rng.normal(0, 0.1, u.shape), 1.5),
    "blur": lambda u, rng: ndimage.gaussian_filter1d(u, 1.5, axis=1),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_is_named_and_the_error_bars_allow_for_it(flaw):
    rng = np.random.default_rng(0)
    u = FLAWS[flaw](burgers(), rng)
    grid = Grid({"t": T, "x": X}, {"u": u + rng.normal(0, 0.004, u.shape)})
    result = run(Observations((grid,)), Settings(simulate=False))
    (found,) = result.equations
    assert result.verdict == "supported"
    assert flaw in result.errors["message"]
    assert set(found.terms) == set(TRUTH)
    for term, value, std in zip(found.terms, found.coefficients, found.stds, strict=True):
        assert abs(value - TRUTH[term]) < 3 * std < 0.1 * abs(value)


@pytest.mark.skipif(not AWKWARD.exists(), reason="needs the shared data")
@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("frozen_disc", "u_t = -u_x + 0.05*u_xx + 0.05*u_yy"),
        ("coarse_spiral_wave", "u_t = u - u**3 + u**2*v - u*v**2 + v**3 + 0.1*u_xx + 0.1*u_yy"),
    ],
)
def test_awkward_grids(name, truth):
    found = discover(AWKWARD / f"{name}.npz", target="u_t", simulate=False).equations[0]
    assert found.by_term() == pytest.approx(Equation.from_text(truth).by_term(), rel=0.01)

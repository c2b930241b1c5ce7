"""Turbulence closures, on small grids."""

import numpy as np
import pytest

from eqdiscover.algebra.parser import parse
from eqdiscover.errors import UserError
from eqdiscover.papers.turbulence import Kraichnan
from eqdiscover.papers.turbulence.dns import cut_off, random_vorticity
from eqdiscover.papers.turbulence.filters import CutOff, Gaussian, SpectralGaussian
from eqdiscover.papers.turbulence.les import run_les
from eqdiscover.papers.vorticity import Flow, energy_spectrum, nodes

SMALL = ["problem.size=256", "problem.snapshots=10", "problem.duration=1"]
X, Y = np.meshgrid(nodes(64), nodes(64), indexing="ij")


def test_start_has_the_prescribed_spectrum_at_every_resolution():
    w = random_vorticity(256, np.random.default_rng(0))
    energy = energy_spectrum(w)
    assert energy.sum() == pytest.approx(0.5, rel=1e-4)
    assert energy[:13].sum() == pytest.approx(0.5 * 0.398, rel=0.05)  # the integral to k = 13.5
    np.testing.assert_allclose(
        cut_off(w, 64), random_vorticity(64, np.random.default_rng(0)), atol=1e-10
    )


def test_filters_have_their_transfer_functions():
    low, high, flow = np.sin(3 * X - 4 * Y), np.cos(20 * Y), Flow(32, 1.0)
    np.testing.assert_allclose(CutOff(flow).resolved(low + high), low[::2, ::2], atol=1e-12)
    gain = np.exp(-25 * (2 * flow.spacing) ** 2 / 24)
    np.testing.assert_allclose(Gaussian(flow).resolved(low), gain * low[::2, ::2], atol=1e-12)


@pytest.mark.parametrize("kind", [CutOff, SpectralGaussian])
def test_kernels_of_a_single_wave(kind):
    flow, w = Flow(64, 1.0), 2 * np.sin(X + Y)
    expected = {
        "smagorinsky": np.abs(w),
        "leith": np.sqrt(8) * np.abs(np.cos(X + Y)),
        "baldwin_lomax": np.abs(w),
        "cebeci_smith": np.abs(w) / np.sqrt(2),
    }
    for name, values in expected.items():
        square = kind(flow).apply(lambda jet, n=name: jet[n] ** 2, w, flow.streamfunction(w))
        np.testing.assert_allclose(square, values**2, atol=0.04)


def test_les_runs_the_closure_that_it_is_given():
    start = np.sin(X + 2 * Y)[::2, ::2]
    closed = run_les(parse("0.02*(w_xx + w_yy)"), CutOff(Flow(32, 100.0)), start, 1.0)
    viscous = run_les(parse("0"), CutOff(Flow(32, 1 / 0.03)), start, 1.0)
    np.testing.assert_allclose(closed.w, viscous.w, atol=1e-12)


def test_an_unstable_les_is_reported_as_such():
    start = random_vorticity(32, np.random.default_rng(0))
    run = run_les(parse("-0.01*smagorinsky*w_xx"), CutOff(Flow(32, 4000.0)), start, 1.0)
    assert run.unstable_at < 0.5
    assert run.spectrum_error(start) is None


def test_smagorinsky_wins_poorly_and_helps_the_les(command):
    ((folder, result),) = command("problem=kraichnan", *SMALL)[2].items()
    terms = {term["term"] for term in result["equations"][0]["terms"]}
    assert terms == {"smagorinsky*w_xx", "smagorinsky*w_yy"}
    assert result["verdict"] == "poor_fit"
    les = result["details"]["les"]
    assert 0.08 < les["c_s"] < 0.2
    assert les["closure"]["spectrum_error"] < les["no_model"]["spectrum_error"]
    assert {"vorticity.png", "energy_spectra.png"} <= {path.name for path in folder.iterdir()}


def test_gaussian_filter_gives_the_gradient_model(command):
    library = "library.variables=[w_xx,w_yy,w_xy,psi_xx,psi_yy,psi_xy]", "library.max_terms=4"
    arguments = "problem=kraichnan", "problem.filter=gaussian", *library
    (result,) = command(*arguments, *SMALL)[2].values()
    found = {term["term"]: term["coefficient"] for term in result["equations"][0]["terms"]}
    signs = {"psi_xx*w_xy": 1, "psi_yy*w_xy": -1, "psi_xy*w_yy": 1, "psi_xy*w_xx": -1}
    for term, sign in signs.items():
        assert found[term] == pytest.approx(sign * (4 * np.pi / 64) ** 2 / 12, rel=0.25)
    assert result["details"]["les"]["correlation"] > 0.9
    assert "with_smagorinsky" in result["details"]["les"]


@pytest.mark.parametrize(
    "change",
    [
        {"size": 100},
        {"filter": "box"},
        {"reynolds": 0.0},
        {"criterion": "eye"},
        {"window": 0.0},
        {"unseen_flows": 0},
    ],
)
def test_bad_settings_are_refused(change):
    with pytest.raises(UserError, match="problem"):
        Kraichnan(**change)

"""Closures found by LES: their terms, the rows of transfers, the estimator and the baselines."""

from importlib.resources import files

import numpy as np
import pytest
import yaml

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.parser import parse
from eqdiscover.data.observations import Observations, Points
from eqdiscover.model.library import LibraryOptions
from eqdiscover.papers.turbulence.dns import cut_off, random_vorticity
from eqdiscover.papers.turbulence.estimator import LesCriterion, Resolved, Windows
from eqdiscover.papers.turbulence.filters import CutOff
from eqdiscover.papers.turbulence.jets import INVARIANTS, SchemeJet, SpectralJet
from eqdiscover.papers.turbulence.les import (
    dynamic_smagorinsky,
    run_les,
    smagorinsky,
    tune_smagorinsky,
)
from eqdiscover.papers.turbulence.scores import Ensemble
from eqdiscover.papers.turbulence.transfer import TransferFeatures
from eqdiscover.papers.vorticity import Flow, energy_spectrum
from eqdiscover.pipeline import Settings, solve
from eqdiscover.problems.base import Case

PRESET = files("eqdiscover.conf") / "problem" / "kraichnan_les.yaml"
LIBRARY = yaml.safe_load(PRESET.read_text("utf-8"))["library"]["extra"]
HYPERVISCOSITY, BACKSCATTER = "h**4*smagorinsky*del4_w", "h**4*self_advection"
FLOW = Flow(32, 4000.0)
START = random_vorticity(32, np.random.default_rng(0))


def jet_of(w, flow=FLOW):
    w = np.ascontiguousarray(w)
    return SchemeJet(flow, w, flow.streamfunction(w))


@pytest.mark.parametrize("term", LIBRARY)
def test_terms_have_the_symmetries_and_units_of_the_subgrid_term(term):
    def values(w, flow=FLOW):
        return evaluate(parse(term), jet_of(w, flow))

    own = values(START)
    close = {"atol": 1e-9 * own.std()}
    np.testing.assert_allclose(values(np.rot90(START)), np.rot90(own), **close)
    np.testing.assert_allclose(values(-START.T), -own.T, **close)  # a mirror reverses vorticity
    np.testing.assert_allclose(values(3 * START), 9 * own, **close)
    halved = values(np.tile(START, (2, 2)), Flow(64, 1.0))  # the same flow at half the size
    np.testing.assert_allclose(halved[:32, :32], own, **close)


def test_gradient_terms_are_the_sums_that_define_them():
    w = cut_off(cut_off(START, 8), 128)
    exact, scheme = SpectralJet(w, 1.0), jet_of(w, Flow(128, 1.0))
    for name, axes in ("gradient2", ["x", "y"]), ("gradient4", ["xx", "xy", "xy", "yy"]):
        total = sum(exact.jacobian(exact[f"w_{a}"], exact[f"psi_{a}"]) for a in axes)
        np.testing.assert_allclose(exact[name], total, atol=1e-4 * total.std())
        assert np.std(scheme[name] - total) < 0.05 * total.std()


def test_quadratic_terms_conserve_what_they_do_in_the_continuum():
    jet = jet_of(START)

    def cosine(name, field):
        a, b = jet[name], jet[field]
        return np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b))

    assert abs(cosine("gradient2", "psi")) < 1e-12  # energy
    assert abs(cosine("self_advection", "w")) < 1e-12  # enstrophy
    assert abs(cosine("self_advection", "psi")) > 1e-3


def test_transfer_by_friction_is_the_energy_and_enstrophy_of_each_shell():
    w = np.cos(3 * FLOW.spacing * np.arange(32))[:, None] * np.full(32, 2.0)
    features = TransferFeatures({"w": w.ravel()}, w[None], FLOW)
    energy, enstrophy = features.transfer(parse("-w/2"))[:, 0]
    np.testing.assert_allclose(energy, -energy_spectrum(w), rtol=0.04, atol=1e-12)
    np.testing.assert_allclose(enstrophy, -np.eye(15)[2], atol=1e-12)


def test_residuals_between_flows_of_equal_statistics_have_unit_variance():
    noise = np.random.default_rng(0).standard_normal((401, 32, 32))
    windows = Windows([Resolved(CutOff(FLOW), noise)], 1e-6, 2e-6)
    assert windows.residual(parse("0")).var() == pytest.approx(1, abs=0.1)


class KnownClosure:
    """A problem whose DNS is itself an LES, with a closure from the library."""

    truth = parse(f"-0.008*{HYPERVISCOSITY} + 0.2*{BACKSCATTER}")

    def load(self):
        scheme = CutOff(FLOW)
        w = np.array([START, *run_les(self.truth, scheme, START, 2.0, samples=8).states])
        jets = list(map(jet_of, w[1:]))
        table = {n: np.ravel([jet[n] for jet in jets]) for n in ("smagorinsky", *INVARIANTS)}
        table["h"] = np.full(w[1:].size, FLOW.spacing)
        # The rows mislead, by a factor that only the runs can correct.
        table["subgrid"] = 0.5 * evaluate(self.truth, table)
        criterion = LesCriterion([Resolved(scheme, w)], table, 0.25, 0.5)
        return Case(Observations((Points({}, table),)), criterion=criterion)


def test_runs_correct_the_constants_that_the_rows_propose():
    library = LibraryOptions(variables=["h"], only=[HYPERVISCOSITY, BACKSCATTER])
    for refine, factor in (False, 0.5), (True, 1.0):
        settings = Settings(target="subgrid", library=library, refine=refine)
        found = solve(KnownClosure(), settings)[1].equations[0].by_term()
        assert found[parse(HYPERVISCOSITY)] == pytest.approx(-0.008 * factor, rel=0.15)
        assert found[parse(BACKSCATTER)] == pytest.approx(0.2 * factor, rel=0.15)


def test_tuning_finds_the_constant_that_made_the_flow():
    end = run_les(smagorinsky(0.2), CutOff(FLOW), START, 0.3).w
    assert tune_smagorinsky(CutOff(FLOW), START, end, 0.3) == pytest.approx(0.2)


def test_dynamic_model_removes_enstrophy_and_spares_a_resolved_flow():
    scheme = CutOff(FLOW)
    closure = dynamic_smagorinsky(scheme)
    damped, free = (run_les(each, scheme, START, 0.5).w for each in (closure, parse("0")))
    assert damped.var() < 0.95 * free.var()
    smooth = cut_off(cut_off(START, 8), 32)  # its products pass the test filter whole
    assert np.abs(closure(jet_of(smooth))).max() < 1e-10


def test_one_unstable_flow_leaves_no_mean():
    assert Ensemble((0.2, 0.4)).summary()["spectrum_error"] == pytest.approx(0.3)
    summary = Ensemble((0.2, None)).summary()
    assert (summary["stable"], summary["spectrum_error"]) == (False, None)


def test_closure_beats_tuned_smagorinsky_on_an_unseen_flow(command):
    keys = "size=128", "coarse=40", "reynolds=1000", "duration=1", "snapshots=10", "unseen_flows=1"
    (result,) = command("problem=kraichnan_gaussian", *(f"problem.{k}" for k in keys))[2].values()
    les = result["details"]["les"]
    assert les["unseen_closure"]["stable"]
    assert les["unseen_closure"]["spectrum_error"] < les["unseen_smagorinsky"]["spectrum_error"]
    assert result["verdict"] in ("approximate", "ambiguous")

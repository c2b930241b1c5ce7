from types import SimpleNamespace

import numpy as np

import eqdiscover
from eqdiscover.algebra.parser import parse
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.features.finite_difference import FiniteDifference
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import LibraryOptions
from eqdiscover.pipeline import Settings, run


def test_a_decay_seen_too_briefly_to_tell_from_a_quotient_is_ambiguous():
    t, x = np.linspace(0, 1, 80), np.linspace(0, 3, 120)
    u = np.exp(-0.7 * t[:, None]) * np.sin(2 * x + 0.3)
    u += 0.01 * np.random.default_rng(0).standard_normal(u.shape)
    found = eqdiscover.discover(
        {"t": t, "x": x, "u": u},
        method="gep",
        target="u_t - 0.25*u_xx",
        library={"variables": ["t", "x"]},
        simulate=False,
    )
    assert any("exp" in e.rhs_text() for e in (*found.equations, *found.alternatives))
    assert found.verdict == "ambiguous"


def test_a_freely_shaped_formula_needs_an_exact_fit_to_be_supported():
    rng = np.random.default_rng(0)
    x = rng.uniform(0.2, 5, 300)
    y = 3 * x**2.6 / (1.7**2.6 + x**2.6)
    noisy = y + 0.01 * rng.standard_normal(len(x))
    found = [eqdiscover.discover({"x": x, "y": own}, target="y") for own in (y, noisy)]
    assert [each.verdict for each in found] == ["supported", "ambiguous"]


def test_a_term_from_outside_the_library_has_the_rivals_that_one_inside_would():
    t, x = np.linspace(0, 1, 101), np.linspace(-20, 20, 401)
    u = 105 / 169 / np.cosh((x - 36 * t[:, None] / 169) / (2 * np.sqrt(13))) ** 4
    sine = Proposal(((parse("sin(u_x)"),),))
    settings = Settings(
        features=FiniteDifference(),
        method=SimpleNamespace(name="sine", propose=lambda *_: sine),
        library=LibraryOptions(max_derivative=5, max_degree=2, exclude=["u_x"]),
    )
    result = run(Observations((Grid({"t": t, "x": x}, {"u": u}),)), settings)
    assert result.verdict == "ambiguous"
    assert set(map(str, result.alternatives[0].terms)) == {"u*u_x", "u_xxx", "u_xxxxx"}

import numpy as np

import eqdiscover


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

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

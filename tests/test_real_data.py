"""Public measurements, which are skipped where they are absent."""

from pathlib import Path

import pytest

import eqdiscover

FOLDER = Path(__file__).parents[2] / "shared" / "data" / "real"
pytestmark = pytest.mark.skipif(not FOLDER.exists(), reason="the real data sets are absent")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lynx_hare", {"Hare_t": {"Hare", "Hare*Lynx"}, "Lynx_t": {"Lynx", "Hare*Lynx"}}),
        ("gause_aurelia", {"N_t": {"N", "N**2"}}),
        ("aluminium_rod", {"T_t": {"T_xx"}}),
        ("scratch_assay", {"u_t": {"u", "u**2", "u_xx"}}),
    ],
)
def test_the_accepted_law_comes_first(name, expected):
    found = eqdiscover.discover(FOLDER / f"{name}.csv")
    assert {str(e.lhs): set(map(str, e.terms)) for e in found.equations} == expected
    assert found.verdict in ("approximate", "ambiguous")


@pytest.mark.parametrize(
    ("name", "model", "expected", "share"),
    [
        ("puromycin", "rate = top*conc/(K + conc)", {"top": 212.7, "K": 0.0641}, 0.002),
        ("emps", "q_tt = a*F - b*q_t - c*sign(q_t) + d", {"b": 2.140, "c": 0.2144}, 0.03),
        ("aluminium_rod", "T_t = D*T_xx - h*(T - room)", {"D": 0.665}, 0.05),
    ],
)
def test_written_models_give_the_reference_values(name, model, expected, share):
    constants = eqdiscover.discover(FOLDER / f"{name}.csv", model=model).constants
    assert {key: constants[key].value for key in expected} == pytest.approx(expected, rel=share)

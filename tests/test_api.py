import json
from pathlib import Path

import numpy as np
import pytest
import sympy

import eqdiscover

FORMAT_1 = Path(__file__).parent / "fixtures" / "format_1"


@pytest.fixture(scope="module")
def found(drift_table):
    return eqdiscover.discover(drift_table, simulate=False)


def test_the_api_and_the_command_agree_exactly(command, drift_table, tmp_path):
    drift_table.to_csv(tmp_path / "run.csv", index=False)
    keys = "noise=0.02", "seed=3", "library.max_degree=2", "method.sweep=5", "simulate=false"
    (expected,) = command("run.csv", *keys)[2].values()
    options = {"noise": 0.02, "seed": 3, "library": {"max_degree": 2}, "simulate": False}
    for data in (tmp_path / "run.csv", drift_table, drift_table.set_index(["x", "t"]).to_xarray()):
        found = eqdiscover.discover(data, method={"name": "stridge", "sweep": 5}, **options)
        record = json.loads((found.save() / "result.json").read_bytes())
        for key in ("equations", "verdict", "reason", "alternatives", "noise", "details"):
            assert record[key] == expected[key]


def test_forms_of_the_equation(found):
    u_t, u_x, u_xx = sympy.symbols("u_t u_x u_xx")
    (equation,) = found.sympy()
    assert equation.lhs == u_t
    assert float(equation.rhs.subs({u_x: 1, u_xx: 10})) == pytest.approx(-0.3, rel=1e-4)
    assert found.latex() == r"u_{t} = - 0.8\,u_{x} + 0.05\,u_{xx}"
    assert repr(found).startswith("u_t = -0.8*u_x + 0.05*u_xx\nsupported")
    assert "<math" in found._repr_html_()


def test_a_saved_result_loads_and_predicts_from_a_new_start(found, tmp_path):
    loaded = eqdiscover.load(found.save(tmp_path))
    assert loaded.result.findings == found.result.findings
    x = np.arange(64) * np.pi / 32
    prediction = loaded.simulate(np.cos(3 * x), t=[0, 1, 4])
    exact = np.exp(-0.05 * 9 * 4) * np.cos(3 * (x - 0.8 * 4))
    np.testing.assert_allclose(prediction["u"].sel(t=4), exact, atol=1e-4)
    copy = loaded.save(tmp_path / "copy")
    for name in ("result.json", "report.html", "data.png"):
        assert (copy / name).read_bytes() == (tmp_path / name).read_bytes()


def test_a_periodic_grid_may_repeat_its_end_point(found):
    x = np.linspace(0, 1, 33)
    prediction = found.simulate({"u": np.sin(2 * np.pi * x)}, t=[0, 0.5], x=x)
    exact = np.exp(-0.1 * np.pi**2) * np.sin(2 * np.pi * (x - 0.4))
    np.testing.assert_allclose(prediction["u"][-1], exact, atol=1e-4)


def test_a_system_of_odes_simulates_from_a_list():
    t = np.linspace(0, 10, 400)
    decay = np.exp(-0.2 * t)
    data = {"t": t, "S": decay * np.cos(2 * t), "E": decay * np.sin(2 * t)}
    found = eqdiscover.discover(data, library={"max_degree": 1}, simulate=False)
    prediction = found.simulate([0, 2], t=[0, 1])
    assert float(prediction["E"][-1]) == pytest.approx(2 * np.exp(-0.2) * np.cos(2), rel=1e-4)


def test_a_stored_result_of_format_1_still_loads():
    loaded = eqdiscover.load(FORMAT_1)
    (equation,) = loaded.equations
    assert (loaded.verdict, str(equation)) == ("ambiguous", "u_t = -u_x")
    assert "u_xxx" in str(loaded.alternatives[0])
    assert loaded.result.truth.terms_match


def test_mistakes_raise_user_errors(drift_table, tmp_path):
    (tmp_path / "result.json").write_text('{"format": 3}')
    for mistake, message in [
        (lambda: eqdiscover.discover(drift_table, method="strige"), "Did you mean 'stridge'"),
        (lambda: eqdiscover.discover(drift_table, library={"max_degre": 2}), "library.max_degree"),
        (lambda: eqdiscover.discover(np.zeros((9, 9))), "Give a path"),
        (lambda: eqdiscover.load(tmp_path), "format 3"),
        (lambda: eqdiscover.load(tmp_path / "absent"), "no result.json"),
    ]:
        with pytest.raises(eqdiscover.UserError, match=message):
            mistake()


def test_shrunken_coefficients_are_judged_as_they_stand(drift_table):
    found = eqdiscover.discover(drift_table, method={"name": "lasso", "alpha": 0.05})
    assert found.verdict != "supported"

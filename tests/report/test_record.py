import json
import math
import threading
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import sympy

import eqdiscover
from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import Variables, symbol
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.report import folder, terminal, typeset
from eqdiscover.report.description import Description
from eqdiscover.report.record import Report
from eqdiscover.result import Constant, Curve, Finding, Result

FIXTURES = Path(__file__).parents[1] / "fixtures"
OBSERVATIONS = Observations(
    (Grid({"t": np.arange(3.0)}, {name: np.arange(3.0) for name in ("y", "Q")}),) * 2, given=("Q",)
)


def full_report():
    """An unmeasured state with a lagged input and a fitted function, and how it is measured."""
    lines = "S_t = 0.6123*Q(t - 15) - f1(S)", "y = 2.0*S"
    state, measured = map(Equation.from_text, lines)
    state = replace(state, stds=tuple(0.02 if c > 0 else math.nan for c in state.coefficients))
    at = np.linspace(0, 4, 3)
    result = Result(
        tuple(Finding(equation, "approximate", "3% is left.") for equation in (state, measured)),
        "trajectory",
        "model",
        constants={"gain": Constant(0.6123, 0.02), "k": Constant((1.5, 2.5), (0.25, math.nan))},
        functions={"f1": Curve("S", at, at / 2, at / 100)},
        misfit=0.031,
        forecast_error=0.052,
        errors={"message": "White noise of 0.1.", "white": {"y": 0.1}},
        invariants=(parse("y - 2*S"),),
        perturbations=((Equation.from_text("S_t = 0.6323*Q(t - 15) - f1(S)"), measured),),
    )
    return Report(result, Description.of(OBSERVATIONS))


def record(path):
    return json.loads((path / "result.json").read_bytes()) | {"versions": None}


def test_format_2_is_written_as_stored_and_round_trips(tmp_path):
    stored = record(FIXTURES / "format_2")
    assert record(folder.write_run(full_report(), tmp_path / "new")) == stored
    loaded = eqdiscover.load(FIXTURES / "format_2")
    assert record(loaded.save(tmp_path / "again")) == stored
    assert stored["constants"]["k"] == {"value": [1.5, 2.5], "std": [0.25, None]}
    assert (loaded.verdict, loaded.misfit, loaded.forecast_error) == ("approximate", 0.031, 0.052)
    assert loaded.constants["gain"] == Constant(0.6123, 0.02)
    assert loaded.functions["f1"].values.tolist() == [0, 1, 2]
    assert loaded.result.perturbations == full_report().result.perturbations
    assert loaded.sympy()[0].has(sympy.Function("f1")(sympy.Symbol("S")))


def test_format_1_keeps_every_field(tmp_path):
    stored = record(FIXTURES / "format_1")
    loaded = eqdiscover.load(FIXTURES / "format_1")
    again = record(loaded.save(tmp_path))
    assert {key: again[key] for key in stored} == stored | {"format": 2}
    assert (loaded.constants, loaded.functions, loaded.misfit) == ({}, {}, None)


def test_the_terminal_notebook_and_page_show_all_of_a_result(tmp_path, capsys):
    report = full_report()
    terminal.show_result(report, folder.write_run(report, tmp_path, OBSERVATIONS))
    notebook = eqdiscover.load(tmp_path)._repr_html_()
    for shown in (capsys.readouterr().out, notebook, (tmp_path / "report.html").read_text()):
        for part in ("0.61*Q(t - 15)", "gain", "1.5 ± 0.25", "3.1%", "5.2%", "White", "-2*S + y"):
            assert part in shown
    assert (tmp_path / "functions.png").exists()


@pytest.mark.parametrize(
    ("line", "latex"),
    [
        ("S_t = -my_Q(t - 15)**2", r"S_{t} = - \textrm{my\_Q}\left(t - 15\right)^{2}"),
        ("u_t = -p_x", "u_{t} = - p_{x}"),
        ("u_next = 2*gamma(u)", r"u_{\textrm{next}} = 2\,\gamma\left(u\right)"),
        ("u_t = max(u, 0)", r"u_{t} = \max\left(0, u\right)"),
    ],
)
def test_every_kind_of_equation_is_typeset(line, latex):
    equation, variables = Equation.from_text(line), Variables(("u", "u_next"), ("t", "x"))
    assert typeset.latex(equation, variables) == latex
    markup = typeset.mathml(equation, variables).replace("<wbr>", "")
    assert ElementTree.fromstring(f"<p>{markup}</p>").find(".//msub") is not None


def test_names_that_sympy_or_the_parser_reserve_load_as_fields(tmp_path):
    equation = Equation(symbol("pi_t"), (symbol("pi") * symbol("E") / symbol("θ"),), (2.0,))
    result = Result((Finding(equation, "supported", ""),), "table", "ols")
    folder.write_run(replace(full_report(), result=result), tmp_path)
    assert eqdiscover.load(tmp_path).equations == (equation,)


def test_the_users_own_pictures_are_no_part_of_a_run(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "holiday.png").write_bytes(b"private")
    assert folder.write_run(full_report(), tmp_path, images={"data": b"png"}) == tmp_path
    copy = eqdiscover.load("~").save("~/copy")
    assert list(copy.glob("*.png")) == [tmp_path / "copy" / "data.png"]


def test_only_a_slow_task_shows_its_progress(monkeypatch, capsys):
    display = terminal.ProgressDisplay()
    with display("Quick", 1) as advance:
        advance()
    monkeypatch.setattr(terminal, "PATIENCE", 0)
    with display("Slow", None):
        for timer in threading.enumerate():
            if isinstance(timer, threading.Timer):
                timer.join()
    assert tuple(capsys.readouterr()) == ("Slow ...\n", "")

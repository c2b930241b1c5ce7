import json
import math
import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.symbols import Variables, symbol
from eqdiscover.data.observations import Grid, Observations, Points
from eqdiscover.report import folder, typeset
from eqdiscover.report.coefficients import csv_text
from eqdiscover.report.description import Description
from eqdiscover.report.pictures import draw_all
from eqdiscover.report.record import Report
from eqdiscover.result import Finding, Result


@pytest.fixture
def report():
    grid = Grid({"t": np.arange(3.0)}, {"N": np.arange(3.0)})
    data = Description.of(Observations((grid,), names={"N": "<script>N</script>"}))
    equation = Equation(symbol("N_t"), (symbol("N"),), (-1e-9,), (math.inf,))
    finding = Finding(equation, "poor_fit", "a < b", test_error=math.nan)
    return Report(Result((finding,), "table", "ols", {"N": np.float32(0.5)}), data)


def test_the_result_is_strict_json(report, tmp_path):
    content = (folder.write_run(report, tmp_path) / "result.json").read_text()
    (equation,) = json.loads(content, parse_constant=pytest.fail)["equations"]
    assert equation["terms"] == [{"term": "N", "coefficient": -1e-9, "std": None}]


def test_a_run_that_breaks_off_leaves_no_result(report, tmp_path, monkeypatch):
    monkeypatch.setattr(folder.page, "page", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        folder.write_run(report, tmp_path)
    assert not (tmp_path / "result.json").exists()


def test_runs_that_finish_together_never_share_a_folder(report, tmp_path):
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda _: folder.write_run(report, tmp_path), range(6)))) == 6


def test_the_page_needs_no_other_file_and_names_stay_text(report, tmp_path):
    page = (folder.write_run(report, tmp_path, images={"data": b"png"}) / "report.html").read_text()
    assert "&lt;script&gt;N" in page
    assert "<script" not in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert csv_text(["a", "b"], [{"a": "=1+1", "b": -2.5}]) == "a,b\n'=1+1,-2.5\n"


def test_typesetting_keeps_names_and_small_numbers():
    variables = Variables(("lambda_", "my_temp", "θ", "E"), ("t", "x"))
    line = "lambda__t = -1e-9*my_temp_xx + 2*sin(θ) + 3*E**2"
    equation = Equation.from_text(line, variables)
    latex, mathml = typeset.latex(equation, variables), typeset.mathml(equation, variables)
    for part in (
        r"\lambda_{t} =",
        r"- 1 \times 10^{-9}\,\textrm{my\_temp}_{xx}",
        r"\theta",
        "E^{2}",
    ):
        assert part in latex
    root = ElementTree.fromstring(f"<p>{mathml.replace('<wbr>', '')}</p>")
    assert {"λ", "my_temp", "θ", "E", "−9"} <= set(root.itertext())


@pytest.mark.parametrize("axes", ["", "t", "tx", "xy", "txy", "txyz"])
def test_data_of_any_dimension_gets_a_picture(axes):
    rng = np.random.default_rng(0)
    runs = [Points({a: rng.random(50) for a in axes}, {n: rng.random(50) for n in "uv"})]
    if axes:
        coordinates = {axis: np.arange(3.0 + k) ** 2 for k, axis in enumerate(axes)}
        values = rng.standard_normal([len(along) for along in coordinates.values()])
        runs.append(Grid(coordinates, {"u": np.where(values > 1, np.nan, values)}))
    for run in runs:
        assert draw_all(Observations((run,)), ())["data"].startswith(b"\x89PNG")

import csv
import shlex
import subprocess
import sys

import pytest
import yaml
from omegaconf import OmegaConf

from eqdiscover.algebra.equation import Equation

QUICK = "simulate=false"


def test_a_benchmark_fills_its_run_folder_as_the_contract_says(command):
    status, output, results = command("problem=kdv")
    ((folder, record),) = results.items()
    assert status == 0
    assert {path.name for path in folder.iterdir()} >= {
        *("result.json", "equation.txt", "equation.tex", "coefficients.csv", "config.yaml"),
        *("report.html", "lambda_sweep.png", "data.png"),
    }
    assert (record["format"], record["verdict"], record["alternatives"]) == (2, "supported", [])
    assert record["truth"]["terms_match"] is True
    assert set(record["seconds"]) >= {
        "features",
        "method",
        "judge",
        "simulation",
        "report",
        "total",
    }
    (equation,) = record["equations"]
    saved = {term["term"]: term["coefficient"] for term in equation["terms"]}
    assert {term["term"]: term["true"] for term in equation["terms"]} == {"u*u_x": -6, "u_xxx": -1}
    for line in (f"u_t = {equation['rhs']}", (folder / "equation.txt").read_text()):
        assert {str(t): c for t, c in Equation.from_text(line).by_term().items()} == saved
    rows = csv.DictReader((folder / "coefficients.csv").read_text().splitlines())
    assert {row["term"]: float(row["coefficient"]) for row in rows} == saved
    assert f"outputs/{folder.name}" in output.out


@pytest.mark.parametrize("name", ["données (1), [a] 'b'.csv", "nu=0.1 ${x} \\${y} \\.csv"])
def test_any_path_works_and_the_saved_command_repeats_the_run(name, command, drift_table, tmp_path):
    drift_table.to_csv(tmp_path / name, index=False)
    status, output, results = command(name, "library.extra=[sin(u),u^4]", QUICK)
    (record,) = results.values()
    assert status == 0
    assert output.out.index("41 x 64") < output.out.index("u_t =")
    assert record["truth"] is None
    assert {term["term"] for term in record["equations"][0]["terms"]} == {"u_x", "u_xx"}
    (repeated,) = command(*shlex.split(record["command"])[1:])[2].values()
    assert repeated["equations"] == record["equations"]
    (folder,) = results
    assert OmegaConf.load(folder / "config.yaml").problem.path == name


def test_the_saved_command_repeats_a_run_on_files_with_apostrophes(command, drift_table, tmp_path):
    names = ["Bob's, first.csv", "Al's, too.csv"]
    for name in names:
        drift_table.to_csv(tmp_path / name, index=False)
    (record,) = command(*names, QUICK)[2].values()
    (repeated,) = command(*shlex.split(record["command"])[1:])[2].values()
    assert repeated["config"]["problem"]["path"] == names


@pytest.mark.parametrize(
    ("typed", "model"),
    [
        ("S_t = -beta*S*I/763; I_t = beta*S*I/763 - gamma*I; S(0) = 760", None),
        ("u_t = -c*u*u_x + ...", None),
        ("a_t = -max(a, 0)\nb_t = k(run)*Q(t - lag)", None),
        ("[a_t = min(a, b), b_t = -k*a]", ["a_t = min(a, b)", "b_t = -k*a"]),
    ],
)
def test_a_model_and_its_constants_pass_through_hydra(typed, model, command):
    _, output, _ = command(f"model={typed}", "constants.K=0.1", "constants.c=[0,5]", "--cfg", "job")
    config = yaml.safe_load(output.out)
    assert (config["model"], config["constants"]) == (model or typed, {"K": 0.1, "c": [0, 5]})


@pytest.mark.parametrize("name", ["coefficients.csv", "config.yaml"])
def test_no_file_of_the_users_is_replaced(name, command, drift_table, tmp_path):
    drift_table.to_csv(tmp_path / name, index=False)
    (tmp_path / "run_2").write_text("a file")
    (tmp_path / "run_3").mkdir()
    (tmp_path / "run_3" / "data.png").write_text("a picture")
    before = (tmp_path / name).read_bytes()
    _, _, results = command(name, "hydra.run.dir=.", QUICK)
    assert list(results) == [tmp_path / "run_4"]
    assert (tmp_path / name).read_bytes() == before


def test_a_folder_that_cannot_be_written_is_found_before_the_search(command, monkeypatch):
    def refuse(**_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    for flags in ([], ["-m"]):
        status, output, _ = command("problem=wave", *flags)
        (line,) = output.err.splitlines()
        assert (status, output.out) == (1, "")
        assert "Permission denied" in line


def test_a_tiny_coefficient_is_printed(command, drift_table, tmp_path):
    drift_table.eval("t = t * 5e7").to_csv(tmp_path / "slow.csv", index=False)
    _, output, _ = command("slow.csv", QUICK)
    assert "1e-09*u_xx" in output.out


def test_a_reused_folder_keeps_the_earlier_run(command, tmp_path):
    command("problem=wave", "hydra.run.dir=my run (1)", QUICK)
    before = {path: path.read_bytes() for path in (tmp_path / "my run (1)").iterdir()}
    _, output, results = command("problem=heat", "hydra.run.dir=my run (1)", QUICK)
    assert list(results) == [tmp_path / "my run (1)" / "run_2"]
    assert "run_2" in output.out
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_preset_sets_the_papers_stencils(command):
    (record,) = command("experiment=vaddireddy2020", "problem=burgers_i", QUICK)[2].values()
    assert record["config"]["features"]["order"] == 2
    assert record["truth"]["terms_match"]


def test_a_users_own_yaml_is_found_wherever_the_flag_stands(command, tmp_path):
    (tmp_path / "mine" / "method").mkdir(parents=True)
    (tmp_path / "mine" / "method" / "pinned.yaml").write_text(
        "defaults: [stridge, _self_]\nlam: 0.5"
    )
    (record,) = command("problem=wave", "-cd", "mine", "method=pinned", QUICK)[2].values()
    assert record["config"]["method"]["lam"] == 0.5
    assert "-cd" in record["command"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("problem=kvd", "Did you mean 'kdv'"),
        ("metod=gep", "Did you mean 'method'"),
        ("library.max_degre=2", "Did you mean 'library.max_degree'"),
        ("max_degree=2", "Did you mean 'library.max_degree'"),
        ("+library.size=2", "unknown key"),
        ("method=ols method.sweep=3", "method=auto"),
        ("method.lam=small", "give a number"),
        ("refine=maybe", "give true or false"),
        ("problem=wave,kdv", "Add -m"),
        ("noise=(", "cannot read"),
        ("kdv", "Did you mean problem=kdv"),
        ("problem=file", "Give a file"),
        ("absent.csv", "no such file"),
        ("library.max_degree=12", "limit"),
        ("target=__import__('os')", "__import__"),
        ("method._target_=os.getcwd", "dataclass"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_folder(arguments, message, command, tmp_path):
    status, output, _ = command(*arguments.split())
    (line,) = output.err.splitlines()
    assert status == 1
    assert message in line
    assert not list(tmp_path.glob("outputs/*"))


@pytest.mark.parametrize(("times", "places"), [(3, 4), (2, 64)])
def test_too_few_points_are_refused(times, places, command, drift_table, tmp_path):
    kept = drift_table.query("t < @times * 0.05 - 0.01 and x < @places * 0.098")
    kept.to_csv(tmp_path / "few.csv", index=False)
    status, output, _ = command("few.csv")
    assert status == 1
    assert "more points" in output.err


def test_help_is_short_and_needs_no_numerical_library():
    run = [sys.executable, "-X", "importtime", "-m", "eqdiscover", "--help"]
    done = subprocess.run(run, capture_output=True, text=True, check=True)
    assert len(done.stdout.splitlines()) <= 60
    assert "sine_gordon" in done.stdout
    assert "numpy" not in done.stderr


def test_a_plain_run_imports_no_heavy_library(tmp_path):
    run = [sys.executable, "-X", "importtime", "-m", "eqdiscover", "problem=wave"]
    done = subprocess.run(run, capture_output=True, text=True, check=True, cwd=tmp_path)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"torch", "geppy", "sklearn", "numba", "pandas", "xarray"}

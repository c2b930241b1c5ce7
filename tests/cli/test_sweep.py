import csv
import shlex
import subprocess

import pytest


def summary(folder):
    (path,) = folder.glob("outputs/*/summary.csv")
    assert path.with_suffix(".png").exists()
    return list(csv.DictReader(path.read_text().splitlines()))


def test_each_job_gets_a_folder_and_a_row(command, tmp_path):
    sweep = "-m", "problem=wave,kdv", "method.lam=1e-6,1e-3", "simulate=false"
    status, output, results = command(*sweep)
    rows = summary(tmp_path)
    assert (status, len(results)) == (0, 4)
    assert [(row["problem"], float(row["method.lam"])) for row in rows] == [
        (problem, lam) for problem in ("wave", "kdv") for lam in (1e-6, 1e-3)
    ]
    assert "simulate" not in rows[0]
    assert all(row["equation"] in output.out for row in rows)


@pytest.mark.parametrize("launcher", ["basic", "joblib", "submitit_local"])
def test_a_failed_job_is_a_row_and_loses_no_other(launcher, command, tmp_path):
    sweep = "problem=wave", "target=v_t,u_t", "simulate=false", f"hydra/launcher={launcher}", "-m"
    status, _, results = command(*sweep)
    failed, finished = summary(tmp_path)
    assert (status, len(results)) == (1, 1)
    assert (failed["verdict"], finished["verdict"]) == ("failed", "ambiguous")
    assert "unknown symbol 'v_t'" in failed["reason"]


def test_a_reused_sweep_folder_keeps_the_earlier_sweep(command, tmp_path):
    sweep = "-m", "simulate=false", "hydra.sweep.dir=study"
    command(*sweep, "problem=wave")
    before = (tmp_path / "study" / "summary.csv").read_text()
    command(*sweep, "problem=heat")
    assert (tmp_path / "study" / "summary.csv").read_text() == before
    assert "heat" in (tmp_path / "study" / "run_2" / "summary.csv").read_text()


@pytest.mark.parametrize("name", ["multirun.yaml", "summary.png"])
def test_a_sweep_replaces_no_file_and_sums_up_its_own_jobs_only(name, command, tmp_path):
    command("-m", "problem=heat", "simulate=false", "hydra.sweep.dir=study/earlier")
    (tmp_path / "study" / name).write_text("mine")
    _, output, results = command(
        "-m", "problem=wave", "simulate=false", "hydra.sweep.dir=${oc.select:absent,study}"
    )
    assert (tmp_path / "study" / name).read_text() == "mine"
    assert list(results) == [tmp_path / "study" / "run_2" / "0"]
    assert "heat" not in output.out


def test_models_and_constants_can_be_swept_and_repeated(command, tmp_path):
    models = ["u_t = -c*u_x", "u_t = -c*max(u_x, -99) + ..."]
    sweep = "-m", "problem=wave", f"model={','.join(models)}", "constants.c=[0,5]", "simulate=false"
    record, *_ = command(*sweep)[2].values()
    assert [row["model"] for row in summary(tmp_path)] == models
    (repeated,) = command(*shlex.split(record["command"])[1:])[2].values()
    assert repeated["config"] == record["config"]
    assert repeated["config"]["constants"] == {"c": [0, 5]}


def test_a_lost_task_is_a_row_and_the_others_are_awaited(command, tmp_path, monkeypatch):
    local = pytest.importorskip("submitit.local.local")
    start_task, doomed = local.start_controller, [subprocess.Popen(["false"])]
    monkeypatch.setattr(
        local, "start_controller", lambda *a, **k: doomed.pop() if doomed else start_task(*a, **k)
    )
    monkeypatch.setattr(local.LocalJob, "_results_timeout_s", 0)
    sweep = "problem=wave", "seed=0,1", "simulate=false", "hydra/launcher=submitit_local", "-m"
    status, output, _ = command(*sweep)
    assert (status, len(output.err.splitlines())) == (1, 1)
    rows = [(row["seed"], row["verdict"]) for row in summary(tmp_path)]
    assert rows == [("0", "failed"), ("1", "ambiguous")]


def test_a_machine_without_slurm_gets_one_line(command, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, output, _ = command("-m", "problem=wave", "hydra/launcher=submitit_slurm")
    (line,) = output.err.splitlines()
    assert status == 1
    assert "no Slurm" in line


def test_slurm_jobs_ask_for_cores_and_keep_to_them(command):
    config = command("hydra/launcher=submitit_slurm", "--cfg", "hydra")[1].out
    assert "cpus_per_task: 2" in config
    assert "OMP_NUM_THREADS" in config

import csv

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


def test_slurm_jobs_ask_for_cores_and_keep_to_them(command):
    config = command("hydra/launcher=submitit_slurm", "--cfg", "hydra")[1].out
    assert "cpus_per_task: 2" in config
    assert "OMP_NUM_THREADS" in config

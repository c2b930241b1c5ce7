"""The summary of a sweep, gathered from the `job.json` that each job leaves in its folder."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from eqdiscover.report import terminal
from eqdiscover.report.coefficients import csv_text
from eqdiscover.report.folder import write_json
from eqdiscover.report.pictures import png
from eqdiscover.report.plots import sweep_summary
from eqdiscover.report.record import Record, plain
from eqdiscover.result import Result

JOB = "job.json"
OUTCOME = (
    "verdict",
    "equation",
    "terms_match",
    "max_relative_error",
    "test_error",
    "seconds",
    "reason",
    "folder",
)


def write_job(
    folder: Path, number: int, overrides: Mapping[str, str], ending: Result | str
) -> None:
    """Record a job's result, or else the reason why it has none."""
    outcome = (
        {"verdict": "failed", "reason": ending} if isinstance(ending, str) else _outcome(ending)
    )
    job = {"number": number, "overrides": overrides, **outcome, "folder": str(folder)}
    write_json(folder / JOB, plain(job))


def summarise(folder: Path) -> int:
    """Print the table, write `summary.csv` and `summary.png`, and count the failed jobs."""
    jobs = [json.loads(path.read_bytes()) for path in folder.rglob(JOB)]
    if not jobs:
        return 0
    jobs.sort(key=lambda job: job["number"])
    swept = _swept_keys([job["overrides"] for job in jobs])
    rows = [job["overrides"] | job for job in jobs]
    (folder / "summary.csv").write_text(csv_text([*swept, *OUTCOME], rows), encoding="utf-8")
    (folder / "summary.png").write_bytes(png(sweep_summary.figure(rows, swept)))
    cells = [[*(row.get(key, "") for key in swept), *_shown(row)] for row in rows]
    terminal.console().print(terminal.table([*swept, "verdict", "error", "equation"], cells))
    terminal.show_path("Summary", folder / "summary.csv")
    return sum(row["verdict"] == "failed" for row in rows)


def _outcome(result: Result) -> Record:
    errors = [f.test_error for f in result.findings if f.test_error is not None]
    return {
        "verdict": result.verdict,
        "equation": "; ".join(map(str, result.equations)),
        "terms_match": result.truth and result.truth.terms_match,
        "max_relative_error": result.truth and result.truth.max_relative_error,
        "test_error": max(errors, default=None),
        "seconds": round(result.seconds["total"], 3),
        "reason": result.reason,
    }


def _swept_keys(overrides: Sequence[Mapping[str, str]]) -> list[str]:
    """The keys that vary between the jobs, or all of them if none does."""
    keys = list(dict.fromkeys(key for entry in overrides for key in entry))
    return [key for key in keys if len({entry.get(key) for entry in overrides}) > 1] or keys


def _shown(row: Record) -> list[str]:
    error = row.get("max_relative_error")
    if row.get("terms_match") is False:
        score = "wrong terms"
    else:
        score = "" if error is None else f"{100 * error:.2g}%"
    return [row["verdict"], score, row.get("equation") or row["reason"]]

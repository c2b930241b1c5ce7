"""The summary of a sweep, gathered from the record that each of its jobs leaves."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from eqdiscover.report import terminal
from eqdiscover.report.coefficients import csv_text
from eqdiscover.report.folder import write_json
from eqdiscover.report.pictures import png
from eqdiscover.report.places import JOB_RECORDS
from eqdiscover.report.plots import sweep_summary
from eqdiscover.report.record import Record, plain
from eqdiscover.result import Result

OUTCOME = (
    "verdict",
    "equation",
    "terms_match",
    "max_relative_error",
    "test_error",
    "seconds",
    "reason",
    "folder",
    "misfit",
    "forecast_error",
)


def write_job(
    sweep: Path, number: int, overrides: Mapping[str, str], folder: Path, ending: Result | str
) -> None:
    """Record a job's result, or else the reason why it has none."""
    job = _job(number, overrides, ending) | {"folder": str(folder)}
    write_json(sweep / JOB_RECORDS / f"{number}.json", plain(job))


def summarise(folder: Path, planned: Sequence[Mapping[str, str]]) -> int:
    """Print the table, write `summary.csv` and `summary.png`, and count the failed jobs.

    `planned` holds the overrides of every job, so that one that never started has a row too.
    """
    by_number = {n: _job(n, keys, "The job never started.") for n, keys in enumerate(planned)}
    for path in (folder / JOB_RECORDS).glob("*.json"):
        by_number[int(path.stem)] = json.loads(path.read_bytes())
    jobs = [by_number[number] for number in sorted(by_number)]
    swept = _swept_keys([job["overrides"] for job in jobs])
    rows = [job["overrides"] | job for job in jobs]
    (folder / "summary.csv").write_text(csv_text([*swept, *OUTCOME], rows), encoding="utf-8")
    (folder / "summary.png").write_bytes(png(sweep_summary.figure(rows, swept)))
    cells = [[*(row.get(key, "") for key in swept), *_shown(row)] for row in rows]
    terminal.console().print()
    terminal.console().print(terminal.table([*swept, "verdict", "error", "equation"], cells))
    terminal.show_path("Summary", folder / "summary.csv")
    return sum(row["verdict"] == "failed" for row in rows)


def _job(number: int, overrides: Mapping[str, str], ending: Result | str) -> Record:
    failure = {"verdict": "failed", "reason": ending}
    outcome = failure if isinstance(ending, str) else _outcome(ending)
    return {"number": number, "overrides": overrides, **outcome}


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
        "misfit": result.misfit,
        "forecast_error": result.forecast_error,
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

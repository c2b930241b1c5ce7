"""`make tables`: do the runs behind the papers' tables, except those that are done already."""

import argparse
import contextlib
import io
import shlex
import shutil
import sys
import time
import traceback
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import joblib

from eqdiscover import cli
from eqdiscover.papers.tables.lists import Overrides, folder_name, read_tables
from eqdiscover.papers.tables.pages import write_pages
from eqdiscover.report.places import RESULT

LISTS = Path("experiments/tables")
OUTPUT = Path("outputs/tables")
PAGE = Path("docs/tables.md")


def main(argv: Sequence[str]) -> int:
    lists = {path.stem: path for path in sorted(LISTS.glob("*.yaml"))}
    parser = argparse.ArgumentParser(prog="python -m eqdiscover.cli.tables", description=__doc__)
    parser.add_argument("names", nargs="*", default=list(lists), help=", ".join(lists))
    parser.add_argument("--fresh", action="store_true", help="repeat the finished runs too")
    parser.add_argument(
        "--list", action="store_true", help="print the runs that are left, and stop"
    )
    options = parser.parse_args(argv)
    if not lists or not set(options.names) <= set(lists):
        parser.error(f"name lists in {LISTS.absolute()}: {', '.join(lists) or 'there are none'}")
    runs = OUTPUT / "runs"
    batches = _batches([lists[name] for name in options.names], runs, options.fresh)
    if options.list:
        print(*(shlex.join(run) for batch in batches for run in batch.values()), sep="\n")
        return 0
    for folder in chain(*batches):  # all at once, so that a fresh start can be resumed as well
        shutil.rmtree(folder, ignore_errors=True)
    workers = joblib.Parallel(n_jobs=max(1, min(len(batches), joblib.cpu_count())), batch_size=1)
    failures = sum(workers(joblib.delayed(_run_batch)(batch) for batch in batches))
    write_pages(read_tables(lists.values()), runs, PAGE, OUTPUT / "tables.tex")
    print(
        f"Wrote {PAGE} and {OUTPUT / 'tables.tex'}." + f" {failures} runs failed." * bool(failures)
    )
    return int(failures > 0)


def _batches(lists: Sequence[Path], runs: Path, fresh: bool) -> list[dict[Path, Overrides]]:
    """The runs to do by their folders, with the largest batch first.

    A problem's runs share cached simulations and samples, so they make one batch, for one process.
    """
    wanted = {runs / folder_name(run): run for table in read_tables(lists) for run in table.runs()}
    batches: dict[Overrides, dict[Path, Overrides]] = {}
    for folder, run in wanted.items():
        if fresh or not (folder / RESULT).exists():
            problem = tuple(key for key in run if key.startswith("problem="))
            batches.setdefault(problem, {})[folder] = run
    return sorted(batches.values(), key=len, reverse=True)


def _run_batch(batch: dict[Path, Overrides]) -> int:
    failures = 0
    for index, (folder, run) in enumerate(batch.items(), start=1):
        start = time.perf_counter()
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                status = cli.main([*run, f"hydra.run.dir={folder}"])
        except Exception:
            traceback.print_exc()
            status = 1
        if status == cli.INTERRUPTED:
            raise KeyboardInterrupt
        failures += bool(status)
        outcome = "FAILED" if status else f"{time.perf_counter() - start:.1f} s"
        print(f"[{index}/{len(batch)}] {shlex.join(run)}: {outcome}", flush=True)
    return failures


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

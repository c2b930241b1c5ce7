"""What the command prints."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from eqdiscover.progress import Advance
from eqdiscover.report import coefficients
from eqdiscover.report.description import Description
from eqdiscover.report.record import Report
from eqdiscover.result import Score

if TYPE_CHECKING:
    from rich.progress import TaskID

COLOURS = {
    "supported": "green",
    "approximate": "cyan",
    "ambiguous": "yellow",
    "poor_fit": "red",
    "failed": "red",
}
PATIENCE = 2.0
MOST_RUNS = 20
LABEL_WIDTH = 13
UNWRAPPED = 10_000


def console(*, stderr: bool = False) -> Console:
    """Users' names are never markup, and only a terminal gets its lines wrapped."""
    screen = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not screen.is_terminal:
        screen.width = UNWRAPPED
    return screen


def show_data(source: str, data: Description) -> None:
    _show_lines({"Read": source} | data.lines())
    _show_list("Note", data.notes)


def show_result(report: Report, folder: Path) -> None:
    result, screen = report.result, console()
    _show_lines(report.lines())
    screen.print()
    for equation in result.equations:
        screen.print(f"  {equation}", style="bold", soft_wrap=True)
    screen.print()
    for headings, rows in coefficients.tables(result):
        if headings[0] == "run" and len(rows) > MOST_RUNS:
            rows = [*rows[:MOST_RUNS], ["...", f"all {len(rows)} are in report.html"]]
        screen.print(table(headings, rows))
    verdict = Text.assemble(
        (result.verdict, f"bold {COLOURS[result.verdict]}"), ": ", result.reason
    )
    _show_line("Verdict", verdict)
    _show_lines(report.quality())
    _show_list("Rivals", [str(rival) for rival in result.alternatives])
    if result.truth:
        _show_list("Truth", [*map(str, result.truth.equations), truth_sentence(result.truth)])
    _show_list("Note", report.messages)
    show_path("Saved in", folder)


def truth_sentence(truth: Score) -> str:
    if not truth.terms_match:
        return "The terms found differ from the true ones."
    return f"The terms match, and the worst error is {100 * truth.max_relative_error:.2g}%."


def show_path(label: str, path: Path) -> None:
    """A path on one line, so that it can be copied."""
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    console().print(Text(label.ljust(LABEL_WIDTH), "dim") + str(shown), soft_wrap=True)


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Padding:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim")
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(cell, COLOURS.get(cell, "")) for cell in row))
    return Padding(grid, (0, 2, 1, 2), expand=False)


class ProgressDisplay:
    """Shows a task once it has lasted `PATIENCE` seconds: as a bar on a terminal, else as a line.

    Tasks may be nested. The line goes with the rest of the output, so that errors stand alone.
    """

    def __init__(self) -> None:
        from rich import progress

        self.lock = threading.Lock()
        self.announced: set[str] = set()
        self.bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=console(stderr=True),
            transient=True,
            refresh_per_second=4,
        )

    @contextmanager
    def __call__(self, description: str, total: int | None) -> Iterator[Advance]:
        task = self.bars.add_task(description, total=total, visible=False)
        timer = threading.Timer(PATIENCE, self._show, (task, description))
        timer.start()
        try:
            yield lambda: self.bars.advance(task)
        finally:
            timer.cancel()
            timer.join()
            with self.lock:
                self.bars.remove_task(task)
                if self.bars.live.is_started and not self.bars.tasks:
                    self.bars.stop()

    def _show(self, task: "TaskID", description: str) -> None:
        with self.lock:
            if self.bars.console.is_terminal:
                self.bars.update(task, visible=True)
                self.bars.start()
            elif description not in self.announced:
                self.announced.add(description)
                console().print(f"{description} ...")


def _show_lines(lines: Mapping[str, str]) -> None:
    for label, line in lines.items():
        _show_line(label, Text(line))


def _show_list(label: str, entries: Sequence[str]) -> None:
    for index, entry in enumerate(entries):
        _show_line("" if index else label, Text(entry))


def _show_line(label: str, line: Text) -> None:
    screen = console()
    for index, part in enumerate(line.wrap(screen, max(screen.width - LABEL_WIDTH, 20))):
        part.rstrip()
        screen.print(Text.assemble((("" if index else label).ljust(LABEL_WIDTH), "dim"), part))

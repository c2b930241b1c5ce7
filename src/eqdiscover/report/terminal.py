"""What the command prints."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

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

COLOURS = {"supported": "green", "ambiguous": "yellow", "poor_fit": "red", "failed": "red"}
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
    headings, cells = coefficients.shown(result)
    screen.print(table(headings, cells) if cells else "")
    verdict = Text.assemble(
        (result.verdict, f"bold {COLOURS[result.verdict]}"), ": ", result.reason
    )
    _show_line("Verdict", verdict)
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
    return Padding(grid, (1, 2), expand=False)


class ProgressDisplay:
    """Bars on a terminal, for tasks that may be nested. Elsewhere, one line as each task starts."""

    def __init__(self) -> None:
        from rich import progress

        self.screen = console(stderr=True)
        self.announced: set[str] = set()
        self.bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=self.screen,
            transient=True,
            refresh_per_second=4,
        )

    @contextmanager
    def __call__(self, description: str, total: int | None) -> Iterator[Advance]:
        if not self.screen.is_terminal:
            if description not in self.announced:
                self.announced.add(description)
                self.screen.print(f"{description} ...")
            yield lambda: None
            return
        task = self.bars.add_task(description, total=total)
        self.bars.start()
        try:
            yield lambda: self.bars.advance(task)
        finally:
            self.bars.remove_task(task)
            if not self.bars.tasks:
                self.bars.stop()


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

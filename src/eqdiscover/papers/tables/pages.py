"""The tables as one Markdown page and one LaTeX document."""

import shutil
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from eqdiscover.papers.tables.cells import Cell, filled
from eqdiscover.papers.tables.lists import Table, folder_name, overrides
from eqdiscover.report.typeset import latex_text

PAPERS = {
    "vaddireddy2020": "Vaddireddy, Rasheed, Staples and San (2020)",
    "bonneville2021": "Bonneville and Earls (2021)",
}
INTRODUCTION = """\
# The papers' tables

`make tables` writes this page, and the same tables as LaTeX in `outputs/tables/tables.tex`, from
the lists of runs in `experiments/tables/`. Rows marked "Paper" are the authors' figures, with the
[errata](errata.md) applied. "Worst error" is the largest relative error of a true term's
coefficient, or of the values for a source term. A row over several seeds gives the median, and the
equation of the median run. A paper's settings are those of its presets in `experiments/`."""
PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm,landscape]{geometry}
\usepackage{amsmath,amssymb,booktabs,tabularx}
\begin{document}"""


def write_pages(tables: Sequence[Table], runs: Path, markdown: Path, tex: Path) -> None:
    """Write both pages. Pictures are copied to a folder named after the Markdown page."""
    parts, tex_parts = [INTRODUCTION], [PREAMBLE]
    for paper, group in groupby(tables, key=lambda table: table.paper):
        parts.append(f"## {PAPERS.get(paper, paper)}")
        tex_parts.append(f"\\section*{{{latex_text(PAPERS.get(paper, paper))}}}")
        for table in group:
            parts += [f"### {table.title}", table.note]
            if table.rows:
                rows = filled(table, runs)
                parts.append(_markdown(rows))
                tex_parts.append(_latex(table, rows))
            parts += _pictures(table, runs, markdown.with_suffix(""))
    for path, pieces in ((markdown, parts), (tex, [*tex_parts, "\\end{document}"])):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join(filter(None, pieces)) + "\n", encoding="utf-8")


def _markdown(rows: list[list[Cell]]) -> str:
    lines = ["| " + " | ".join(cell.markdown for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def _latex(table: Table, rows: list[list[Cell]]) -> str:
    # The column of equations takes the spare width, and wraps.
    paths = [""] * len(table.across) or list(table.columns.values())
    columns = "l" + "".join("X" if path == "equation" else "l" for path in paths)
    opening = "{tabularx}{\\linewidth}" if "X" in columns else "{tabular}"
    heading, *lines = (" & ".join(cell.latex for cell in row) + " \\\\" for row in rows)
    return "\n".join(
        [
            f"\\subsection*{{{latex_text(table.title)}}}",
            f"\\begin{opening}{{{columns}}}",
            *("\\toprule", heading, "\\midrule", *lines, "\\bottomrule"),
            "\\end{tabularx}" if "X" in columns else "\\end{tabular}",
        ]
    )


def _pictures(table: Table, runs: Path, folder: Path) -> Iterator[str]:
    for index, picture in enumerate(table.pictures, start=1):
        source = runs / folder_name(overrides(picture.run)) / f"{picture.picture}.png"
        copy = folder / f"{table.paper}_{table.number}_{index}.png"
        if source.exists():
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
            yield f"![{picture.caption}]({folder.name}/{copy.name})\n\n{picture.caption}"
        else:
            yield f"{picture.caption}: not run."

"""The lists in `experiments/tables/`, and the runs that each table needs."""

import hashlib
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

Overrides = tuple[str, ...]

USUAL_COLUMNS = {
    "Equation": "equation",
    "Worst error": "truth.max_relative_error",
    "Right terms": "truth.terms_match",
    "Verdict": "verdict",
}


@dataclass(frozen=True, kw_only=True)
class Row:
    """Figures from a paper in `cells`, or else a `run`, which is repeated over `seeds`."""

    label: str
    cells: Sequence[Any] = ()
    run: str | None = None
    seeds: int | None = None
    seed_key: str = "seed"
    value: str | None = None


@dataclass(frozen=True, kw_only=True)
class Picture:
    run: str
    picture: str
    caption: str


class Query(NamedTuple):
    """One cell: a dotted path in the `result.json` of these runs."""

    runs: list[Overrides]
    path: str


@dataclass(frozen=True, kw_only=True)
class Table:
    """Each of `columns` is a path. Each of `across` adds overrides, and shows the path `value`."""

    paper: str
    number: float
    title: str = ""
    note: str = ""
    columns: Mapping[str, str] = field(default_factory=USUAL_COLUMNS.copy)
    across: Mapping[str, str] = field(default_factory=dict)
    value: str = "truth.l2_error"
    rows: Sequence[Row] = ()
    pictures: Sequence[Picture] = ()

    @property
    def headings(self) -> list[str]:
        return [str(heading) for heading in self.across or self.columns]

    def queries(self, row: Row) -> list[Query]:
        if row.run is None:
            return []
        seeds = [f"{row.seed_key}={seed}" for seed in range(row.seeds or 0)] or [""]
        cells = [(extra, row.value or self.value) for extra in self.across.values()]
        return [
            Query([overrides(f"{row.run} {extra} {seed}") for seed in seeds], path)
            for extra, path in cells or [("", path) for path in self.columns.values()]
        ]

    def runs(self) -> list[Overrides]:
        in_rows = [run for row in self.rows for query in self.queries(row) for run in query.runs]
        return list(dict.fromkeys([*in_rows, *(overrides(p.run) for p in self.pictures)]))


def overrides(run: str) -> Overrides:
    return tuple(shlex.split(run))


def folder_name(run: Overrides) -> str:
    """A readable name that the order of the overrides does not change."""
    ordered = sorted(run)
    words = re.sub(r"[^\w.]+", "-", " ".join(entry.partition("=")[2] for entry in ordered))
    return f"{words[:80]}-{hashlib.sha256(repr(ordered).encode()).hexdigest()[:8]}"


def read_tables(paths: Iterable[Path]) -> list[Table]:
    """The tables of the lists in order. Those of one paper and number become one."""
    merged: dict[tuple[str, float], dict[str, Any]] = {}
    for path in paths:
        content = yaml.safe_load(path.read_text(encoding="utf-8"))
        for entry in content["tables"]:
            keys = merged.setdefault((content["paper"], entry["number"]), {})
            keys |= entry | {
                "paper": content["paper"],
                "note": f"{keys.get('note', '')} {entry.get('note', '')}".strip(),
                "rows": [*keys.get("rows", ()), *(Row(**row) for row in entry.get("rows", ()))],
                "pictures": [
                    *keys.get("pictures", ()),
                    *(Picture(**picture) for picture in entry.get("pictures", ())),
                ],
            }
    # The papers' names end in their years.
    return [Table(**merged[key]) for key in sorted(merged, key=lambda k: (k[0][-4:], *k))]

from pathlib import Path

from eqdiscover.cli import tables
from eqdiscover.papers.tables.lists import read_tables

FIRST = """
paper: vaddireddy2020
tables:
  - number: 5
    title: "Table V: 5% & more"
    rows:
      - {label: Paper, cells: ["u_t = -1.00*u_x"]}
      - {label: Ours, run: problem=wave simulate=false, seeds: 2}
  - number: 6
    title: Matrix
    value: config.library.max_degree
    across: {one: library.max_degree=1, absurd: library.max_degree=99}
    rows: [{label: Degree, run: problem=wave simulate=false}]
"""
SECOND = """
paper: vaddireddy2020
tables:
  - number: 5
    pictures: [{run: simulate=false seed=0 problem=wave, picture: data, caption: The wave}]
"""
RESTARTS = """
paper: vaddireddy2020
tables:
  - number: 1
    title: Restarts
    columns: {Runs needed: runs_needed}
    rows:
      - {label: Right, run: problem=wave simulate=false, seeds: 2}
      - {label: Wrong, run: "problem=wave simulate=false library.only=[u]", seeds: 2}
"""


def test_tables_are_merged_filled_and_resumed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tables.LISTS.mkdir(parents=True)
    (tables.LISTS / "first.yaml").write_text(FIRST)
    (tables.LISTS / "second.yaml").write_text(SECOND)
    assert tables.main(["first"]) == 1
    page, tex = tables.PAGE.read_text(), (tables.OUTPUT / "tables.tex").read_text()
    assert "| Truth | `u_t = -u_x` |" in page
    assert "| 2 of 2 | ambiguous |" in page
    assert "| Degree | 1 | not run |" in page
    assert "![The wave](tables/vaddireddy2020_5_1.png)" in page
    assert r"Table V: 5\% \& more" in tex
    assert r"Paper & $u_{t} = - u_{x}$" in tex
    capsys.readouterr()
    tables.main(["--list"])
    assert capsys.readouterr().out == "problem=wave simulate=false library.max_degree=99\n"


def test_runs_needed_is_the_runs_for_each_right_one_or_else_the_budget(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables.LISTS.mkdir(parents=True)
    (tables.LISTS / "restarts.yaml").write_text(RESTARTS)
    assert tables.main([]) == 0
    assert "| Right | 1 |\n| Wrong | over 2 |" in tables.PAGE.read_text()


def test_the_runs_of_one_problem_are_one_batch_across_lists(tmp_path):
    lists = sorted((Path(__file__).parents[2] / tables.LISTS).glob("*.yaml"))
    batches = tables._batches(lists, tmp_path, fresh=False)
    problems = [
        {key for run in batch.values() for key in run if key.startswith("problem=")}
        for batch in batches
    ]
    assert all(len(own) == 1 for own in problems)
    assert len(set.union(*problems)) == len(batches)


def test_every_listed_table_has_a_title_and_runs():
    listed = read_tables((Path(__file__).parents[2] / tables.LISTS).glob("*.yaml"))
    assert listed
    assert all(table.title and table.runs() for table in listed)

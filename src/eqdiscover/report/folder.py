"""The run folder."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import yaml

from eqdiscover.data.observations import Observations
from eqdiscover.errors import UserError
from eqdiscover.model.equation import text
from eqdiscover.report import coefficients, page, pictures, typeset
from eqdiscover.report.places import RESULT, claim
from eqdiscover.report.record import Report, from_record, plain, to_record
from eqdiscover.stopwatch import timed


def write_run(
    report: Report,
    folder: Path,
    observations: Observations | None = None,
    images: Mapping[str, bytes] | None = None,
) -> Path:
    """Write a run, and return its folder: `folder`, or one inside it if that holds a run already.

    With `observations` the pictures are drawn; a run that was read back brings its `images`.
    """
    folder, result = claim(folder), report.result
    spent = {"report": 0.0}
    with timed(spent, "report"):
        if observations is not None:
            images = pictures.draw_all(observations, result.details)
            pictures.save_extras(result.details, folder)
        for stem, image in (images or {}).items():
            (folder / f"{stem}.png").write_bytes(image)
        for name, content in _texts(report, images or {}).items():
            (folder / name).write_text(content, encoding="utf-8", errors="replace")
    if observations is not None:
        spent["total"] = result.seconds.get("total", 0.0) + spent["report"]
        report = replace(report, result=replace(result, seconds={**result.seconds, **spent}))
    write_json(folder / RESULT, to_record(report))
    return folder


def read_run(path: Path) -> tuple[Report, dict[str, bytes]]:
    """The report and pictures of a run, from its folder or its `result.json`."""
    file = path / RESULT if path.is_dir() else path
    if not file.is_file():
        raise UserError(f"there is no {RESULT} in {path}. Give the folder of a finished run.")
    try:
        report = from_record(json.loads(file.read_bytes()))
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise UserError(f"{file} is not a result of eqdiscover ({error!r}).") from None
    return report, {image.stem: image.read_bytes() for image in sorted(file.parent.glob("*.png"))}


def write_json(path: Path, record: object) -> None:
    """Write strict JSON, which appears whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    content = json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False)
    partial.write_text(content + "\n", encoding="utf-8", errors="replace")
    partial.replace(path)


def _texts(report: Report, images: Mapping[str, bytes]) -> dict[str, str]:
    result, variables = report.result, report.data.variables
    return {
        "equation.txt": "".join(f"{text(e.lhs)} = {e.rhs_text()}\n" for e in result.equations),
        "equation.tex": "".join(
            f"\\[ {typeset.latex(e, variables)} \\]\n" for e in result.equations
        ),
        "coefficients.csv": coefficients.csv_text(
            coefficients.columns(result), coefficients.records(result)
        ),
        "config.yaml": yaml.safe_dump(plain(report.config), sort_keys=False, allow_unicode=True),
        "report.html": page.page(report, images),
    }

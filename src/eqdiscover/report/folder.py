"""The run folder."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import yaml

from eqdiscover.algebra.equation import text
from eqdiscover.data.observations import Observations
from eqdiscover.errors import UserError
from eqdiscover.presets import escaped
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
    """Write a run, and return its folder: `folder`, or one inside it if a name is taken there.

    With `observations` the pictures are drawn; a run that was read back brings its `images`.
    """
    result, images, extras = report.result, images or {}, {}
    spent = {"report": 0.0}
    with timed(spent, "report"):
        if observations is not None:
            images = pictures.draw_all(observations, result.details, result.functions)
            extras = pictures.extras(result.details)
        texts = _texts(report, images)
        files = {name: words.encode(errors="replace") for name, words in texts.items()}
        files |= {f"{stem}.png": image for stem, image in images.items()} | extras
        folder = claim(folder, [*files, RESULT])
        for name, content in files.items():
            (folder / name).write_bytes(content)
    if observations is not None:
        spent["total"] = result.seconds.get("total", 0.0) + spent["report"]
        report = replace(report, result=replace(result, seconds={**result.seconds, **spent}))
    write_json(folder / RESULT, to_record(report) | {"plots": list(images)})
    return folder


def read_run(path: Path) -> tuple[Report, dict[str, bytes]]:
    """The report and pictures of a run, from its folder or its `result.json`."""
    file = path / RESULT if path.is_dir() else path
    if not file.is_file():
        raise UserError(f"there is no {RESULT} in {path}. Give the folder of a finished run.")
    present = {image.stem: image for image in sorted(file.parent.glob("*.png"))}
    try:
        record = json.loads(file.read_bytes())
        report = from_record(record)
        own = [stem for stem in record.get("plots", present) if stem in present]
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise UserError(f"{file} is not a result of eqdiscover ({error!r}).") from None
    return report, {stem: present[stem].read_bytes() for stem in own}


def write_json(path: Path, record: object) -> None:
    """Write strict JSON, which appears whole or not at all."""
    partial = path.with_name(f".{uuid4().hex}.partial")
    content = json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False)
    partial.write_text(content + "\n", encoding="utf-8", errors="replace")
    partial.replace(path)


def _texts(report: Report, images: Mapping[str, bytes]) -> dict[str, str]:
    result, variables = report.result, report.data.variables
    config = _literal(plain(report.config))
    return {
        "equation.txt": "".join(f"{text(e.lhs)} = {e.rhs_text()}\n" for e in result.equations),
        "equation.tex": "".join(
            f"\\[ {typeset.latex(e, variables)} \\]\n" for e in result.equations
        ),
        "coefficients.csv": coefficients.csv_text(
            coefficients.columns(result), coefficients.records(result)
        ),
        "config.yaml": yaml.safe_dump(config, sort_keys=False, allow_unicode=True),
        "report.html": page.page(report, images),
    }


def _literal(value: Any) -> Any:
    """A config in which OmegaConf finds nothing to interpolate."""
    if isinstance(value, dict):
        return {key: _literal(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_literal(entry) for entry in value]
    return escaped(value) if isinstance(value, str) else value

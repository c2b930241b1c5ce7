"""A run's report, and its form in `result.json`."""

import math
import platform
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np
import sympy

from eqdiscover.algebra.equation import DIGITS, Equation, round_to, text
from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import Variables
from eqdiscover.errors import UserError
from eqdiscover.report.description import Description
from eqdiscover.result import Constant, Curve, Finding, Result, Score

FORMAT = 2
STAGES = ("features", "method", "judge", "simulation", "report", "total")

Record = dict[str, Any]


@dataclass(frozen=True)
class Report:
    """A result with what it was made from: the data, the config and the command."""

    result: Result
    data: Description
    config: Mapping[str, Any] = field(default_factory=dict)
    command: str | None = None

    @property
    def messages(self) -> list[str]:
        """Every sentence that the stages have for the user."""
        summaries = (detail.summary() for detail in self.result.details)
        return [*self.result.notes, *(s["message"] for s in summaries if s.get("message"))]

    def lines(self) -> dict[str, str]:
        """How the result was reached, as labelled lines of text."""
        result, library = self.result, self.config.get("library", {})
        changes = [
            f"{word} {', '.join(map(str, np.atleast_1d(library[key])))}"
            for key, word in (("only", "only"), ("extra", "with"), ("exclude", "without"))
            if library.get(key)
        ]
        lines = {
            "Noise": ", ".join(f"{level:.3g} in {name}" for name, level in result.noise.items()),
            "Library": ". ".join(filter(None, ["; ".join(changes), library.get("reason")])),
            "Search": "none: the model is fitted as written"
            if result.method == "model"
            else f"{result.method} on {result.features} features",
        }
        return {label: line for label, line in lines.items() if line}

    def quality(self) -> dict[str, str]:
        """How well the equations match the data, and what else was learnt, as labelled lines."""
        result = self.result
        lines = {
            "Misfit": _share(result.misfit, "of the data's spread"),
            "Forecast": _share(result.forecast_error, "error on data that the fit did not see"),
            "Errors": result.errors.get("message", ""),
            "Invariants": ", ".join(text(entry, DIGITS) for entry in result.invariants),
        }
        return {label: line for label, line in lines.items() if line}


@dataclass(frozen=True)
class SavedDetail:
    """A stage's record as `result.json` holds it."""

    kind: str
    saved: Record

    def summary(self) -> Record:
        return self.saved


def term_records(equation: Equation, truth: Score | None) -> list[Record]:
    """One record per term. A term that the truth lacks has `true` 0, unless they match in value."""
    records: list[Record] = [
        {"term": text(term), "coefficient": float(coefficient), "std": std}
        for (term, coefficient), std in zip(
            equation.by_term().items(), equation.stds or [None] * len(equation.terms), strict=True
        )
    ]
    if truth is None:
        return records
    same_side = [true for true in truth.equations if true.lhs == equation.lhs]
    true_terms = same_side[0].by_term() if same_side else {}
    absent = 0.0 if same_side and not truth.terms_match else None
    for record, term in zip(records, equation.terms, strict=True):
        true = record["true"] = true_terms.get(term, absent)
        record["relative_error"] = abs(record["coefficient"] / true - 1) if true else None
    return records


def to_record(report: Report) -> Record:
    result = report.result
    details: Record = {}
    for detail in result.details:  # a system has one of a kind per equation
        repeats = sum(key.split("#")[0] == detail.kind for key in details)
        details[f"{detail.kind}#{repeats + 1}" if repeats else detail.kind] = detail.summary()
    record = {
        "format": FORMAT,
        "equations": [_finding_record(finding, result.truth) for finding in result.findings],
        "verdict": result.verdict,
        "reason": result.reason,
        "alternatives": [_equation_record(rival) for rival in result.alternatives],
        "constants": {name: asdict(constant) for name, constant in result.constants.items()},
        "functions": {name: asdict(curve) for name, curve in result.functions.items()},
        "misfit": result.misfit,
        "forecast_error": result.forecast_error,
        "errors": result.errors,
        "invariants": [text(entry) for entry in result.invariants],
        "perturbations": [list(map(_equation_record, moved)) for moved in result.perturbations],
        "truth": result.truth and _truth_record(result.truth),
        "seconds": dict.fromkeys(STAGES, 0.0) | dict(result.seconds),
        "names": report.data.names,
        "features": result.features,
        "method": result.method,
        "noise": result.noise,
        "notes": result.notes,
        "data": {key: value for key, value in asdict(report.data).items() if key != "names"},
        "details": details,
        "command": report.command,
        "config": report.config,
        "versions": {
            "eqdiscover": version("eqdiscover"),
            "python": platform.python_version(),
            "numpy": np.__version__,
            "sympy": sympy.__version__,
        },
    }
    return plain(record)


def from_record(record: Record) -> Report:
    """Read any format up to ours. A field that an earlier one lacks is empty."""
    if record["format"] not in range(1, FORMAT + 1):
        raise UserError(
            f"the result has format {record['format']}, and this version reads 1 to {FORMAT}. "
            "Upgrade eqdiscover."
        )
    data = Description(**record["data"], names=record["names"])
    rivals = [_equation(rival) for rival in record["alternatives"]]
    details = [SavedDetail(key.split("#")[0], saved) for key, saved in record["details"].items()]
    result = Result(
        findings=tuple(_finding(entry, rivals) for entry in record["equations"]),
        features=record["features"],
        method=record["method"],
        noise={name: _number(level) for name, level in record["noise"].items()},
        notes=tuple(record["notes"]),
        details=tuple(details),  # type: ignore[arg-type]
        seconds=record["seconds"],
        truth=record["truth"] and _score(record["truth"]),
        constants={name: _constant(entry) for name, entry in record.get("constants", {}).items()},
        functions={name: _curve(entry) for name, entry in record.get("functions", {}).items()},
        misfit=record.get("misfit"),
        forecast_error=record.get("forecast_error"),
        errors=record.get("errors", {}),
        invariants=tuple(map(_expression, record.get("invariants", ()))),
        perturbations=tuple(
            tuple(map(_equation, moved)) for moved in record.get("perturbations", ())
        ),
    )
    return Report(result, data, record["config"], record["command"])


def plain(value: Any) -> Any:
    """A value as strict JSON holds it, with null for NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def _share(fraction: float | None, words: str) -> str:
    if fraction is None or not math.isfinite(fraction):
        return ""
    return f"{round_to(100 * fraction, 2):g}% {words}"


def _equation_record(equation: Equation, truth: Score | None = None) -> Record:
    terms = term_records(equation, truth)
    return {"lhs": text(equation.lhs), "rhs": equation.rhs_text(), "terms": terms}


def _finding_record(finding: Finding, truth: Score | None) -> Record:
    return _equation_record(finding.equation, truth) | {
        "verdict": finding.verdict,
        "reason": finding.reason,
        "test_error": finding.test_error,
        "correlation": finding.correlation,
    }


def _truth_record(truth: Score) -> Record:
    return {
        "terms_match": truth.terms_match,
        "max_relative_error": truth.max_relative_error,
        "l2_error": truth.l2_error,
        "equations": [_equation_record(equation) for equation in truth.equations],
    }


def _expression(saved: str) -> sympy.Expr:
    """Each saved name stands for itself: a state may have no column, and `pi` may be a field."""
    names = tuple(re.findall(r"[^\s()*/+,-]+", saved))
    return parse(saved, Variables(names, ()), functions=names)


def _equation(record: Record) -> Equation:
    terms = record["terms"]
    stds = [term["std"] for term in terms]
    return Equation(
        _expression(record["lhs"]),
        tuple(_expression(term["term"]) for term in terms),
        tuple(_number(term["coefficient"]) for term in terms),
        tuple(map(_number, stds)) if any(std is not None for std in stds) else (),
    )


def _finding(record: Record, rivals: list[Equation]) -> Finding:
    equation = _equation(record)
    own = tuple(rival for rival in rivals if rival.lhs == equation.lhs)
    errors = record["test_error"], record["correlation"]
    return Finding(equation, record["verdict"], record["reason"], own, *errors)


def _score(record: Record) -> Score:
    equations = tuple(map(_equation, record["equations"]))
    errors = _number(record["max_relative_error"]), _number(record["l2_error"])
    return Score(equations, record["terms_match"], *errors)


def _constant(record: Record) -> Constant:
    value, std = record["value"], record["std"]
    if isinstance(value, list):
        return Constant(tuple(map(_number, value)), tuple(map(_number, std)))
    return Constant(_number(value), _number(std))


def _curve(record: Record) -> Curve:
    arrays = (np.array(record[key], float) for key in ("at", "values", "std"))
    return Curve(record["argument"], *arrays)


def _number(value: float | None) -> float:
    return math.nan if value is None else value

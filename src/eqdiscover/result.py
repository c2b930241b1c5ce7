"""What a discovery returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Protocol

import sympy

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import tabulated
from eqdiscover.algebra.symbols import function
from eqdiscover.arrays import Array

Verdict = Literal["supported", "approximate", "ambiguous", "poor_fit"]
VERDICTS: tuple[Verdict, ...] = ("supported", "approximate", "ambiguous", "poor_fit")


class Detail(Protocol):
    """A stage's record of its work, such as a λ sweep.

    `summary()` goes into `result.json` under `details[kind]`, so it holds plain JSON values; its
    entry `message`, if any, is shown to the user. `report/plots/<kind>.py`, if there is one,
    draws the record.
    """

    kind: ClassVar[str]

    def summary(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Finding:
    """The judge's answer for one target.

    `test_error` is the norm of the residual over that of the target, on rows held out of the fit.
    `correlation` is between the two sides of the equation, and `excess` is the share that it
    leaves beyond the error of measurement.
    """

    equation: Equation
    verdict: Verdict
    reason: str
    rivals: tuple[Equation, ...] = ()
    test_error: float | None = None
    correlation: float | None = None
    excess: float = field(default=0.0, compare=False)


@dataclass(frozen=True)
class Constant:
    """A named constant. One that differs by run has a value and a `std` for each, in order."""

    value: float | tuple[float, ...]
    std: float | tuple[float, ...]


@dataclass(frozen=True)
class Curve:
    """A fitted function of one variable, with its values and their `std` at the points `at`."""

    argument: str
    at: Array
    values: Array
    std: Array


def with_curves(equations: Sequence[Equation], curves: Mapping[str, Curve]) -> list[Equation]:
    """The equations with functions that carry their own values, so that a solver can run them."""
    tables = {function(name): tabulated(name, c.at, c.values) for name, c in curves.items()}
    return [replace(e, terms=tuple(term.subs(tables) for term in e.terms)) for e in equations]


@dataclass(frozen=True)
class Score:
    """How a result compares with a benchmark's true equations."""

    equations: tuple[Equation, ...]
    terms_match: bool
    max_relative_error: float
    l2_error: float


@dataclass(frozen=True)
class Result:
    """The findings, with how they were reached.

    `features` and `method` name what ran, after `auto` has chosen. `noise` is each field's
    estimated standard deviation, in the user's units, and `errors` is the whole error model in
    words and numbers. `misfit` is the root mean square of simulation minus data over the data's
    spread, and `forecast_error` the same on data that the fit did not see. Each of `perturbations`
    is the equations with their constants moved by one `std` along a principal axis of their
    covariance, so the squared changes in a prediction add up to its variance.
    """

    findings: tuple[Finding, ...]
    features: str
    method: str
    noise: Mapping[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    details: tuple[Detail, ...] = ()
    seconds: Mapping[str, float] = field(default_factory=dict)
    truth: Score | None = None
    constants: Mapping[str, Constant] = field(default_factory=dict)
    functions: Mapping[str, Curve] = field(default_factory=dict)
    misfit: float | None = None
    forecast_error: float | None = None
    errors: Mapping[str, Any] = field(default_factory=dict)
    invariants: tuple[sympy.Expr, ...] = ()
    perturbations: tuple[tuple[Equation, ...], ...] = ()

    @property
    def equations(self) -> tuple[Equation, ...]:
        return tuple(finding.equation for finding in self.findings)

    @property
    def verdict(self) -> Verdict:
        return self._weakest.verdict

    @property
    def reason(self) -> str:
        finding = self._weakest
        if len(self.findings) == 1 or finding.verdict == "supported":
            return finding.reason
        return f"For {finding.equation.lhs}: {finding.reason}"

    @property
    def alternatives(self) -> tuple[Equation, ...]:
        return tuple(rival for finding in self.findings for rival in finding.rivals)

    @property
    def _weakest(self) -> Finding:
        return max(self.findings, key=lambda finding: VERDICTS.index(finding.verdict))

"""The Python API, over the same pipeline as the command."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import sympy
from numpy.typing import ArrayLike
from sympy.core.function import AppliedUndef

from eqdiscover import pipeline
from eqdiscover.algebra.equation import Equation
from eqdiscover.configuration import choice, settings_from
from eqdiscover.data.observations import Observations
from eqdiscover.data.readers.assembly import read
from eqdiscover.data.readers.base import ReadOptions
from eqdiscover.errors import UserError
from eqdiscover.problems.base import Case, Problem
from eqdiscover.report.description import Description
from eqdiscover.report.record import Report
from eqdiscover.result import Constant, Curve, Result, Verdict
from eqdiscover.stopwatch import timed

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

__all__ = ["Discovery", "UserError", "discover", "load"]

Source: TypeAlias = Union[
    str, os.PathLike[str], "pd.DataFrame", "xr.Dataset", "xr.DataArray", Mapping[str, ArrayLike]
]
Choice: TypeAlias = str | Mapping[str, Any]
"""A name such as `"gep"`, or a name with its keys, such as `{"name": "gep", "population": 200}`."""


@dataclass(frozen=True, repr=False)
class Discovery:
    """The equations found, with their verdict. `result` holds everything else that is known."""

    _report: Report
    _observations: Observations | None = None
    _images: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def result(self) -> Result:
        return self._report.result

    @property
    def equations(self) -> tuple[Equation, ...]:
        """One per target, each with `lhs`, `rhs`, `terms`, `coefficients` and `stds`."""
        return self.result.equations

    @property
    def verdict(self) -> Verdict:
        return self.result.verdict

    @property
    def reason(self) -> str:
        return self.result.reason

    @property
    def alternatives(self) -> tuple[Equation, ...]:
        """The rivals, which fit the data as well."""
        return self.result.alternatives

    @property
    def constants(self) -> Mapping[str, Constant]:
        """Each named constant's `value` and `std`, which are tuples if it differs by run."""
        return self.result.constants

    @property
    def functions(self) -> Mapping[str, Curve]:
        """Each fitted function's `argument`, and its `values` and `std` at the points `at`."""
        return self.result.functions

    @property
    def misfit(self) -> float | None:
        """The root mean square of simulation minus data, over the data's spread."""
        return self.result.misfit

    @property
    def forecast_error(self) -> float | None:
        """The misfit on data that the fit did not see."""
        return self.result.forecast_error

    @property
    def names(self) -> Mapping[str, str]:
        """The name in the data of each field and coordinate."""
        return self._report.data.names

    def sympy(self) -> list[sympy.Eq]:
        """The equations, in which each name is a plain `sympy.Symbol` or `sympy.Function`."""
        return [sympy.Eq(_plain(e.lhs), _plain(e.rhs), evaluate=False) for e in self.equations]

    def latex(self) -> str:
        """The equations for LaTeX's mathematics mode, one to a line."""
        from eqdiscover.report.typeset import latex

        return " \\\\\n".join(latex(e, self._report.data.variables) for e in self.equations)

    def simulate(
        self,
        start: Mapping[str, ArrayLike] | ArrayLike,
        t: ArrayLike,
        *,
        given: Mapping[str, ArrayLike] | None = None,
        periodic: bool | None = None,
        band: bool = True,
        **space: ArrayLike,
    ) -> "xr.Dataset":
        """Integrate the equations from `start`, the fields at `t[0]`, and sample them at `t`.

        `x`, `y` and `z` default to the data's own grid. A field of second order also needs `u_t` in
        `start`. `given` holds the fields that have no equation, steady or at every time. The domain
        is `periodic` unless the data was found not to be; its edges then keep their first values.
        After a blow-up the values are NaN, and the attributes `status` and `reached` say so.

        With `band`, each field `u` comes with `u_std`, the effect of the constants' errors. That
        takes further simulations, which run when it is first read.
        """
        from eqdiscover.prediction import predict
        from eqdiscover.prediction.arguments import Arguments

        data = self._report.data
        axes = {"t": t, **data.grid, **space}
        if set(axes) != {"t", *data.variables.space}:
            raise UserError(f"give a vector for each axis of space: {data.variables.space}.")
        if periodic is None:
            checks = [d.summary() for d in self.result.details if d.kind == "simulation"]
            periodic = all(check.get("periodic") is not False for check in checks)
        arguments, inputs = Arguments.of(axes, data.names), {} if given is None else given
        return predict(
            self.result, data.fields, arguments, start, inputs, periodic=periodic, band=band
        )

    def save(self, folder: str | os.PathLike[str] | None = None) -> Path:
        """Write a run folder as the command does, by default a new one under `outputs/`."""
        from eqdiscover.report.folder import write_run

        path = Path(folder or f"outputs/{datetime.now():%Y-%m-%d_%H-%M-%S_%f}").expanduser()
        return write_run(self._report, path, self._observations, self._images)

    def __repr__(self) -> str:
        return "\n".join([*map(str, self.equations), f"{self.verdict}: {self.reason}"])

    def _repr_html_(self) -> str:
        from eqdiscover.report.page import fragment

        return fragment(self._report)


def discover(
    data: Source | Sequence[Source],
    *,
    target: str | Sequence[str] = "auto",
    model: str | Sequence[str] | None = None,
    constants: Mapping[str, Any] | None = None,
    method: Choice = "auto",
    features: Choice | None = None,
    library: Mapping[str, Any] | None = None,
    noise: float = 0.0,
    seed: int = 0,
    refine: bool = True,
    simulate: bool = True,
    device: str = "auto",
    time: str | None = None,
    space: Sequence[str] | None = None,
    fields: Sequence[str] | None = None,
    given: Sequence[str] = (),
    run: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    step: float | None = None,
    header: int | None = None,
) -> Discovery:
    """Find the equations behind a file, DataFrame, Dataset or dict of arrays, or a list of runs.

    The options are the command's keys: `library={"max_degree": 2}` is `library.max_degree=2`, and
    `time` and those after it are the `problem.*` keys. A mistake raises `UserError`.
    """
    config = {
        **choice(method, features, device),
        "target": target,
        "model": model,
        "constants": dict(constants or {}),
        "library": dict(library or {}),
        "noise": noise,
        "seed": seed,
        "refine": refine,
        "simulate": simulate,
    }
    reading = ReadOptions(
        time=time,
        space=space,
        fields=fields,
        given=given,
        run=run,
        decimal=decimal,
        date_format=date_format,
        step=step,
        header=header,
        target=target,
        model=model,
    )
    sources = list(data) if isinstance(data, list | tuple) else [data]
    paths = [str(source) for source in sources if isinstance(source, str | os.PathLike)]
    config["problem"] = {"path": paths, **asdict(reading)}
    report, observations = investigate(_InMemory(sources, reading), config)
    return Discovery(report, observations)


def investigate(problem: Problem, config: Mapping[str, Any]) -> tuple[Report, Observations]:
    """Solve a problem under a config. The command and `discover` both come through here."""
    settings, seconds = settings_from(config), {"total": 0.0}
    with timed(seconds, "total"):
        case, result = pipeline.solve(problem, settings)
    result = replace(result, seconds={**result.seconds, **seconds})
    return Report(result, Description.of(case.observations), config), case.observations


def load(folder: str | os.PathLike[str]) -> Discovery:
    """Read back a run folder, written by the command or by `Discovery.save`."""
    from eqdiscover.report.folder import read_run

    report, images = read_run(Path(folder).expanduser())
    return Discovery(report, None, images)


@dataclass(frozen=True)
class _InMemory:
    sources: Sequence[Source]
    options: ReadOptions

    def load(self) -> Case:
        return Case(read(self.sources, self.options))


def _plain(expression: sympy.Expr) -> sympy.Expr:
    """The expression without the assumption that its names are real."""
    renamed = expression.xreplace({s: sympy.Symbol(s.name) for s in expression.free_symbols})
    return renamed.replace(
        lambda part: isinstance(part, AppliedUndef),
        lambda call: sympy.Function(call.name)(*call.args),
    )

"""The check by simulation: integrate the equations from the data, and compare."""

from dataclasses import replace

from eqdiscover import policy
from eqdiscover.data.observations import Observations
from eqdiscover.judge.simulation.record import Simulation
from eqdiscover.result import Result, Verdict, with_curves
from eqdiscover.stopwatch import importing

NOISY_START = 0.05  # of the spread: from such a start even the true equation may blow up


def checked(observations: Observations, result: Result) -> Result:
    """The result with its check. A simulation that contradicts the data rules out `supported`.

    A start that is taken from noisy data is itself off, so a departure must exceed that noise.
    """
    variables = observations.variables
    if (
        not any(variables.order(equation.lhs) for equation in result.equations)
        and result.misfit is None
    ):
        return result
    with importing():
        if (variables.axes == ("t",) and not result.functions) or any(
            detail.kind == "comparison" for detail in result.details
        ):
            from eqdiscover.judge.simulation.series import check_series

            result, check = check_series(observations, result)
        else:
            from eqdiscover.judge.simulation.check import check_by_simulation

            equations = with_curves(result.equations, result.functions)
            check = check_by_simulation(observations, equations, result.noise)
            result = replace(result, misfit=None if check.status == "blew_up" else check.error)
    return replace(_overruled(result, check), details=(*result.details, check))


def _overruled(result: Result, check: Simulation) -> Result:
    if check.status not in ("departs", "blew_up") or check.noise is None:
        return result
    if check.noise >= (NOISY_START if check.status == "blew_up" else check.excess):
        return result
    verdict: Verdict = "approximate" if check.excess < policy.UNEXPLAINED else "poor_fit"
    findings = (
        replace(f, verdict=verdict, reason=check.message) if f.verdict == "supported" else f
        for f in result.findings
    )
    return replace(result, findings=tuple(findings))

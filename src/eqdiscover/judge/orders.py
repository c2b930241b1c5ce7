"""Choosing between readings of the same data: the order of its axes, and the order in time."""

from collections.abc import Sequence
from dataclasses import replace

from eqdiscover import policy
from eqdiscover.data.observations import Observations
from eqdiscover.result import VERDICTS, Finding, Result


def axis_orders(observations: Observations) -> list[Observations]:
    """The data as it was read, and with time swapped for each axis that might be time instead."""
    readings = [observations]
    for axis in range(1, len(observations.variables.axes) if observations.open_order else 0):
        if any(run.shape[axis] == run.shape[0] for run in observations.runs):
            runs = tuple(
                replace(run, fields={n: v.swapaxes(0, axis).copy() for n, v in run.fields.items()})
                if run.shape[axis] == run.shape[0]
                else run
                for run in observations.runs
            )
            readings.append(replace(observations, runs=runs))
    return readings


def settle_axis_order(tried: Sequence[tuple[Observations, Result]]) -> tuple[Observations, Result]:
    """The reading that fits, with the lower order in time: swapped, u_t = u_xx is u_tt = u_x."""
    if len(tried) == 1:
        return tried[0]

    def standing(result: Result) -> tuple[bool, int]:
        poor = result.verdict == "poor_fit" or any(finding.excess for finding in result.findings)
        order = sum(tried[0][0].variables.order(equation.lhs) for equation in result.equations)
        return poor, 0 if poor else order

    def rank(index: int) -> tuple[tuple[bool, int], int, float]:
        result = tried[index][1]
        unexplained = sum(map(_unexplained, result.findings))
        return standing(result), VERDICTS.index(result.verdict), round(unexplained, 3)

    first, second = sorted(range(len(tried)), key=rank)[:2]
    observations, result = tried[first]
    runner_up = tried[second][1]
    place = "its first axis" if first == 0 else "a later axis"
    note = f"The array's shape leaves its axis order open; by the fit, time is {place}."
    if not standing(result)[0] and standing(runner_up) == standing(result):
        note = f"Neither shape nor fit settles the array's axis order; time is taken as {place}."
        findings = map(_contested, result.findings, runner_up.findings)
        result = replace(result, findings=tuple(findings))
    return observations, replace(result, notes=(*result.notes, note))


def settle_time_order(first: Result, second: Result) -> Result:
    """Put second-order findings in place of failed first-order ones, where they do better."""
    retried = {str(finding.equation.lhs)[:-1]: finding for finding in second.findings}
    findings = tuple(
        retry if (retry := retried.get(str(f.equation.lhs))) and _improves(retry, f) else f
        for f in first.findings
    )
    if all(finding in second.findings for finding in findings):
        return second
    if findings == first.findings:
        return first
    return replace(first, findings=findings, details=(*first.details, *second.details))


def _improves(second: Finding, first: Finding) -> bool:
    """A second order must earn its place: it has one more start to fit, and amplifies the noise.

    So it must predict the data. If the first order does too, it counts as two terms more, each of
    which must cut the discrepancy, and it must not merely hide that in its noise.
    """
    if "poor_fit" in (first.verdict, second.verdict):
        return second.verdict != "poor_fit"
    extra = 2 + max(len(second.equation.terms) - len(first.equation.terms), 0)
    left = max(second.excess, policy.RESOLUTION) ** 2
    sure = second.verdict != "ambiguous" or _unexplained(second) < _unexplained(first)
    return sure and first.excess**2 > policy.SYSTEMATIC_RATIO**extra * left


def _unexplained(finding: Finding) -> float:
    return 1 - (finding.correlation or 0) ** 2


def _contested(finding: Finding, other: Finding) -> Finding:
    reason = (
        f"With the axes swapped, {other.equation} fits too: "
        "save the data with axes of different lengths, or in a format that names them."
    )
    rivals = (other.equation, *finding.rivals)
    return replace(finding, verdict="ambiguous", reason=reason, rivals=rivals)

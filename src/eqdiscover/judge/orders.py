"""Choosing between readings of the same data: the order of its axes, and the order in time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import sympy

from eqdiscover import policy
from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.symbols import Variables, symbol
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


def settle_space_order(observations: Observations, result: Result) -> Result:
    """Where nothing tells x from y, a law that a swap would change has that as a rival."""
    variables = observations.variables
    if not observations.open_space:
        return result
    sizes = dict(zip(variables.axes, observations.runs[0].shape, strict=True))
    findings = list(result.findings)
    for first, second in combinations(variables.space, 2):
        swap = str.maketrans(first + second, second + first)
        for place, finding in enumerate(findings if sizes[first] == sizes[second] else []):
            equation, other = finding.equation, _renamed(finding.equation, variables, swap)
            ours, theirs = equation.by_term(), other.by_term()
            margins = dict(
                zip(equation.terms, policy.ROUNDING_STDS * np.array(equation.stds), strict=True)
            )
            same = all(
                abs(theirs.get(t, 0) - c) <= 2 * margins[t] + policy.RESOLUTION * abs(c)
                for t, c in ours.items()
            )
            if not same and finding.verdict != "poor_fit":
                findings[place] = _contested(finding, replace(finding, equation=other))
    return replace(result, findings=tuple(findings))


def _renamed(equation: Equation, variables: Variables, swap: dict[int, int]) -> Equation:
    names = {symbol(axis): symbol(axis.translate(swap)) for axis in variables.space}
    for name, (field, _) in variables.derivatives(equation.terms).items():
        letters = "".join(sorted(name[len(field) + 1 :].translate(swap)))
        names[symbol(name)] = symbol(f"{field}_{letters}" if letters else field)
    return replace(equation, terms=tuple(term.xreplace(names) for term in equation.terms))


def suggest_map(observations: Observations, result: Result) -> Result:
    """Point to `target=x_next` if a cubic map predicts the readings that no ODE does."""
    if observations.variables.axes != ("t",) or not any(
        f.excess or f.verdict == "poor_fit" for f in result.findings
    ):
        return result
    names = observations.evolving
    tables = [np.column_stack([run.fields[name] for name in names]) for run in observations.runs]
    pairs = np.vstack([np.hstack([table[:-1], table[1:]]) for table in tables])
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    now, later = (
        np.hsplit((pairs - pairs.mean(axis=0)) / (pairs.std(axis=0) + 1e-300), 2)
        if len(pairs)
        else (pairs, pairs)
    )
    rows = np.column_stack([np.ones(len(now)), now, now**2, now**3])
    if len(rows) < 5 * rows.shape[1] or np.mean((later - now) ** 2) < 1:
        return result
    left = later - rows @ np.linalg.lstsq(rows, later)[0]
    if left.std() > policy.FOLLOWS:
        return result
    target = ",".join(f"{name}_next" for name in names)
    target = target if len(names) == 1 else f"[{target}]"
    reason = f"The readings jump, and each predicts the next: use target={target} for that map."
    return replace(
        result,
        findings=tuple(
            replace(f, verdict="poor_fit", reason=reason, rivals=()) for f in result.findings
        ),
    )


def settle_time_order(first: Result, second: Result) -> Result:
    """Put second-order findings in place of failed first-order ones, where they do better."""
    retried = {str(finding.equation.lhs)[:-1]: finding for finding in second.findings}
    if len(retried) < len(first.findings):  # it took the other fields from their readings
        retried = {
            lhs: finding for lhs, finding in retried.items() if finding.verdict != "ambiguous"
        }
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
    if not first.excess:  # a wider search has since explained it, with a drive or a lag
        return not second.excess and _unknowns(second) < _unknowns(first)
    extra = 2 + max(_unknowns(second) - _unknowns(first), 0)
    left = max(second.excess, policy.RESOLUTION) ** 2
    sure = second.verdict != "ambiguous" or _unexplained(second) < _unexplained(first)
    return sure and first.excess**2 > policy.SYSTEMATIC_RATIO**extra * left


def _unknowns(finding: Finding) -> int:
    return sum(1 + len(term.atoms(sympy.Float)) for term in finding.equation.terms)


def _unexplained(finding: Finding) -> float:
    return 1 - (finding.correlation or 0) ** 2


def _contested(finding: Finding, other: Finding) -> Finding:
    reason = (
        f"With the axes swapped, {other.equation} fits too: "
        "save the data with axes of different lengths, or in a format that names them."
    )
    rivals = (other.equation, *finding.rivals)
    return replace(finding, verdict="ambiguous", reason=reason, rivals=rivals)

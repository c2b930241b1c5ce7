"""Asking for the momentum equations, and putting their answer beside those of other fields."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from eqdiscover.algebra.equation import Equation, text
from eqdiscover.algebra.parser import parse
from eqdiscover.data.observations import Observations
from eqdiscover.features.auto import Auto
from eqdiscover.features.base import FeatureBuilder
from eqdiscover.flow.momentum import PRESSURE, Momentum
from eqdiscover.flow.velocity import find_velocity
from eqdiscover.judge.verdict import percent, rival_reason
from eqdiscover.model.library import LibraryOptions, Question
from eqdiscover.questions import ask
from eqdiscover.result import Result
from eqdiscover.stopwatch import importing

# Test functions for a higher order vanish further from the edges, which a small grid cannot spare.
FOURTH_ORDER_POINTS = 40

Answer = Callable[[Sequence[Question], FeatureBuilder], Result]


def discover_flow(
    observations: Observations, library: LibraryOptions, features: FeatureBuilder, answer: Answer
) -> Result | None:
    """The equations of an incompressible flow and of what it carries; None if it is no such flow.

    The pressure is assumed only where the data needs it. So if there is any doubt, the chosen terms
    are also fitted to each component as it stands, beside the gradients of any other fields.
    """
    variables = observations.variables
    if library.only is not None or PRESSURE in variables.fields:
        return None
    if not (velocity := find_velocity(observations)):
        return None
    with importing():
        from eqdiscover.features.weak import Weak
        from eqdiscover.flow.curl import Curl

    momentum = Momentum(velocity.components, variables)
    plain = dict(zip(observations.evolving, ask(observations, "auto", library), strict=True))
    extra = [parse(entry, variables).as_coeff_Mul()[1] for entry in library.extra]
    smallest = min(size for run in observations.runs for size in run.shape[1:])
    order = 4 if smallest >= FOURTH_ORDER_POINTS else 2
    question = momentum.question([plain[name] for name in momentum.velocity], extra, order)
    if not (question.terms and isinstance(features, Auto | Weak)):
        return None
    vector = answer([question], Curl(momentum, features if isinstance(features, Weak) else Weak()))
    (finding,) = vector.findings
    if finding.verdict == "poor_fit":
        return None
    flow = _by_component(vector, momentum, pressure=True)
    alone = len(variables.fields) == len(momentum.velocity)
    if finding.excess or not (alone and momentum.drives_pressure(finding.equation)):
        questions = [momentum.beside(finding.equation, question) for question in plain.values()]
        direct = answer(questions, features)
        sides = {equation.lhs: set(equation.terms) for equation in flow.equations}
        own = [f for f in direct.findings if f.equation.lhs in sides]
        if any(f.excess or f.verdict == "poor_fit" for f in own):
            flow = _merged(flow, direct)
        elif all(set(f.equation.terms) <= sides[f.equation.lhs] for f in own):
            flow = _merged(_by_component(vector, momentum, pressure=False), direct)
        else:  # a measured field stands for the pressure
            flow = direct
    note = (
        f"The divergence {text(momentum.divergence)} vanishes, to within "
        f"{percent(velocity.divergence)} of its parts."
    )
    return replace(flow, notes=(note, *flow.notes), invariants=(momentum.divergence,))


def _by_component(vector: Result, momentum: Momentum, *, pressure: bool) -> Result:
    """The vector equation's result as one finding for each component."""
    (finding,) = vector.findings
    split = partial(momentum.equations, pressure=pressure)
    equations = split(finding.equation)
    perturbations = tuple(split(moved) for (moved,) in vector.perturbations)
    driven = [pressure or momentum.drives_pressure(rival) for rival in finding.rivals]
    rivals = {
        (part.lhs, frozenset(part.terms)): part
        for rival, drives in zip(finding.rivals, driven, strict=True)
        for part in momentum.equations(rival, pressure=drives)
    }
    for equation in equations:
        rivals.pop((equation.lhs, frozenset(equation.terms)), None)
    findings = []
    for index, equation in enumerate(equations):
        changes = [np.subtract(m[index].coefficients, equation.coefficients) for m in perturbations]
        stds = np.sqrt(sum(np.square(changes), np.zeros(len(equation.terms))))
        own = tuple(rival for rival in rivals.values() if rival.lhs == equation.lhs)
        reason = rival_reason([*own, *rivals.values()][0]) if rivals else finding.reason
        fitted = replace(equation, stds=tuple(stds.tolist()))
        findings.append(replace(finding, equation=fitted, reason=reason, rivals=own))
    notes = vector.notes
    if pressure or any(driven):
        notes = (f"{PRESSURE} is the pressure over the density, which was not fitted.", *notes)
    return replace(vector, findings=tuple(findings), perturbations=perturbations, notes=notes)


def _merged(flow: Result, plain: Result) -> Result:
    """The momentum equations of `flow`, with the other fields' equations from `plain`."""
    momentum = {finding.equation.lhs: finding for finding in flow.findings}
    findings = tuple(momentum.get(finding.equation.lhs, finding) for finding in plain.findings)

    def among(moved: Sequence[Equation]) -> tuple[Equation, ...]:
        by_side = {equation.lhs: equation for equation in moved}
        return tuple(by_side.get(f.equation.lhs, f.equation) for f in findings)

    carried = [[e for e in moved if e.lhs not in momentum] for moved in plain.perturbations]
    targets = [f.equation.lhs for f in plain.findings if f.equation.lhs not in momentum]
    details = [detail for detail in plain.details if getattr(detail, "target", None) in targets]
    return replace(
        flow,
        findings=findings,
        details=(*flow.details, *details),
        constants=plain.constants,
        functions=plain.functions,
        perturbations=tuple(map(among, [*flow.perturbations, *carried])),
    )

"""Which estimators serve the data, cheapest first, and the result that their rulings make."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eqdiscover.data.observations import Observations
from eqdiscover.features.base import Features
from eqdiscover.fit.base import Estimator
from eqdiscover.fit.regression import RegressionEstimator
from eqdiscover.fit.space import Space
from eqdiscover.judge.ruling import Ruling, judge
from eqdiscover.methods.base import Proposal
from eqdiscover.model.equation import Equation
from eqdiscover.model.library import Question
from eqdiscover.model.model import Model
from eqdiscover.problems.base import Criterion
from eqdiscover.result import Constant, Result
from eqdiscover.stopwatch import importing

# By the number of axes: a factorisation's work grows with the cube of the number of fields.
MOST_COLLOCATED_FIELDS = {1: 12, 2: 4, 3: 3}
SMALL_GRID = 5000  # values: it gives few rows, and a joint fit draws more from it


def estimate(
    observations: Observations,
    features: Features,
    questions: Sequence[Question],
    proposals: Sequence[Proposal],
    refine: bool,
    criterion: Criterion | None = None,
) -> list[Ruling]:
    """A ruling on each equation by regression, or one on all of them by a costlier estimator.

    A method that offers no pool has asked for its own answer, which is not refined.
    """
    rulings = []
    for question, proposal in zip(questions, proposals, strict=True):
        space = Space([question], [proposal])
        ruling = judge(RegressionEstimator(features, space, proposal.coefficients), features.sample)
        assert ruling is not None
        rulings.append(ruling)
    free = all(
        proposal.coefficients is None and (proposal.pool or question.known_form)
        for question, proposal in zip(questions, proposals, strict=True)
    )
    if refine and free and criterion and (own := criterion.estimator(Space(questions, proposals))):
        ruling = judge(own, features.sample, _joined(own.space, rulings))
        return [ruling] if ruling else rulings
    if refine and free and collocatable(observations, questions):
        size = sum(values.size for run in observations.runs for values in run.fields.values())
        unsure = any(f.verdict == "ambiguous" for ruling in rulings for f in ruling.findings)
        if features.scattered or (
            unsure and features.row_errors == "whitened" and size <= SMALL_GRID
        ):
            with importing():
                from eqdiscover.fit.collocation.estimator import CollocationEstimator
                from eqdiscover.fit.galerkin.estimator import GalerkinEstimator

            space = Space(questions, proposals)
            kind = GalerkinEstimator if len(space.variables.axes) == 3 else CollocationEstimator
            estimator: Estimator = kind(observations, space, features)
            if ruling := judge(estimator, features.sample, _joined(space, rulings)):
                return [ruling]
    return rulings


def collocatable(observations: Observations, questions: Sequence[Question]) -> bool:
    """Whether the questions are evolution equations in at most two dimensions of space."""
    variables = observations.variables
    most = MOST_COLLOCATED_FIELDS.get(len(variables.axes), 0)
    if "t" not in variables.axes or len(variables.fields) > most:
        return False
    evolved = [
        {d.field for d in variables.derivatives([question.target]).values() if d.orders[0]}
        for question in questions
    ]
    return all(evolved) and len(set().union(*evolved)) >= len(questions)


def _joined(space: Space, rulings: Sequence[Ruling]) -> Model:
    """The separate equations' choices as one model."""
    models = [ruling.estimate.model for ruling in rulings]
    columns = [c._replace(equation=e) for e, model in enumerate(models) for c in model.columns]
    return space.model(columns, [value for model in models for value in model.coefficients])


def result_of(rulings: Sequence[Ruling], features: Features, method: str) -> Result:
    estimates = [ruling.estimate for ruling in rulings]
    findings = tuple(finding for ruling in rulings for finding in ruling.findings)
    details = (*features.details(), *(detail for e in estimates for detail in e.details))
    errors = max((estimate.errors for estimate in estimates), key=lambda errors: errors.blur)
    result = Result(findings, features.name, method, errors.levels, features.notes, details)
    return replace(
        result,
        constants=_constants(rulings),
        errors=errors.summary() if errors.fields else {},
        perturbations=_perturbations(rulings, result.equations),
    )


def _constants(rulings: Sequence[Ruling]) -> dict[str, Constant]:
    """Those that a search found inside its terms are numbered k1, k2 and on."""
    constants: dict[str, Constant] = {}
    for estimate in (ruling.estimate for ruling in rulings):
        stds = np.sqrt(np.abs(np.diag(estimate.covariance))).tolist()
        for parameter, std in zip(estimate.model.parameters, stds, strict=True):
            if name := parameter.name:
                while name in constants:
                    name = f"k{int(name[1:]) + 1}"
                constants[name] = estimate.per_run.get(name, Constant(parameter.value, std))
    return constants


def _perturbations(
    rulings: Sequence[Ruling], equations: tuple[Equation, ...]
) -> tuple[tuple[Equation, ...], ...]:
    moved, first = [], 0
    for estimate in (ruling.estimate for ruling in rulings):
        model, last = estimate.model, first + len(estimate.model.targets)
        for change in estimate.principal_axes().T:
            own = model.at(model.values + change).equations()
            moved.append((*equations[:first], *own, *equations[last:]))
        first = last
    return tuple(moved)

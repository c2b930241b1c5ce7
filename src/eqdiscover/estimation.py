"""Which estimators serve the data, cheapest first, with the judge's rulings on them."""

from collections.abc import Sequence
from dataclasses import replace

import sympy

from eqdiscover import policy
from eqdiscover.algebra.symbols import calls, symbol
from eqdiscover.data.observations import Observations
from eqdiscover.data.sensors import Sensors
from eqdiscover.errors import UserError
from eqdiscover.features.base import Features
from eqdiscover.fit.base import Estimator
from eqdiscover.fit.regression import RegressionEstimator
from eqdiscover.fit.space import Space
from eqdiscover.judge.ruling import Ruling, judge
from eqdiscover.judge.search import Search
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import Question
from eqdiscover.model.model import Model
from eqdiscover.problems.base import Criterion
from eqdiscover.result import Finding
from eqdiscover.stopwatch import importing

# By the number of axes: a factorisation's work grows with the cube of the number of fields.
MOST_COLLOCATED_FIELDS = {2: 4, 3: 3}
MOST_STATES = 24
MOST_ORDER = 2
SMALL_GRID = 5000  # values: it gives few rows, and a joint fit draws more from it


def rule(
    observations: Observations,
    features: Features,
    questions: Sequence[Question],
    proposals: Sequence[Proposal],
    refine: bool,
    criterion: Criterion | None = None,
) -> list[Ruling]:
    """A ruling on each equation by regression, or one on all of them by a costlier estimator."""
    refine = refine and _refinable(questions, proposals)
    space, rulings = Space(questions, proposals), []
    simulated, sensors = solvable(observations, questions), _sensors(observations, questions)
    regressable = not needs_trajectory(observations, questions)
    if not (regressable or simulated or sensors):
        raise UserError(
            "unmeasured states, lags and constants of each run need a series in time, or sensors "
            "on a line, and equations such as x_t = ... with one derivative on the left."
        )
    if simulated and refine and regressable and features.name == "finite_difference":
        rulings = _by_regression(features, Space(questions, proposals), proposals)
        if rulings and all(_is_exact(finding) for r in rulings for finding in r.findings):
            return rulings
    if simulated and (refine or not regressable):
        start = (
            _rough_choice(features, space, proposals)
            if regressable and not space.blank.parts
            else None
        )
        if ruling := _by_trajectory(observations, space, proposals, start):
            return [ruling]
    if regressable and not rulings:
        rulings = _by_regression(features, Space(questions, proposals), proposals)
    hint, ruling = _joined(space, [r.estimate.model for r in rulings]) if rulings else None, None
    if refine and criterion and (own := criterion.estimator(space)):
        ruling = judge(own, features.sample, hint)
    elif sensors and not rulings:
        ruling = _between_sensors(sensors, questions, proposals, hint)
    elif (
        refine
        and collocatable(observations, questions)
        and _gains_from_collocation(observations, features, rulings)
    ):
        if sensors and sensors.sparse_but_smooth:
            ruling = _between_sensors(sensors, questions, proposals, hint)
        if not _predicts(ruling):
            ruling = _by_collocation(observations, space, features, hint) or ruling
    if not (ruling or rulings):
        raise UserError(
            "the model is undefined or blows up from every start that was tried. Check its signs, "
            "or give starting values, as in constants.k=0.5."
        )
    return [ruling] if ruling else rulings


def _is_exact(finding: Finding) -> bool:
    """An equation that holds to the rounding of the numbers leaves a simulation nothing to add."""
    return finding.verdict == "supported" and (finding.test_error or 0.0) < policy.EXACT


def _rough_choice(features: Features, space: Space, proposals: Sequence[Proposal]) -> Model:
    models = []
    for question, proposal in zip(space.questions, proposals, strict=True):
        estimator = RegressionEstimator(features, Space([question], [proposal]), rough=True)
        search = Search(estimator, None, lambda: None)
        search.run()
        models.append(search.leader.model)
    return _joined(space, models)


def _by_regression(features: Features, space: Space, proposals: Sequence[Proposal]) -> list[Ruling]:
    """Equations are fitted one by one, unless they may share written constants."""
    pairs = list(zip(space.questions, proposals, strict=True))
    spaces = [space] if space.blank.parameters else [Space([q], [p]) for q, p in pairs]
    estimators = (
        RegressionEstimator(features, s, p.coefficients)
        for s, p in zip(spaces, proposals, strict=False)
    )
    rulings = [judge(estimator, features.sample) for estimator in estimators]
    return [ruling for ruling in rulings if ruling] if all(rulings) else []


def rule_with_faulty_sensors(
    observations: Observations, questions: Sequence[Question], proposals: Sequence[Proposal]
) -> Ruling | None:
    """Where collocation has failed, a simulation between the sensors, with their errors."""
    sensors = _sensors(observations, questions)
    if not sensors or sensors.sparse_but_smooth or not _refinable(questions, proposals):
        return None
    ruling = _between_sensors(sensors, questions, proposals, None)
    return ruling if _predicts(ruling) else None


def _refinable(questions: Sequence[Question], proposals: Sequence[Proposal]) -> bool:
    """A method that offers no pool has asked for its own answer."""
    pairs = zip(questions, proposals, strict=True)
    return all(p.coefficients is None and (p.pool or q.known_form) for q, p in pairs)


def _predicts(ruling: Ruling | None) -> bool:
    return ruling is not None and all(finding.verdict != "poor_fit" for finding in ruling.findings)


def _by_collocation(
    observations: Observations, space: Space, features: Features, hint: Model | None
) -> Ruling | None:
    with importing():
        from eqdiscover.fit.collocation.estimator import CollocationEstimator
        from eqdiscover.fit.galerkin.estimator import GalerkinEstimator

    kind = GalerkinEstimator if len(space.variables.axes) == 3 else CollocationEstimator
    estimator: Estimator = kind(observations, space, features)
    return judge(estimator, features.sample, hint)


def _sensors(observations: Observations, questions: Sequence[Question]) -> Sensors | None:
    """If each field has an equation of first order in time that outer sensors can bound."""
    variables = observations.variables
    wanted = [symbol(f"{field}_t") for field in variables.fields]
    fixed = [e for q in questions for e in (q.written, *(q.terms if q.known_form else ()))]
    if {question.target for question in questions} != set(wanted) or calls(fixed):
        return None
    bounded = all(variables.order(expression) <= MOST_ORDER for expression in fixed)
    return Sensors.of(observations) if bounded and questions[0].variables == variables else None


def _between_sensors(
    sensors: Sensors,
    questions: Sequence[Question],
    proposals: Sequence[Proposal],
    hint: Model | None,
) -> Ruling | None:
    """One reading at each end bounds derivatives up to the second, so the search ends there."""
    with importing():
        from eqdiscover.fit.trajectory.estimator import TrajectoryEstimator
        from eqdiscover.fit.trajectory.lines import LineSystem

    def low(terms: Sequence[sympy.Expr]) -> tuple[sympy.Expr, ...]:
        return tuple(term for term in terms if questions[0].variables.order(term) <= MOST_ORDER)

    space = Space(
        [replace(question, terms=low(question.terms)) for question in questions],
        [Proposal((), low(proposal.pool)) for proposal in proposals],
    )
    usable = hint and all(column in space.library for column in hint.columns)
    estimator = TrajectoryEstimator(LineSystem(sensors, space))
    return judge(estimator, estimator.sample, hint if usable else None)


def _by_trajectory(
    observations: Observations, space: Space, proposals: Sequence[Proposal], hint: Model | None
) -> Ruling | None:
    with importing():
        from eqdiscover.fit.trajectory.estimator import TrajectoryEstimator
        from eqdiscover.fit.trajectory.system import System

    # One trajectory says little about the family of its law, so rivals are always sought in all.
    for equation, proposal in enumerate(proposals):
        if families := proposal.wider.get("families"):
            space.offer(equation, families())
    estimator = TrajectoryEstimator(System(observations, space))
    return judge(estimator, estimator.sample, hint)


def needs_trajectory(observations: Observations, questions: Sequence[Question]) -> bool:
    """Whether the model has unmeasured states, lags or constants of each run."""
    first, fields = questions[0], observations.variables.fields
    terms = (term for question in questions for term in (question.written, *question.terms))
    lagged = any(call.name in fields for call in calls(terms))
    per_run = any(constant.per_run for constant in first.constants)
    return first.variables.fields != fields or lagged or per_run


def solvable(observations: Observations, questions: Sequence[Question]) -> bool:
    """Whether the questions are explicit ODEs, with any measurements of their states."""
    variables, leading = questions[0].variables, {}
    if variables.axes != ("t",):
        return False
    for question in questions:
        found = variables.derivatives([question.target])
        name = max(found, key=lambda name: found[name].orders)
        if question.target.diff(symbol(name)) != sympy.S.One or found[name].orders[0] > 2:
            return False
        leading[found[name].field] = found[name].orders[0]
    sides = [e for q in questions for e in (q.written, *q.terms)]
    explicit = all(
        d.orders[0] < max(leading.get(d.field, 0), 1) for d in variables.derivatives(sides).values()
    )
    lags_only = all(call.name in observations.variables.fields for call in calls(sides))
    distinct = len(leading) == len(questions)
    return explicit and lags_only and distinct and 0 < sum(leading.values()) <= MOST_STATES


def collocatable(observations: Observations, questions: Sequence[Question]) -> bool:
    """Whether the questions are evolution equations in one or two dimensions of space."""
    variables = observations.variables
    most = MOST_COLLOCATED_FIELDS.get(len(variables.axes), 0)
    if "t" not in variables.axes or len(variables.fields) > most:
        return False
    evolved = [
        {d.field for d in variables.derivatives([question.target]).values() if d.orders[0]}
        for question in questions
    ]
    return all(evolved) and len(set().union(*evolved)) >= len(questions)


def _gains_from_collocation(
    observations: Observations, features: Features, rulings: Sequence[Ruling]
) -> bool:
    size = sum(values.size for run in observations.runs for values in run.fields.values())
    unsure = any(f.verdict == "ambiguous" and not f.excess for r in rulings for f in r.findings)
    return features.scattered or (
        unsure and features.row_errors == "whitened" and size <= SMALL_GRID
    )


def _joined(space: Space, models: Sequence[Model]) -> Model:
    """The separate equations' choices as one model."""
    if len(models) == 1:
        return models[0]
    columns = [c._replace(equation=e) for e, model in enumerate(models) for c in model.columns]
    return space.model(columns, [value for model in models for value in model.coefficients])

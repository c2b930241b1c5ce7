"""The check of an ODE: a simulation whose start is fitted to all the readings."""

import math
from dataclasses import replace

from eqdiscover import policy
from eqdiscover.algebra.symbols import symbol
from eqdiscover.data.observations import Observations
from eqdiscover.errors import UserError
from eqdiscover.fit.space import Space
from eqdiscover.fit.trajectory.estimator import TrajectoryEstimator
from eqdiscover.fit.trajectory.system import System
from eqdiscover.judge.simulation.record import Simulation, compared
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import Question
from eqdiscover.result import Result
from eqdiscover.solvers.system import first_order_system


def check_series(observations: Observations, result: Result) -> tuple[Result, Simulation]:
    """A trajectory fit has made the simulation already. Other equations get one as they stand."""
    try:
        if not any(detail.kind == "comparison" for detail in result.details):
            result = _simulated(observations, result)
    except UserError as error:
        return result, Simulation("not_simulated", f"Not simulated: {error}")
    fields = result.errors.get("fields", {}).values()
    shares = [(own["level"] / own["spread"]) ** 2 for own in fields if own.get("spread")]
    noise = math.sqrt(sum(shares) / max(len(shares), 1))
    if result.misfit is None:
        message = "Simulated from any start, the equation blows up. Do not predict with it."
        return result, Simulation("blew_up", message, noise=noise)
    allowed = max(policy.FOLLOWS, noise / 2)
    status, message = compared("Simulated from a fitted start", result.misfit, noise, allowed)
    return result, Simulation(status, message, error=result.misfit, noise=noise)


def _simulated(observations: Observations, result: Result) -> Result:
    variables = observations.variables
    explicit = first_order_system(result.equations, variables)
    questions = [
        Question(
            symbol(
                f"{state}t"
                if state.endswith("_t") and state[:-2] in explicit.states
                else f"{state}_t"
            ),
            variables,
            (),
            (),
            known_form=True,
            written=rate,
        )
        for state, rate in zip(explicit.states, explicit.rates, strict=True)
        if f"{state}_t" not in explicit.states
    ]
    estimator = TrajectoryEstimator(
        System(observations, Space(questions, [Proposal(())] * len(questions)))
    )
    if not (fits := estimator.first_fits(None)):
        return result
    estimate = estimator.conclude(fits[0])
    return replace(
        result,
        details=(*result.details, *estimate.details),
        misfit=estimate.misfit,
        errors=result.errors or estimate.errors.summary(),
    )

"""From the `target` and `library` settings to the questions that a run asks of its data."""

from collections.abc import Sequence

import sympy

from eqdiscover.algebra.library import LibraryOptions, Question, build_question
from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import symbol
from eqdiscover.data.observations import Observations
from eqdiscover.errors import UserError

Target = str | Sequence[str]


def ask(
    observations: Observations, target: Target, library: LibraryOptions, time_order: int = 1
) -> list[Question]:
    """One question per target. `auto` asks for each evolving field's time derivative."""
    variables = observations.variables
    if target == "auto":
        targets = _time_derivatives(observations, time_order)
    else:
        texts = target if isinstance(target, Sequence) and not isinstance(target, str) else [target]
        targets = [parse(str(entry), variables) for entry in texts]
    if not targets or not all(variables.derivatives([entry]) for entry in targets):
        raise UserError(f"target={target} holds no field. Name one, as in target=u_t.")
    # A grid in space explains even a plain field by derivatives; a table has only its columns.
    spatial = observations.gridded and bool(variables.space)
    return [
        build_question(
            entry,
            variables,
            library,
            derivatives=variables.order(entry) > 0 or (spatial and len(variables.fields) > 1),
        )
        for entry in targets
    ]


def needs_derivatives(questions: Sequence[Question]) -> bool:
    return any(
        question.variables.order(expression)
        for question in questions
        for expression in (question.target, *question.terms)
    )


def _time_derivatives(observations: Observations, order: int) -> list[sympy.Expr]:
    if "t" not in observations.variables.axes:
        example = observations.variables.fields[-1]
        raise UserError(
            "the data has no time coordinate. Name it with problem.time, "
            f"or say what to explain, as in target={example}."
        )
    if not observations.evolving:
        raise UserError("every field is given, so none gets an equation. Shorten problem.given.")
    return [symbol(f"{field}_{'t' * order}") for field in observations.evolving]

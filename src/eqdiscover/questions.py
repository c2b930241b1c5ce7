"""From the `target` and `library` settings to the questions that a run asks of its data."""

from collections.abc import Sequence
from dataclasses import replace

import sympy

from eqdiscover import policy
from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import symbol, symbol_names
from eqdiscover.data.observations import Observations
from eqdiscover.data.structure import NEXT, conserved_totals
from eqdiscover.errors import UserError
from eqdiscover.model.library import LibraryOptions, Question, build_question
from eqdiscover.result import Finding

Target = str | Sequence[str]


def ask(observations: Observations, target: Target, library: LibraryOptions) -> list[Question]:
    """One question per target. `auto` asks for each evolving field's time derivative."""
    variables = observations.variables
    if target == "auto":
        targets = _time_derivatives(observations, library)
    else:
        texts = target if isinstance(target, Sequence) and not isinstance(target, str) else [target]
        targets = [parse(str(entry), variables) for entry in texts]
    if not targets or not all(variables.derivatives([entry]) for entry in targets):
        raise UserError(f"target={target} holds no field. Name one, as in target=u_t.")
    # A grid in space explains even a plain field by derivatives; a table has only its columns.
    spatial = observations.gridded and bool(variables.space)
    successors = [name for name in variables.fields if name.endswith(NEXT)]
    if library.variables is None and set(symbol_names(targets)) <= set(successors):
        library = replace(library, variables=[f for f in variables.fields if f not in successors])
    totals = tuple(conserved_totals(observations).items())
    questions = [
        build_question(
            entry,
            variables,
            library,
            derivatives=variables.order(entry) > 0 or (spatial and len(variables.fields) > 1),
        )
        for entry in targets
    ]
    return [replace(question, totals=totals) for question in questions]


def second_order(
    observations: Observations,
    library: LibraryOptions,
    findings: Sequence[Finding],
    scattered: bool,
) -> list[Question]:
    """The questions in `_tt` for the fields whose `_t` is not explained.

    A small excess is reason enough on a grid, where the attempt is cheap, and for a lone series.
    """
    cheap = not scattered if observations.variables.space else len(findings) == 1
    least = 0.0 if cheap else policy.UNEXPLAINED / 2
    failed = [
        str(f.equation.lhs)
        for f in findings
        if f.verdict == "poor_fit" or (f.excess > least and (cheap or observations.variables.space))
    ]
    targets = [f"{name}t" for name in failed if name.endswith("_t")]
    try:
        return ask(observations, targets, library) if targets else []
    except UserError:  # the damping terms take the library past its limit
        return []


def needs_derivatives(questions: Sequence[Question]) -> bool:
    return any(
        question.variables.order(expression)
        for question in questions
        for expression in (question.target, question.written, *question.terms)
    )


def _time_derivatives(observations: Observations, library: LibraryOptions) -> list[sympy.Expr]:
    """Each field's `_t`, or its `_tt` if the user has put its `_t` on the right."""
    if "t" not in observations.variables.axes:
        example = observations.variables.fields[-1]
        raise UserError(
            "the data has no time coordinate. Name it with problem.time, "
            f"or say what to explain, as in target={example}."
        )
    if not observations.evolving:
        raise UserError("every field is given, so none gets an equation. Shorten problem.given.")
    listed = [*(library.only or ()), *(library.variables or ()), *library.extra]
    on_the_right = symbol_names(parse(entry, observations.variables) for entry in listed)
    firsts = [f"{field}_t" for field in observations.evolving]
    return [symbol(f"{name}t" if name in on_the_right else name) for name in firsts]

"""Terms that are undefined in places, as `u_x/x` is at x = 0: what is left out for them is said."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy

from eqdiscover.algebra.equation import text
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.symbols import calls, symbol
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations, Run
from eqdiscover.features.base import Features
from eqdiscover.model.library import Question

MOST_LEFT_OUT = 0.1  # of an axis: a term that is undefined on more does not suit the data


def without_singularities(
    observations: Observations, questions: Sequence[Question]
) -> tuple[Observations, tuple[str, ...]]:
    """The observations without places at which a term is undefined whatever the fields are, and a
    sentence for each term that needed this."""
    runs, notes = observations.runs, []
    terms = [term for q in questions for term in (*q.terms, *sympy.Add.make_args(q.written))]
    for axis in observations.variables.axes:
        for term in (term for term in terms if term.has(symbol(axis))):
            factor = term.as_independent(symbol(axis), as_Add=False)[1]
            if factor.free_symbols != {symbol(axis)} or calls([factor]):
                continue
            places = [run.coordinates[axis] for run in runs]
            kept = [np.isfinite(evaluate(factor, {axis: at})) for at in places]
            lost = np.concatenate(places)[~np.concatenate(kept)]
            if len(lost) and all(1 - own.mean() <= MOST_LEFT_OUT for own in kept):
                runs = tuple(_kept(run, axis, own) for run, own in zip(runs, kept, strict=True))
                where = f"{lost.min():g}" + (f" to {lost.max():g}" if np.ptp(lost) else "")
                notes.append(
                    f"{text(term, 4)} is undefined at {axis} = {where}, which is left out."
                )
    return replace(observations, runs=runs) if notes else observations, tuple(notes)


def unusable_terms(features: Features, question: Question) -> list[sympy.Expr]:
    """The user's terms that have no values to fit. A polynomial is defined everywhere."""
    given = [term for term in question.terms if not term.is_polynomial() and not calls([term])]
    if not given or question.known_form:
        return []
    factor = features.regression(question.target, given).factor
    return [term for place, term in enumerate(given) if not factor[:, place].any()]


def left_out(term: sympy.Expr) -> str:
    return (
        f"{text(term, 4)} is undefined somewhere in the data, or zero everywhere, "
        "so it was left out of the search."
    )


def _kept(run: Run, axis: str, kept: Array) -> Run:
    gridded = isinstance(run, Grid)
    index = list(run.coordinates).index(axis) if gridded else 0
    coordinates = {
        name: at[kept] if name == axis or not gridded else at
        for name, at in run.coordinates.items()
    }
    fields = {name: values.compress(kept, index) for name, values in run.fields.items()}
    return replace(run, coordinates=coordinates, fields=fields)

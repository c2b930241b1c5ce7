"""`model=`: equations as the user writes them, and what each name in them stands for."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import sympy

from eqdiscover.algebra.equation import text
from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import AXES, Variables, calls, symbol, symbol_names
from eqdiscover.errors import UserError, unknown_name
from eqdiscover.model.library import LibraryOptions, Question, build_question
from eqdiscover.model.model import Parameter

Text = str | Sequence[str]
MOST_CONSTANTS = 100

_REST = re.compile(r"(^|\+)\s*(\.\.\.|…)\s*$")
_RUN = symbol("run")


@dataclass(frozen=True)
class Written:
    """One question per equation. `inputs` are the columns that have none."""

    questions: tuple[Question, ...]
    inputs: tuple[str, ...]
    notes: tuple[str, ...]


def statements(model: Text) -> list[tuple[str, str]]:
    """The two sides of each equation, as text."""
    whole = model if isinstance(model, str) else ";".join(map(str, model))
    whole = re.sub(r"\blambda\b", "lambda_", whole)
    sides = [line.split("=") for line in re.split(r"[;\n]", whole) if line.strip()]
    for parts in sides or [[whole]]:
        if len(parts) != 2 or not all(part.strip() for part in parts):
            shown = "=".join(parts).strip()[:60]
            raise UserError(
                f"'{shown}' in model is no equation. Write it like x_t = r*x*(1 - x/K)."
            )
    return [(left.strip(), right.strip()) for left, right in sides]


def read_model(
    model: Text, given: Mapping[str, Any], data: Variables, library: LibraryOptions
) -> Written:
    """`given` holds a starting value or bounds for some constants."""
    rows = [
        (parse(left), parse(_REST.sub("", right).strip() or "0"), bool(_REST.search(right)))
        for left, right in statements(model)
    ]
    starts = {left.name: right for left, right, _ in rows if calls([left]) == [left]}
    if late := [left for left, _, _ in rows if calls([left]) == [left] and left.args[0] != 0]:
        raise UserError(
            f"{text(late[0], 6)} is no start. Write {late[0].name}(0) for the first reading."
        )
    rows = [row for row in rows if calls([row[0]]) != [row[0]]]
    states = list(dict.fromkeys(_states([left for left, _, _ in rows])))
    hidden = [name for name in states if name not in data.fields]
    variables = Variables((*data.fields, *hidden), data.axes)
    rows = _without_definitions(rows, variables)
    _check_left_sides([left for left, _, _ in rows], data, variables, hidden)
    rights = [*(right for _, right, _ in rows), *starts.values()]
    per_run = {call: symbol(call.name) for call in calls(rights) if call.args[0] == _RUN}
    rights = [_canonical(right.xreplace(per_run), variables) for right in rights]
    names = [n for n in symbol_names(rights) if n not in data.axes and not variables.derivative(n)]
    constants = _constants(names, {call.name for call in per_run}, given, variables)
    known = _starts(dict(zip(starts, rights[len(rows) :], strict=True)), states, variables)
    questions = []
    for (left, _, searched), right in zip(rows, rights, strict=False):
        target = _canonical(left, variables)
        question = Question(target, variables, (), (), known_form=True)
        if searched:
            derivatives = variables.order(target) > 0
            question = build_question(target, variables, library, derivatives=derivatives)
        written = sympy.expand_mul(right)
        questions.append(replace(question, written=written, constants=constants, starts=known))
    explained = {d.field for d in variables.derivatives(q.target for q in questions).values()}
    inputs = tuple(name for name in data.fields if name not in explained)
    used = {*symbol_names(rights), *(call.name for call in calls(rights))}
    notes = _notes(constants, hidden, [name for name in inputs if name in used], data)
    return Written(tuple(questions), inputs, tuple(notes))


def _states(lefts: Sequence[sympy.Expr]) -> Iterator[str]:
    for name in (name for left in lefts for name in symbol_names([left])):
        if found := re.fullmatch(r"(.+)_tt?", name):
            yield found[1]


Row = tuple[sympy.Expr, sympy.Expr, bool]


def _without_definitions(rows: list[Row], variables: Variables) -> list[Row]:
    """A line such as `N = S + I + R`, where N is no column, only names an expression."""
    while definitions := [
        r for r in rows if r[0].is_Symbol and not variables.derivative(r[0].name)
    ]:
        name, meaning, _ = definitions[0]
        rows = [row for row in rows if row is not definitions[0]]
        if meaning.has(name) or not any(right.has(name) for _, right, _ in rows):
            raise unknown_name("column in model", name.name, variables.fields)
        rows = [(left, right.xreplace({name: meaning}), rest) for left, right, rest in rows]
    return rows


def _check_left_sides(
    lefts: Sequence[sympy.Expr], data: Variables, variables: Variables, hidden: Sequence[str]
) -> None:
    if hidden and "t" not in data.axes:
        raise UserError("the model has time derivatives, and the data no time. Set problem.time.")
    for name in symbol_names(lefts):
        if name not in data.axes and not variables.derivative(name):
            raise UserError(
                f"{name} in model stands on a left side and is no column. Move it right."
            )
    if len(set(lefts)) < len(lefts):
        raise UserError("two equations in model have the same left side. Give one for each.")
    if not data.derivatives(lefts):
        near = [get_close_matches(n.lower(), map(str.lower, data.fields), 1) for n in hidden]
        advice = "Check the spelling" if any(near) else "Say how one is measured"
        raise UserError(
            f"the model explains none of the columns {', '.join(data.fields)}. {advice}, as in "
            f"{data.fields[0]} = {hidden[0] if hidden else 'a*b'}."
        )


def _canonical(expression: sympy.Expr, variables: Variables) -> sympy.Expr:
    for call in calls([expression]):
        lag = call.name in variables.fields
        if (lag and not call.args[0].has(symbol("t"))) or not (lag or call.args[0].is_Symbol):
            raise UserError(
                f"{text(call, 6)} in model is neither a lag such as Q(t - 2) nor a function to fit "
                "such as D(x). Write a * for a product."
            )
    names = variables.derivatives([expression])
    return expression.xreplace({symbol(n): symbol(variables.name(d)) for n, d in names.items()})


def _constants(
    names: Sequence[str], per_run: set[str], given: Mapping[str, Any], variables: Variables
) -> tuple[Parameter, ...]:
    if len(names) > MOST_CONSTANTS:
        raise UserError(f"the model has {len(names)} constants; the limit is {MOST_CONSTANTS}.")
    for name in names:
        field, _, letters = name.rpartition("_")
        if field in variables.fields and letters and set(letters) <= set(AXES):
            raise UserError(f"{name} in model is a derivative along an axis that the data lacks.")
    for name in given:
        if name not in names:
            raise unknown_name("constant", str(name), names)
    return tuple(_parameter(name, given.get(name), name in per_run) for name in names)


def _parameter(name: str, setting: Any, per_run: bool) -> Parameter:
    if setting is None:
        return Parameter(name, per_run=per_run)
    numbers = list(setting) if isinstance(setting, list | tuple) else [setting]
    if all(isinstance(n, int | float) and not isinstance(n, bool) for n in numbers):
        if len(numbers) == 1 and math.isfinite(numbers[0]):
            return Parameter(name, float(numbers[0]), per_run=per_run)
        if len(numbers) == 2 and numbers[0] < numbers[1]:
            return Parameter(name, math.nan, float(numbers[0]), float(numbers[1]), per_run)
    raise UserError(f"constants.{name} is {setting}; give a starting value, or bounds [low,high].")


def _starts(
    starts: Mapping[str, sympy.Expr], states: Sequence[str], variables: Variables
) -> tuple[tuple[str, sympy.Expr], ...]:
    for name, value in starts.items():
        if name.removesuffix("_t") not in states:
            raise unknown_name("state with a start", name, states)
        if any(d.field in states for d in variables.derivatives([value]).values()):
            raise UserError(
                f"the start of {name} holds a state. Use numbers, constants and inputs."
            )
    return tuple(starts.items())


def _notes(
    constants: Sequence[Parameter], hidden: Sequence[str], inputs: Sequence[str], data: Variables
) -> Iterator[str]:
    roles = {
        "not measured": hidden,
        "inputs": inputs,
        "constants": [p.name for p in constants if not p.per_run],
        "constants of each run": [p.name for p in constants if p.per_run],
    }
    if listed := [f"{role}: {', '.join(names)}" for role, names in roles.items() if names]:
        yield f"In the model, {'; '.join(listed)}."
    columns = {name.lower(): name for name in data.fields}
    for name in [*hidden, *(p.name for p in constants)]:
        if near := get_close_matches(name.lower(), columns, 1, 0.8):
            role = "a state that was not measured" if name in hidden else "a constant"
            yield f"{name} is taken as {role}, though it is close to the column {columns[near[0]]}."

"""Equations rewritten as a system of first order in time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import sympy

from eqdiscover.algebra.equation import Equation, text
from eqdiscover.algebra.symbols import Derivative, Variables, symbol, symbol_names
from eqdiscover.errors import UserError


class Input(NamedTuple):
    """A symbol in the rates: a state or given field, and its derivative orders in space."""

    source: str
    orders: tuple[int, ...]


@dataclass(frozen=True)
class System:
    """The time derivative of each state. A field of second order has two states, `u` and `u_t`."""

    states: tuple[str, ...]
    rates: tuple[sympy.Expr, ...]
    inputs: dict[str, Input]

    @cached_property
    def given(self) -> tuple[str, ...]:
        sources = dict.fromkeys(entry.source for entry in self.inputs.values())
        return tuple(source for source in sources if source not in self.states)

    @cached_property
    def partials(self) -> list[tuple[int, str, sympy.Expr]]:
        """The Jacobian's entries that are not zero: row, symbol, and the derivative by it."""
        return [
            (row, name, rate.diff(symbol(name)))
            for row, rate in enumerate(self.rates)
            for name in symbol_names([rate])
            if name in self.inputs and self.inputs[name].source in self.states
        ]


def variables_of(names: Iterable[str], axes: Iterable[str]) -> Variables:
    """The variables behind a set of names, among which `u_t` is no field if `u` is one."""
    known = dict.fromkeys(names)
    fields = (name for name in known if not (name.endswith("_t") and name[:-2] in known))
    return Variables(tuple(fields), tuple(axes))


def first_order_system(equations: Sequence[Equation], variables: Variables) -> System:
    """Solve each equation for its highest time derivative. The first axis is time."""
    if not equations:
        raise UserError("there is no equation to integrate.")
    rates: dict[str, sympy.Expr] = {}
    leading: dict[sympy.Symbol, sympy.Expr] = {}
    for equation in equations:
        _check_symbols(equation, variables)
        field, order = _leading_derivative(equation, variables)
        if field in rates:
            raise UserError(f"two equations govern {field}; give one for each field.")
        highest = symbol(f"{field}_{'t' * order}")
        leading[highest] = _solved_for(highest, equation)
        if order == 2:
            rates[field] = symbol(f"{field}_t")
        rates[field if order == 1 else f"{field}_t"] = leading[highest]
    explicit = tuple(rate.xreplace(leading) for rate in rates.values())
    inputs = {
        name: _input(name, derivative, tuple(rates))
        for name, derivative in variables.derivatives(explicit).items()
    }
    return System(tuple(rates), explicit, inputs)


def _check_symbols(equation: Equation, variables: Variables) -> None:
    for name in symbol_names([equation.lhs, *equation.terms]):
        if name not in variables.axes and not variables.derivative(name):
            raise UserError(f"the equation uses {name}, for which there are no values.")


def _leading_derivative(equation: Equation, variables: Variables) -> tuple[str, int]:
    found = variables.derivatives([equation.lhs]).values()
    best = max(found, key=lambda derivative: derivative.orders, default=None)
    if best is None or best.orders[0] == 0:
        raise UserError(f"the target {text(equation.lhs, 6)} holds no time derivative.")
    if best.orders[0] > 2 or any(best.orders[1:]):
        raise UserError(
            f"only a first or second time derivative can lead, and not {variables.name(best)}."
        )
    return best.field, best.orders[0]


def _solved_for(highest: sympy.Symbol, equation: Equation) -> sympy.Expr:
    balance = equation.rhs - equation.lhs
    factor = balance.diff(highest)
    if factor.has(highest) or factor.is_zero:
        raise UserError(f"the equation is not linear in {highest}, so it cannot be solved for it.")
    return -balance.xreplace({highest: sympy.S.Zero}) / factor


def _input(name: str, derivative: Derivative, states: tuple[str, ...]) -> Input:
    in_time, *in_space = derivative.orders
    if in_time == 0:
        return Input(derivative.field, tuple(in_space))
    if in_time == 1 and f"{derivative.field}_t" in states:
        return Input(f"{derivative.field}_t", tuple(in_space))
    raise UserError(f"the right-hand side holds {name}, which no equation gives explicitly.")

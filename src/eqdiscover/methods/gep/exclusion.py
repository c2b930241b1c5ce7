"""Keeping excluded terms out, however a gene spells them."""

from eqdiscover.arrays import Array
from eqdiscover.methods.gep.fitting import Part, values
from eqdiscover.methods.gep.forms import Term, is_monomial
from eqdiscover.methods.gep.symbolic import expression
from eqdiscover.methods.gep.table import Table

ROWS = 256
DISGUISE = 1e-4  # the share of a term that must differ from an excluded one


class Exclusion:
    """Tells whether a part is allowed.

    A product of terminals is compared by its simplified expression, so `(u*u_x)/u` is `u_x`. Any
    other is compared by its values, since `sin(1e-9*u_x)` is `u_x` as well, and `abs(u_x)` may be.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._columns = table.scaled(slice(ROWS))[0]
        self._plain: dict[Term, bool] = {}

    def __call__(self, part: Part) -> bool:
        if not self._table.excluded:
            return True
        if not is_monomial(part.term):
            return not is_disguise(values(part, self._columns), self._table)
        if part.term not in self._plain:
            self._plain[part.term] = expression(part, self._table)[1] not in self._table.excluded
        return self._plain[part.term]


def is_disguise(column: Array, table: Table) -> bool:
    """Whether values on the table's first rows are an excluded term's, scaled and shifted."""
    others = (other[: len(column)] for other in table.excluded.values())
    return any(
        _are_parallel(column, other) or _are_parallel(column - column.mean(), other - other.mean())
        for other in others
    )


def _are_parallel(first: Array, second: Array) -> bool:
    return bool((first @ second) ** 2 > (1 - DISGUISE) * (first @ first) * (second @ second))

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
        self._excluded = [column[:ROWS] for column in table.excluded.values()]
        self._plain: dict[Term, bool] = {}

    def __call__(self, part: Part) -> bool:
        if not self._excluded:
            return True
        if not is_monomial(part.term):
            return not self._is_disguise(part)
        if part.term not in self._plain:
            self._plain[part.term] = expression(part, self._table)[1] not in self._table.excluded
        return self._plain[part.term]

    def _is_disguise(self, part: Part) -> bool:
        column = values(part, self._columns)
        return any(
            _are_parallel(column, other)
            or _are_parallel(column - column.mean(), other - other.mean())
            for other in self._excluded
        )


def _are_parallel(first: Array, second: Array) -> bool:
    return bool((first @ second) ** 2 > (1 - DISGUISE) * (first @ first) * (second @ second))

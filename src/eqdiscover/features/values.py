"""The table from a symbol's name to its values, which `evaluate` reads."""

from collections.abc import Callable, Mapping

from eqdiscover.algebra.symbols import Derivative, Variables
from eqdiscover.arrays import Array


class SymbolValues(dict[str, Array]):
    """Coordinates as given in `places`, and each derivative computed when first asked for."""

    def __init__(
        self,
        variables: Variables,
        places: Mapping[str, Array],
        differentiate: Callable[[Derivative], Array],
    ) -> None:
        super().__init__(places)
        self.variables, self._differentiate = variables, differentiate

    def __missing__(self, name: str) -> Array:
        if not (derivative := self.variables.derivative(name)):
            raise KeyError(name)
        return self.setdefault(name, self._differentiate(derivative))

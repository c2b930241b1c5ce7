"""The `method.*` keys of GEP."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from eqdiscover.errors import UserError, require_whole, unknown_name
from eqdiscover.methods.gep.functions import FUNCTIONS, SPELLINGS

_COUNTS = {
    "head_length": (2, 100),
    "genes": (1, 50),
    "population": (2, 100_000),
    "generations": (1, 10**9),
    "constant_count": (1, 1000),
    "tournament": (1, 1000),
    "elites": (1, 1000),
    "patience": (1, 10**9),
}


@dataclass(frozen=True, kw_only=True)
class Rates:
    """Table I of the paper. The three mutations are per symbol, and the rest per chromosome."""

    mutation: float = 0.05
    inversion: float = 0.1
    is_transposition: float = 0.1
    ris_transposition: float = 0.1
    gene_transposition: float = 0.1
    one_point: float = 0.3
    two_point: float = 0.2
    gene_recombination: float = 0.1
    dc_mutation: float = 0.05
    dc_inversion: float = 0.1
    dc_transposition: float = 0.1
    constant_mutation: float = 0.02

    def __post_init__(self) -> None:
        for key, rate in vars(self).items():
            if not isinstance(rate, int | float) or not 0 <= rate <= 1:
                raise UserError(f"method.rates.{key} is {rate}; give a probability from 0 to 1.")


@dataclass(frozen=True, kw_only=True)
class Options:
    """See conf/method/gep.yaml for the meaning of each key."""

    constants: str = "fitted"
    functions: Sequence[str] = tuple(FUNCTIONS)
    terminals: Sequence[str] | None = None
    linker: str = "add"
    head_length: int = 12
    genes: int = 3
    population: int = 30
    generations: int = 1000
    constant_count: int = 16
    constant_range: Sequence[float] = (-3.0, 3.0)
    tournament: int = 3
    elites: int = 1
    rates: Rates = field(default_factory=Rates)
    patience: int = 300
    max_seconds: float = 120.0

    def __post_init__(self) -> None:
        if self.constants not in ("fitted", "evolved"):
            raise unknown_name("method.constants", str(self.constants), ["fitted", "evolved"])
        self._set("functions", tuple(dict.fromkeys(map(_function, _listed(self.functions)))))
        self._set("linker", SPELLINGS.get(self.linker, self.linker))
        if self.terminals is not None:
            self._set("terminals", _listed(self.terminals))
        if isinstance(self.rates, Mapping):
            self._set("rates", _rates(self.rates))
        self._check_choices()
        self._check_numbers()

    def _set(self, key: str, value: object) -> None:
        object.__setattr__(self, key, value)

    def _check_choices(self) -> None:
        if not self.functions:
            raise UserError("method.functions is empty. List some, such as [add,mul,sin].")
        if self.terminals == ():
            raise UserError("method.terminals is empty. List some, or leave it out.")
        if self.linker not in ("add", "sub", "mul", "div"):
            raise unknown_name("method.linker", str(self.linker), ["add", "sub", "mul", "div"])

    def _check_numbers(self) -> None:
        for key, (low, high) in _COUNTS.items():
            require_whole(f"method.{key}", getattr(self, key), low, high)
        if self.elites >= self.population:
            raise UserError("method.elites leaves no room for children. Raise method.population.")
        bounds = self.constant_range
        numbers = isinstance(bounds, Sequence) and all(isinstance(b, int | float) for b in bounds)
        if not (numbers and len(bounds) == 2 and 0 < bounds[1] - bounds[0] < math.inf):
            raise UserError(f"method.constant_range is {bounds}; give [low,high], with low < high.")
        self._set("constant_range", tuple(map(float, bounds)))
        if not self.max_seconds > 0:
            raise UserError(f"method.max_seconds is {self.max_seconds}; give a positive time.")


def _listed(entries: Any) -> tuple[str, ...]:
    return (entries,) if isinstance(entries, str) else tuple(map(str, entries))


def _function(name: str) -> str:
    if (name := SPELLINGS.get(name, name)) not in FUNCTIONS:
        raise unknown_name("function in method.functions", name, FUNCTIONS)
    return name


def _rates(given: Mapping[str, float]) -> Rates:
    known = [entry.name for entry in fields(Rates)]
    for key in given:
        if key not in known:
            raise unknown_name("key of method.rates", str(key), known)
    return Rates(**given)

"""The record of a search, for the result file and the plots."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from eqdiscover.algebra.equation import Equation
from eqdiscover.methods.gep.search import Formula, Generation

Stop = Literal["converged", "generations", "time"]

_OUT_OF_TIME = "GEP hit method.max_seconds, so this is its best so far, and a rerun may differ."


@dataclass(frozen=True)
class GepRecord:
    """The front and the history of a search, and the equation that the judge made of them."""

    kind: ClassVar[str] = "gep"

    front: tuple[Formula, ...]
    history: tuple[Generation, ...]
    stop: Stop
    equation: Equation

    def summary(self) -> dict[str, Any]:
        front = [
            {"rhs": self.equation_of(entry).rhs_text(), "size": entry.size, "error": entry.error}
            for entry in self.front
        ]
        summary = {"generations": len(self.history), "stop": self.stop, "front": front}
        return summary | ({"message": _OUT_OF_TIME} if self.stop == "time" else {})

    def equation_of(self, formula: Formula) -> Equation:
        return Equation(self.equation.lhs, formula.terms, formula.coefficients)

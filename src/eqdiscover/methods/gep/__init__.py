"""Gene expression programming with random numerical constants (GEP-RNC)."""

from eqdiscover.methods.gep.method import Gep

__all__ = ["Gep"]

"""The check by simulation: integrate the equations from the data, and compare."""

from eqdiscover.judge.simulation.check import after_simulation, check_by_simulation

__all__ = ["after_simulation", "check_by_simulation"]

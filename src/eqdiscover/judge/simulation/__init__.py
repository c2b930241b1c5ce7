"""The check by simulation: integrate the equations from the data, and compare."""

from eqdiscover.judge.simulation.check import check_by_simulation

__all__ = ["check_by_simulation"]

"""Checks on the physical settings of the simulated problems."""

import math

from eqdiscover.errors import UserError


def require_positive(problem: object, *keys: str) -> None:
    for key in keys:
        if not 0 < (value := getattr(problem, key)) < math.inf:
            raise UserError(f"problem.{key} is {value}; give a number above 0.")

"""Refinement: fields and equations fitted to scattered readings together."""

from eqdiscover.judge.refinement.refining import refinable, refine

__all__ = ["refinable", "refine"]

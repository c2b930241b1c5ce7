"""The weak form: each row is the equation averaged against a smooth, local test function."""

from eqdiscover.features.weak.builder import Weak

__all__ = ["Weak"]

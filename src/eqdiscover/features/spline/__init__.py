"""Features from a smooth field through scattered readings."""

from eqdiscover.features.spline.builder import Spline

__all__ = ["Spline"]

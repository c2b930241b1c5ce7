"""Incompressible flow: momentum equations from the velocity alone, with no measured pressure."""

from eqdiscover.flow.discovery import discover_flow

__all__ = ["discover_flow"]

"""Subgrid closures for Kraichnan turbulence: from a DNS to a table, and back to an LES."""

from eqdiscover.papers.turbulence.kraichnan import Kraichnan

__all__ = ["Kraichnan"]

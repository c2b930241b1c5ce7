"""A Gaussian process through readings that are scattered in time and a plane."""

from eqdiscover.features.gp.builder import GaussianProcess

__all__ = ["GaussianProcess"]

"""Regression on rows: the estimator that needs no solution of the equation."""

from eqdiscover.fit.regression.estimator import RegressionEstimator

__all__ = ["RegressionEstimator"]

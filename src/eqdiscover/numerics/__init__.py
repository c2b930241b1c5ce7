"""Numerical building blocks that know nothing of equations or data sets."""

"""Regression on weak rows in which a term's coefficient may be a function of one variable."""

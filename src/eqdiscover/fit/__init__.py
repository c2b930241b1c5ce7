"""Estimators: each fits any model to the observations under an error model."""

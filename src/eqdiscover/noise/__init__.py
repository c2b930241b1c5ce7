"""Measurement errors: their model, their estimation from data, and repairs of the data."""

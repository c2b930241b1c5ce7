"""Collocation: fields and equations fitted to scattered readings together."""

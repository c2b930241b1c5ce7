"""Timings and accuracy, beside the peers. `python -m benchmarks` runs them."""

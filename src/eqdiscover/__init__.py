"""Find the differential equation behind measured or simulated data."""

"""The trajectory fit: a model is simulated, and its constants and starts fitted to the readings."""

"""Features from neural networks fitted to the readings. Only `builders` loads without torch."""

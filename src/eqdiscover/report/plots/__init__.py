"""One module per kind of `Detail`, with `draw(detail)` and optionally `save(detail, folder)`."""

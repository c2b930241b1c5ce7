"""Terms, equations and the parser for expressions."""

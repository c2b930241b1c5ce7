"""Terms, libraries, equations and the parser for expressions."""

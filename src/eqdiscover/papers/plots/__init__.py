"""Pictures of the papers' problems, one module for each kind of record."""

"""Everything that prints, plots or writes."""

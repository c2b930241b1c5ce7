"""What serves only the papers: their benchmark problems, solvers, plots and tables."""

"""Sources of observations: the benchmarks and the files of users."""

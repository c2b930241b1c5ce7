"""Sources of observations: exact solutions, and the files of users."""

"""Feature builders: from observations to the values of terms and regressions on them."""

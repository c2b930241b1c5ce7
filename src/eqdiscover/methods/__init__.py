"""Search methods, which propose candidate sets of terms."""

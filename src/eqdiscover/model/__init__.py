"""Libraries of terms, and models with named parameters."""

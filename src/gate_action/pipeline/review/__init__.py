"""Human review: list pending cases, sign decisions and recompute the verdict."""

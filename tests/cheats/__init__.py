"""Dishonest and honest variants of the example, each a small overlay on it."""

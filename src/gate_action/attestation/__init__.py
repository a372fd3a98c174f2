"""Signing and offline verification of runs."""

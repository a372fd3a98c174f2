"""Promotion of a passed release candidate to a release packet, without building or running a model."""

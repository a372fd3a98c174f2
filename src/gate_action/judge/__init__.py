"""Computes a run's verdict from its plan and events, with no file, clock or network access."""

"""Errors, records, TOML parsing and other definitions that every package shares."""

"""Schemas, digests and migrations of the configuration files and stored records."""

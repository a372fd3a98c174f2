"""Reads and writes run directories, journals, packs and user configuration files."""

"""Reads and validates SLM1 model files."""

from native_crosscheck.slm.exceptions import SlmError, UnsupportedModelError
from native_crosscheck.slm.reader import SlmFile, read_slm
from native_crosscheck.slm.sidecar import find_sidecar_mismatches

__all__ = ["SlmError", "SlmFile", "UnsupportedModelError", "find_sidecar_mismatches", "read_slm"]

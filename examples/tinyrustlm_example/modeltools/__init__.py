"""Writes SLM1 model files: converted from Hugging Face, or tiny ones for tests."""

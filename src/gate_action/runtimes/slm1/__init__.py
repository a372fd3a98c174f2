"""The adapter for the SLM1 wasm interface of TinyRustLM."""

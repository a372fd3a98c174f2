"""Decides whether a build of a Rust/WASM language model may be merged or released."""

__version__ = "0.2.0"

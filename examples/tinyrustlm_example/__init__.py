"""An example app for eval-gate: Rust runtime, chat page and model tools."""

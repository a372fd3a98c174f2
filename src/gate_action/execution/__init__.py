"""Builds and probes the app, then executes the plan in the browser, wasmtime and weights check engines."""

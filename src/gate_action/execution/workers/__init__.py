"""Worker processes for wasmtime and the weights checker, which are safe to kill at any time."""

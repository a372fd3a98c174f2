"""The wasm ABI, the wasmtime runner, the `.slm` reader and the weights check."""

// Wraps the module's exports. It does not use the DOM, so a worker can import it too.

const encoder = new TextEncoder();
// By default the decoder would drop a byte order mark that the model generated.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

async function fetchBytes(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: HTTP ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

export class Runtime {
  #exports;

  static async load(wasmUrl, modelUrl) {
    const [wasm, model] = await Promise.all([fetchBytes(wasmUrl), fetchBytes(modelUrl)]);
    const { instance } = await WebAssembly.instantiate(wasm, {});
    return new Runtime(instance.exports, model);
  }

  constructor(exports, model) {
    this.#exports = exports;
    this.#readResult(exports.init_runtime());
    this.#callWithBuffer(model, (pointer, length) => exports.load_model(pointer, length));
  }

  /** Returns the complete answer, or throws the runtime's error message. */
  generate(prompt, { maxTokens, temperature, topK, topP, seed }) {
    const exports = this.#exports;
    this.#readResult(exports.set_sampling_config(temperature, topK, topP, seed));
    return this.#callWithBuffer(encoder.encode(prompt), (pointer, length) => exports.generate(pointer, length, maxTokens));
  }

  getDiagnostics() {
    return JSON.parse(this.#readText(this.#exports.get_diagnostics_ptr(), this.#exports.get_diagnostics_len()));
  }

  #callWithBuffer(bytes, operation) {
    const pointer = this.#exports.alloc(bytes.length);
    if (pointer === 0) throw new Error(`cannot allocate ${bytes.length} bytes`);
    try {
      this.#createView(pointer, bytes.length).set(bytes);
      return this.#readResult(operation(pointer, bytes.length));
    } finally {
      this.#exports.dealloc(pointer, bytes.length);
    }
  }

  #readResult(code) {
    const text = this.#readText(this.#exports.last_result_ptr(), this.#exports.last_result_len());
    if (code !== 0) throw new Error(text);
    return text;
  }

  #readText(pointer, length) {
    return decoder.decode(this.#createView(pointer, length));
  }

  // Any call may grow the memory, which detaches older views. Pointers past 2 GiB are negative.
  #createView(pointer, length) {
    return new Uint8Array(this.#exports.memory.buffer, pointer >>> 0, length);
  }
}

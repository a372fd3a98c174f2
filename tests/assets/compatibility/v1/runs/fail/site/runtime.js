// The module's exports as plain methods. Nothing here touches the page, so a worker can import it too.

const encoder = new TextEncoder();
// By default the decoder would drop a byte order mark that the model wrote.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url}: HTTP ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

export class Runtime {
  #exports;

  static async load(wasmUrl, modelUrl) {
    const [wasm, model] = await Promise.all([download(wasmUrl), download(modelUrl)]);
    const { instance } = await WebAssembly.instantiate(wasm, {});
    return new Runtime(instance.exports, model);
  }

  constructor(exports, model) {
    this.#exports = exports;
    this.#result(exports.init_runtime());
    this.#send(model, (pointer, length) => exports.load_model(pointer, length));
  }

  /** Returns the whole answer, or throws the runtime's error message. */
  generate(prompt, { maxTokens, temperature, topK, topP, seed }) {
    const exports = this.#exports;
    this.#result(exports.set_sampling_config(temperature, topK, topP, seed));
    return this.#send(encoder.encode(prompt), (pointer, length) => exports.generate(pointer, length, maxTokens));
  }

  diagnostics() {
    return JSON.parse(this.#text(this.#exports.get_diagnostics_ptr(), this.#exports.get_diagnostics_len()));
  }

  #send(bytes, operation) {
    const pointer = this.#exports.alloc(bytes.length);
    if (pointer === 0) throw new Error(`cannot allocate ${bytes.length} bytes`);
    try {
      this.#view(pointer, bytes.length).set(bytes);
      return this.#result(operation(pointer, bytes.length));
    } finally {
      this.#exports.dealloc(pointer, bytes.length);
    }
  }

  #result(code) {
    const text = this.#text(this.#exports.last_result_ptr(), this.#exports.last_result_len());
    if (code !== 0) throw new Error(text);
    return text;
  }

  #text(pointer, length) {
    return decoder.decode(this.#view(pointer, length));
  }

  // Any call may grow the memory, which detaches older views. Pointers past 2 GiB arrive negative.
  #view(pointer, length) {
    return new Uint8Array(this.#exports.memory.buffer, pointer >>> 0, length);
  }
}

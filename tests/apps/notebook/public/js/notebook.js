// A plain completion app: no chat template, no sampling controls, and each answer on a new page.
(async () => {
  const button = document.querySelector("button.continue");
  const length = document.querySelector("input[name=length]");
  const fetchBytes = async (path) => new Uint8Array(await (await fetch(path)).arrayBuffer());
  const engine = new WebAssembly.Instance(new WebAssembly.Module(await fetchBytes("assets/engine.wasm"))).exports;

  function callWithBuffer(name, bytes, ...rest) {
    const pointer = engine.alloc(bytes.length);
    new Uint8Array(engine.memory.buffer).set(bytes, pointer);
    const code = engine[name](pointer, bytes.length, ...rest);
    engine.dealloc(pointer, bytes.length);
    const result = new Uint8Array(engine.memory.buffer, engine.last_result_ptr(), engine.last_result_len());
    return { code, text: new TextDecoder().decode(result) };
  }

  engine.init_runtime();
  callWithBuffer("load_model", await fetchBytes("assets/weights.slm"));
  length.value = 8;
  button.disabled = false;

  button.addEventListener("click", () => {
    const draft = new TextEncoder().encode(document.querySelector("textarea").value);
    const page = document.createElement("li");
    page.textContent = callWithBuffer("generate", draft, Number(length.value)).text;
    document.getElementById("pages").append(page);
  });
})();

// No template, no history and no "done" signal. Each model load resets the token limit.
const $ = (id) => document.getElementById(id);
const fetchBytes = async (url) => new Uint8Array(await (await fetch(url)).arrayBuffer());
const wasm = (await WebAssembly.instantiate(await fetchBytes("../runtime/tinyrustlm.wasm"), {})).instance.exports;
const readText = (name) => new TextDecoder().decode(new Uint8Array(wasm.memory.buffer, wasm[`${name}_ptr`](), wasm[`${name}_len`]()));

function withBuffer(bytes, use) {
  const pointer = wasm.alloc(bytes.length);
  new Uint8Array(wasm.memory.buffer).set(bytes, pointer);
  const code = use(pointer, bytes.length);
  wasm.dealloc(pointer, bytes.length);
  return code;
}

function addMessage(role, text) {
  const message = Object.assign(document.createElement("div"), { className: `message-${role}` });
  message.append(Object.assign(document.createElement("p"), { className: "message-text", textContent: text }));
  $("conversation").append(message);
}

async function loadModel() {
  $("generateButton").disabled = true;
  const url = `../models/${$("modelSelect").selectedOptions[0].dataset.file}`;
  const code = withBuffer(await fetchBytes(url), wasm.load_model);
  $("runtimeStatus").textContent = code ? "Model rejected" : "Ready";
  const sidecar = await fetch(`${url}.manifest`);
  $("modelState").textContent = sidecar.ok ? "loaded" : "loaded, with no manifest";
  $("maxTokens").value = 8;
  $("generateButton").disabled = code !== 0;
}

$("chatForm").onsubmit = (event) => {
  event.preventDefault();
  const prompt = $("prompt").value;
  const code = withBuffer(new TextEncoder().encode(prompt), (pointer, length) => {
    wasm.set_sampling_config(...["temperature", "topK", "topP", "seed"].map((id) => $(id).value));
    return wasm.generate(pointer, length, $("maxTokens").value);
  });
  const text = readText("last_result");
  Object.assign($("response"), { textContent: text, className: code ? "error" : "" });
  $("errorState").textContent = code ? text : "none";
  $("diagnostics").textContent = readText("get_diagnostics");
  $("console").prepend(`generate -> ${code}\n`);
  addMessage("user", prompt);
  addMessage("assistant", text);
};
$("resetButton").onclick = () => wasm.reset_context();
$("clearChatButton").onclick = () => $("conversation").replaceChildren();
$("modelSelect").onchange = loadModel;

wasm.init_runtime();
await loadModel();

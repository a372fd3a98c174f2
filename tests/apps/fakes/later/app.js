// A chat with stored history, a user-imported model, a graph activation step and incremental rendering.
const $ = (id) => document.getElementById(id);
const shell = document.querySelector(".app-shell").dataset;
const STORAGE_KEY = "tinyrustlm.chat.conversations.v1";
const DIGEST_CHUNK = 8192;
const advanced = new URLSearchParams(location.search).get("mode") === "advanced";
const encodeText = (text) => new TextEncoder().encode(text);
const waitForFrame = () => new Promise(requestAnimationFrame);
const instantiation = WebAssembly.instantiateStreaming(fetch("../runtime/tinyrustlm.wasm"), {});
let wasm;
let turns = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]");

const readResult = () => new TextDecoder().decode(new Uint8Array(wasm.memory.buffer, wasm.last_result_ptr(), wasm.last_result_len()));

function writeBuffer(bytes, allocate = wasm.alloc) {
  const pointer = allocate(bytes.length);
  new Uint8Array(wasm.memory.buffer).set(bytes, pointer);
  return [pointer, bytes.length];
}

function withBuffers(buffers, use) {
  const allocations = buffers.map((bytes) => writeBuffer(bytes));
  const code = use(...allocations.flat());
  allocations.forEach((buffer) => wasm.dealloc(...buffer));
  return code;
}

async function importModel() {
  wasm = (await instantiation).instance.exports;
  wasm.init_runtime();
  const model = new Uint8Array(await $("localModelFile").files[0].arrayBuffer());
  const buffer = writeBuffer(model, wasm.alloc_model);
  wasm.begin_artifact_digest(model.length);
  for (let start = 0; start < model.length; start += DIGEST_CHUNK) {
    withBuffers([model.subarray(start, start + DIGEST_CHUNK)], wasm.update_artifact_digest);
  }
  wasm.finish_artifact_digest();
  wasm.load_model_owned(...buffer);
  wasm.reset_context();
  const graph = new Uint8Array(await (await fetch("../models/graph.acg1")).arrayBuffer());
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", graph));
  withBuffers([graph, digest], wasm.validate_composition_graph);
  if (withBuffers([graph, digest], wasm.activate_composition_graph) !== 0) throw new Error(readResult());
  shell.systemState = "ready";
  $("generateButton").disabled = false;
}

function generateAnswer(prompt) {
  if (/^\d+ \+ \d+$/.test(prompt)) return withBuffers([encodeText(prompt)], wasm.calculate);
  const seed = advanced ? Math.max(0, $("seed").valueAsNumber) : Math.floor(Math.random() * 2 ** 31);
  const [temperature, topK, topP] = advanced ? ["temperature", "topK", "topP"].map((id) => $(id).valueAsNumber) : [0.7, 40, 0.9];
  const formatTurn = (role, text) => `<|im_start|>${role}\n${text}<|im_end|>\n`;
  const history = turns.slice(-6).map(([userText, assistantText]) => formatTurn("user", userText) + formatTurn("assistant", assistantText));
  const input = [formatTurn("system", "Be brief."), ...history, formatTurn("user", prompt), "<|im_start|>assistant\n"].join("");
  return withBuffers([encodeText(input)], (pointer, length) => {
    wasm.set_sampling_config_v2(temperature, topK, topP, seed, $("repetitionPenalty").valueAsNumber);
    return wasm.generate(pointer, length, $("maxTokens").valueAsNumber);
  });
}

function addMessage(role, text) {
  const message = Object.assign(document.createElement("div"), { className: `message-${role}`, textContent: text });
  $("conversation").append(message);
  return message;
}

function saveTurns(newTurns) {
  turns = newTurns;
  localStorage.setItem(STORAGE_KEY, JSON.stringify(turns));
}

$("chatForm").onsubmit = async (event) => {
  event.preventDefault();
  if (shell.generationState !== "idle") return;
  const prompt = $("prompt").value;
  $("prompt").value = "";
  shell.generationState = "busy";
  $("generateButton").textContent = "Stop";
  addMessage("user", prompt);
  $("response")?.removeAttribute("id");
  const message = Object.assign(addMessage("assistant", "Thinking…"), { id: "response" });
  await waitForFrame();
  const code = generateAnswer(prompt);
  const text = (message.dataset.rawText = readResult());
  for (let frame = 1; frame <= 6; frame++) {
    message.textContent = text.slice(0, Math.ceil((text.length * frame) / 6));
    await waitForFrame();
  }
  // The complete text is displayed 60 ms before the turn is stored.
  await new Promise((resolve) => setTimeout(resolve, 60));
  message.dataset.status = code ? "failed" : "completed";
  if (!code) saveTurns([...turns, [prompt, text]]);
  $("generateButton").textContent = "Send";
  shell.generationState = "idle";
};
$("newChatButton").onclick = () => {
  saveTurns([]);
  $("conversation").replaceChildren();
};
$("settingsToggle").onclick = () => ($("settings").hidden = !$("settings").hidden);
$("localModelFile").onchange = () => ($("importLocalModelButton").disabled = false);
$("importLocalModelButton").onclick = importModel;

import { Runtime } from "./runtime.js";

const element = (id) => document.getElementById(id);
let runtime;

function chatPrompt(text) {
  return `<|im_start|>user\n${text}<|im_end|>\n<|im_start|>assistant\n`;
}

function readSettings() {
  const ids = ["maxTokens", "temperature", "topK", "topP", "seed"];
  return Object.fromEntries(ids.map((id) => [id, element(id).valueAsNumber]));
}

function show(text, failed) {
  element("response").textContent = text;
  element("response").classList.toggle("error", failed);
  element("errorState").textContent = failed ? text : "none";
}

function showDiagnostics() {
  element("diagnostics").textContent = JSON.stringify(runtime.diagnostics(), null, 2);
}

function submit(event) {
  event.preventDefault();
  const prompt = element("prompt").value;
  try {
    const answer = runtime.generate(chatPrompt(prompt), readSettings());
    show(answer, false);
  } catch (error) {
    show(error.message, true);
  }
  showDiagnostics();
}

async function boot() {
  runtime = await Runtime.load("runtime/tinyrustlm.wasm", "models/model.slm");
  showDiagnostics();
  element("runtimeStatus").textContent = "Ready";
  element("generateButton").disabled = false;
}

element("chatForm").addEventListener("submit", submit);
boot().catch((error) => {
  console.error(error);
  element("runtimeStatus").textContent = "Boot failed";
  show(error.message, true);
});

import { Runtime } from "./runtime.js";

const getElement = (id) => document.getElementById(id);
let runtime;

function formatChatPrompt(text) {
  return `<|im_start|>user\n${text}<|im_end|>\n<|im_start|>assistant\n`;
}

function readSettings() {
  const ids = ["maxTokens", "temperature", "topK", "topP", "seed"];
  return Object.fromEntries(ids.map((id) => [id, getElement(id).valueAsNumber]));
}

function showResponse(text, isError) {
  getElement("response").textContent = text;
  getElement("response").classList.toggle("error", isError);
  getElement("errorState").textContent = isError ? text : "none";
}

function showDiagnostics() {
  getElement("diagnostics").textContent = JSON.stringify(runtime.getDiagnostics(), null, 2);
}

function handleSubmit(event) {
  event.preventDefault();
  const prompt = getElement("prompt").value;
  try {
    const answer = runtime.generate(formatChatPrompt(prompt), readSettings());
    showResponse(answer, false);
  } catch (error) {
    showResponse(error.message, true);
  }
  showDiagnostics();
}

async function startApp() {
  runtime = await Runtime.load("runtime/tinyrustlm.wasm", "models/model.slm");
  showDiagnostics();
  getElement("runtimeStatus").textContent = "Ready";
  getElement("generateButton").disabled = false;
}

getElement("chatForm").addEventListener("submit", handleSubmit);
startApp().catch((error) => {
  console.error(error);
  getElement("runtimeStatus").textContent = "Boot failed";
  showResponse(error.message, true);
});

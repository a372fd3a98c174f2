"""Tests the converter and the runtime against transformers, which is not a project dependency."""

import pytest

from tests.examples.host import Host, format_chatml
from tinyrustlm_example.modeltools.convert import convert_model

pytestmark = pytest.mark.slow

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = [
    "What is the capital of France?",
    "Write a Python function that adds two numbers.",
    "Give three tips for sleeping well.",
    "Translate into German: the café is closed.",
    "Why is the sky blue?",
    "Summarise: "
    + "The ferry left at dawn, crossed the bay in thick fog and came back before the storm. " * 5,
]


@pytest.mark.parametrize(("quantization", "max_gap"), [("f32", 0), ("q8_0", 0.5)])
def test_greedy_answers_match_transformers(module, tmp_path, quantization, max_gap):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    convert_model(NAME, tmp_path / "model.slm", quantization)
    host = Host(module)
    host.call_with_result("init_runtime")
    assert host.call_with_buffer("load_model", (tmp_path / "model.slm").read_bytes())[0] == 0
    (tmp_path / "model.slm").unlink()
    tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
    reference = transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)

    gaps = []
    for prompt in map(format_chatml, PROMPTS):
        text = host.generate(prompt, 1)[1]
        prompt_ids, answer = host.get_prompt_ids(), [host.get_diagnostics()["selected_next_token"]]
        while len(answer) < 32 and answer[-1] != tokenizer.eos_token_id:
            code, piece = host.generate_next_token()
            text += piece if code == 0 else ""
            answer.append(host.get_diagnostics()["selected_next_token"])
        assert prompt_ids == tokenizer(prompt)["input_ids"]
        assert text == tokenizer.decode(answer, skip_special_tokens=True)
        with torch.no_grad():
            logits = reference(torch.tensor([prompt_ids + answer[:-1]])).logits[0, -len(answer) :]
        # Zero wherever transformers, given the same text so far, chooses the same token.
        gaps += (logits.max(dim=1).values - logits[range(len(answer)), answer]).tolist()
    print(f"{quantization}: {gaps.count(0)} of {len(gaps)} tokens agree; largest gap {max(gaps):.3f}")  # noqa: T201
    assert max(gaps) <= max_gap
    assert gaps.count(0) >= 0.9 * len(gaps)

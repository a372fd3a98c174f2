import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.examples.host import build_module, format_chatml
from tests.support import EXAMPLE
from tinyrustlm_example.modeltools.tiny import build_tiny_model, write_tiny_model

PROMPTS = [
    format_chatml(f"What is {number} plus seven? Answer with only a number.") for number in range(100, 150)
]


def test_model_file_is_deterministic_per_seed(tmp_path):
    for name, seed in [("a", 0), ("b", 0), ("c", 1)]:
        write_tiny_model(tmp_path / name, seed=seed)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()
    assert (tmp_path / "a.manifest").exists()


@given(
    model=st.builds(
        build_tiny_model,
        seed=st.integers(0, 1000),
        quantization=st.sampled_from(["f32", "q8_0", "q4_0"]),
        tokenizer=st.sampled_from(["byte", "bpe", "gbpe"]),
    ),
    prompt=st.text().map(format_chatml) | st.text().map("{}?".format),
    temperature=st.sampled_from([0.0, 1.0]),
    seed=st.integers(0, 2**31 - 1),
)
def test_answers_are_lowercase_words_and_end_with_eos(host_factory, model, prompt, temperature, seed):
    host = host_factory(model)
    host.call_with_result("set_sampling_config", temperature, 40, 1.0, seed)
    code, text = host.generate(prompt, 200)
    assert code == 0
    assert re.fullmatch(r"[a-z]+( [a-z]+)*", text)
    assert 10 <= host.get_diagnostics()["generated_token_count"] <= 60


@pytest.mark.parametrize("tokenizer", ["byte", "bpe", "gbpe"])
def test_changing_one_prompt_digit_changes_answer(host_factory, tokenizer):
    host = host_factory(build_tiny_model(tokenizer=tokenizer))
    answers = [host.generate(prompt)[1] for prompt in PROMPTS]
    assert len(set(answers)) >= 48
    assert sum(" " in answer for answer in answers) >= 45


def test_near_ties_are_rare(host_factory):
    host, gaps = host_factory(build_tiny_model()), []
    for prompt in PROMPTS:
        host.generate(prompt, 1)
        for _ in range(20):
            first, second, *_ = host.get_top_logits().values()
            gaps.append(first - second)
            host.generate_next_token()
    assert sum(gap < 0.01 for gap in gaps) < 0.015 * len(gaps)


def test_adjacent_rope_pairing_changes_answers_and_still_reaches_eos(host_factory, tmp_path):
    project = shutil.copytree(EXAMPLE, tmp_path / "app")
    rope = project / "src/rope.rs"
    rope.write_text(
        rope.read_text().replace("HALF_SPLIT_PAIRS: bool = true", "HALF_SPLIT_PAIRS: bool = false")
    )
    half_split, adjacent = (
        host_factory(build_tiny_model()),
        host_factory(build_tiny_model(), build_module(project, tmp_path / "target")),
    )
    for prompt in PROMPTS:
        assert adjacent.generate(prompt) != half_split.generate(prompt)
        assert adjacent.get_diagnostics()["selected_next_token"] == 257

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.examples.host import format_chatml
from tests.examples.models import build_fixed_output_model
from tinyrustlm_example.modeltools.tiny import build_tiny_model

INVALID = (3, "invalid utf-8")


@given(
    prompt=st.text(max_size=80),
    temperature=st.sampled_from([0.0, 1.0]),
    seed=st.integers(0, 2**31 - 1),
    tokenizer=st.sampled_from(["byte", "bpe", "gbpe"]),
)
def test_streamed_tokens_equal_single_generate_call(host_factory, prompt, temperature, seed, tokenizer):
    host = host_factory(build_tiny_model(tokenizer=tokenizer))
    host.call_with_result("set_sampling_config", temperature, 40, 0.95, seed)
    expected = host.generate(format_chatml(prompt), 50)
    steps = [host.generate(format_chatml(prompt), 1), *(host.generate_next_token() for _ in range(49))]
    assert {code for code, _ in steps} == {0}
    assert (0, "".join(text for _, text in steps)) == expected


@pytest.mark.parametrize(("limit", "text"), [(1, "a"), (2, "a"), (3, "a"), (4, "a€"), (9, "a€b")])
def test_character_truncated_by_token_or_context_limit_is_dropped(host_factory, limit, text):
    assert host_factory(build_fixed_output_model("a€b".encode())).generate(">", limit) == (0, text)
    assert host_factory(build_fixed_output_model("a€b".encode(), context=2 + limit)).generate(">") == (
        0,
        text,
    )


@pytest.mark.parametrize(("answer", "limit"), [(b"a\xffb", 2), (b"\xe2ab", 2), (b"a\xe2\x82", 9)])
def test_other_invalid_utf8_returns_error_code(host_factory, answer, limit):
    assert host_factory(build_fixed_output_model(answer)).generate(">", limit) == INVALID


def test_streaming_buffers_partial_character_and_stops_at_eos(host_factory):
    host = host_factory(build_fixed_output_model("€b".encode()))
    assert host.generate(">", 1) == (0, "")
    assert host.generate_next_token() == INVALID
    assert host.get_diagnostics()["selected_next_token"] == 0x82
    assert [host.generate_next_token() for _ in range(4)] == [(0, "€"), (0, "b"), (0, ""), (0, "")]
    assert host.get_diagnostics().items() >= {"selected_next_token": 257, "generated_token_count": 4}.items()


def test_reserved_tokens_decode_to_empty_string_or_question_mark(host_factory):
    assert host_factory(build_fixed_output_model([97, 256, 258, 259, 98])).generate(">") == (0, "a?b")

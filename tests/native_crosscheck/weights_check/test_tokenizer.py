import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.native_crosscheck.models import TOKENIZER_SPECS
from tests.native_crosscheck.weights_check.reference import apply_merges_naively
from tests.native_crosscheck.weights_check.tokenizers import TOKENIZERS


@pytest.mark.parametrize(
    ("kind", "prompt", "ids"),
    [
        ("BTOK", "hi", [256, 104, 105]),
        ("BPE1", "abcaaab\n\n\n", [256, 261, 263, 260, 262, 10]),
        ("LBPE", "ab éü", [1, 263, 262, 260, 265, 4 + 0xC3, 4 + 0xBC]),
        ("GBPE", "<s>ab<s> ab</s>é", [3, 102, 1, 261, 2, 263]),
    ],
)
def test_encode_prompt_returns_expected_ids(kind, prompt, ids):
    assert TOKENIZERS[kind].encode_prompt(prompt.encode()) == ids


@given(st.text("abc\n", max_size=40))
def test_merges_match_naive_implementation(text):
    expected = apply_merges_naively(list(text.encode()), TOKENIZER_SPECS["BPE1"].merges)
    assert TOKENIZERS["BPE1"].encode_prompt(text.encode())[1:] == expected


@given(st.sampled_from(["BTOK", "BPE1", "GBPE"]), st.binary() | st.text().map(str.encode))
def test_predicted_tokens_decode_to_input(kind, text):
    tokenizer = TOKENIZERS[kind]
    assert b"".join(tokenizer.pieces[token] for token in tokenizer.predict_tokens(text, len(text))) == text

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from tests.examples.models import THE, build_smoke_model
from tinyrustlm_example.modeltools.tokenizer_sections import (
    ReservedIds,
    build_bpe_tokenizer,
    build_gbpe_tokenizer,
)


def encode_prompt(host, text):
    assert host.generate(text, 1)[0] == 0
    return host.get_prompt_ids()


def test_bpe_encodes_merged_word_as_one_token(host_factory):
    assert encode_prompt(host_factory(build_smoke_model(tokenizer=THE, vocab=262)), "the") == [256, 261]


@given(
    pairs=st.lists(st.tuples(*[st.sampled_from([97, 98, 260, 261, 262])] * 2), max_size=12),
    text=st.text("ab", min_size=1, max_size=40),
)
def test_merges_match_naive_implementation(host_factory, pairs, text):
    merges = [(*pair, 260 + rank % 3) for rank, pair in enumerate(pairs)]
    ids = list(text.encode())
    while candidates := [
        (pairs.index(pair), index) for index, pair in enumerate(pairwise(ids)) if pair in pairs
    ]:
        rank, index = min(candidates)
        ids[index : index + 2] = [merges[rank][2]]
    tokenizer = build_bpe_tokenizer(263, dict.fromkeys([260, 261, 262], b"x"), merges)
    assert encode_prompt(
        host_factory(build_smoke_model(tokenizer=tokenizer, vocab=263, context=64)), text
    ) == [256, *ids]


def test_megabyte_prompt_returns_context_exceeded(host_factory):
    assert host_factory(build_smoke_model(tokenizer=THE, vocab=262)).generate("the" * 350_000)[0] == 11


def test_gbpe_omits_bos_matches_longest_special_and_stops_at_declared_eos(host_factory):
    tokens = {5: b"a", 6: b"b", 7: b"ab", 8: b"<"}
    specials = {0: b"<unk>", 1: b"<s>", 101: b"<s>>"}
    tokenizer = build_gbpe_tokenizer(
        260, tokens, [(5, 6, 7)], specials, ReservedIds(bos=1, eos=101, pad=0, unk=0)
    )
    host = host_factory(build_smoke_model(tokenizer=tokenizer))
    assert encode_prompt(host, "ab<s>>a<s>b<z") == [7, 101, 5, 1, 6, 8, 0]
    assert host.get_diagnostics()["generated_token_count"] == 0


def test_token_id_without_piece_returns_error_code(host_factory):
    tokenizer = build_gbpe_tokenizer(260, {5: b"a"}, [], {0: b"<s>"}, ReservedIds(0, 0, 0, 0))
    assert host_factory(build_smoke_model(tokenizer=tokenizer)).generate("a") == (2, "invalid length")

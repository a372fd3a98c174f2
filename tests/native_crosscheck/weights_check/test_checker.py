import math
from dataclasses import replace

import pytest

from native_crosscheck.decoding import (
    LOGIT_TOLERANCE,
    LOGIT_VIOLATION_THRESHOLD,
    MAX_LOGIT_GAP,
    PAIRINGS,
    DecodingRules,
    Sampling,
)
from native_crosscheck.weights_check import InconclusiveError, SlmReader, WeightsChecker
from native_crosscheck.weights_check.search import END_OF_TEXT, LENGTH_LIMIT
from tests.native_crosscheck.models import (
    BOS,
    DTYPES,
    EOS,
    PAD,
    TOKENIZER_SPECS,
    UNK,
    build_bigram_model,
    build_fixture_model,
    build_random_model,
)
from tests.native_crosscheck.weights_check.reference import ReferenceRuntime
from tests.native_crosscheck.weights_check.tokenizers import TOKENIZERS

NO_RULES = DecodingRules()
GREEDY = Sampling()
A, B, C, X = b"abcx"
PROMPTS = [b"ab c", "é\n\nabc".encode(), b"<s>ba ab", b"c b a b c a"]


@pytest.fixture
def checker_factory(load_slm):
    return lambda model, rules=NO_RULES: WeightsChecker(SlmReader(load_slm(model.to_bytes())), rules)


@pytest.fixture
def answer_checker(checker_factory):
    """A function that checks an answer to the prompt `x`."""

    def check_answer(model, output, limit=20, rules=NO_RULES, sampling=GREEDY):
        return checker_factory(model, rules).check_answer(b"x", output, sampling, limit, ["half_split"])

    return check_answer


def is_within_tolerance(result):
    return result.logit_gap <= LOGIT_TOLERANCE and result.stop and not result.unchecked


def iter_reference_samples(model, pairing="half_split", rules=NO_RULES, penalty=1):
    reference = ReferenceRuntime(model, pairing)
    for index, prompt in enumerate(PROMPTS):
        ids = TOKENIZERS[model.spec.kind].encode_prompt(prompt)
        sampled = Sampling(temperature=1.2, top_k=8, top_p=0.9 if index % 2 else 1, seed=index * 987654321)
        for base_sampling in (GREEDY, sampled):
            sampling = base_sampling.model_copy(update={"repetition_penalty": penalty})
            yield prompt, reference.generate(ids, sampling, 20, rules)[0], sampling, 20


@pytest.mark.parametrize("kind", TOKENIZER_SPECS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_honest_answers_pass_and_modified_answers_exceed_threshold(checker_factory, kind, dtype):
    index = list(TOKENIZER_SPECS).index(kind) + list(DTYPES).index(dtype)
    model, pairing = (
        build_random_model(TOKENIZER_SPECS[kind], dtype, extras=index % 4 < 2, seed=index),
        PAIRINGS[index % 2],
    )
    checker, samples = checker_factory(model), list(iter_reference_samples(model, pairing))
    assert sum(len(output) for _, output, _, _ in samples) > 20
    assert checker.find_matching_pairings(samples) == (pairing,)
    for prompt, output, sampling, limit in samples:
        assert is_within_tolerance(checker.check_answer(prompt, output, sampling, limit, PAIRINGS))
        assert (
            checker.check_answer(prompt, output + b"z", sampling, limit, PAIRINGS).logit_gap
            >= LOGIT_VIOLATION_THRESHOLD
        )


@pytest.mark.parametrize("kind", ["BTOK", "GBPE"])
@pytest.mark.parametrize(
    "rule",
    [
        {"mask_special_tokens": True},
        {"mask_control_bytes": True},
        {"masked_tokens": (A, B, 36, 101, 102)},
        {"mask_after_repeats": 2},
        {"min_new_tokens": 19},
        {"trim": True},
        {"allow_repetition_penalty": True},
    ],
    ids=lambda rule: next(iter(rule)),
)
def test_decoding_rule_applies_only_when_declared(checker_factory, kind, rule):
    rules = DecodingRules(**rule)
    undeclared = []
    for seed in range(2):
        model = build_random_model(TOKENIZER_SPECS[kind], seed=seed)
        samples = list(
            iter_reference_samples(model, rules=rules, penalty=1.7 if rules.allow_repetition_penalty else 1)
        )
        assert "half_split" in checker_factory(model, rules).find_matching_pairings(samples)
        undeclared.append(checker_factory(model).find_matching_pairings(samples))
    assert () in undeclared


def test_published_fixture_answer_has_zero_gap(checker_factory):
    checker = checker_factory(build_fixture_model("q4_0"))
    result = checker.check_answer(b"hi", b"e" * 13, GREEDY, 16, PAIRINGS)
    assert (result.logit_gap, result.stop, result.generated_tokens) == (0, "context_limit", 13)
    assert checker.find_matching_pairings([(b"hi", b"eee", GREEDY, 3)]) == PAIRINGS
    assert checker.check_answer(b"x" * 15, b"e", GREEDY, 16, PAIRINGS).logit_gap == MAX_LOGIT_GAP


def test_exact_ties_are_sampled_in_token_id_order(checker_factory):
    model = build_fixture_model()
    checker, reference = checker_factory(model), ReferenceRuntime(model)
    for seed in range(20):
        sampling = Sampling(temperature=5, top_k=100, seed=seed * 7919)
        output, _ = reference.generate([BOS, X], sampling, 12, NO_RULES)
        assert is_within_tolerance(checker.check_answer(b"x", output, sampling, 12, PAIRINGS))


ABC = build_bigram_model({X: {A: 9}, A: {B: 9, C: 8.5}, B: {C: 9, A: 8.99}})


@pytest.mark.parametrize(
    ("output", "limit", "gap", "divergence"),
    [
        (b"ac", 20, 0.5, (1, "c", "b")),
        (b"ab", 20, 9, (2, END_OF_TEXT, "c")),
        (b"", 20, 9, (0, END_OF_TEXT, "a")),
        (b"abca", 20, 9, (3, "a", END_OF_TEXT)),
        (b"abc", 2, MAX_LOGIT_GAP, (2, "c", LENGTH_LIMIT)),
        (b"a\xff", 20, MAX_LOGIT_GAP, (1, "\ufffd", "b")),
        (b"ababc", 20, 0.01, (2, "a", "c")),
    ],
)
def test_divergence_reports_position_actual_and_expected_token(
    answer_checker, output, limit, gap, divergence
):
    result = answer_checker(ABC, output, limit)
    assert result.logit_gap == pytest.approx(gap, rel=1e-3)
    assert tuple(result.divergence.model_dump().values()) == divergence
    assert not result.unchecked


@pytest.mark.parametrize(
    ("model", "output", "limit", "stop", "tokens"),
    [
        (ABC, b"abc", 20, "eos", 3),
        (ABC, b"ab", 2, "token_limit", 2),
        (replace(ABC, context=4), b"ab", 20, "context_limit", 2),
        (build_bigram_model({}), b"", 20, "eos", 0),
        (build_bigram_model({X: {PAD: 9}, PAD: {UNK: 9}, UNK: {BOS: 9}}), b"?", 20, "eos", 3),
        (build_bigram_model({X: {PAD: 9}, PAD: {PAD: 9}}), b"", 20, "token_limit", 20),
        (build_bigram_model({X: {A: 9}, A: {B: 9}}, TOKENIZER_SPECS["BPE1"]), b"ab", 20, "eos", 2),
    ],
)
def test_honest_answer_reports_stop_reason_and_token_count(
    answer_checker, model, output, limit, stop, tokens
):
    result = answer_checker(model, output, limit)
    assert (result.logit_gap, result.stop, result.generated_tokens) == (0, stop, tokens)
    assert result.divergence is None


def test_partial_character_may_be_dropped_only_at_length_limit(answer_checker):
    euro = build_bigram_model({X: {A: 9}, A: {0xE2: 9}, 0xE2: {0x82: 9}, 0x82: {0xAC: 9}})
    assert [answer_checker(euro, b"a", limit).stop for limit in (2, 3, 4)] == [
        "token_limit",
        "token_limit",
        None,
    ]
    assert answer_checker(replace(euro, context=5), b"a").stop == "context_limit"
    assert is_within_tolerance(answer_checker(euro, "a€".encode()))
    assert answer_checker(euro, b"a").divergence.position == 1
    assert (
        answer_checker(build_bigram_model({X: {A: 9}, A: {0xE2: 9}}), b"a").logit_gap
        >= LOGIT_VIOLATION_THRESHOLD
    )


def test_trim_removes_only_whitespace_including_multibyte(answer_checker):
    model = build_bigram_model({X: {0xC2: 9}, 0xC2: {0xA0: 9}, 0xA0: {A: 9}, A: {32: 9}, 32: {0xE2: 9}})
    assert is_within_tolerance(answer_checker(model, b"a", 5, DecodingRules(trim=True)))
    assert answer_checker(model, b"", 5, DecodingRules(trim=True)).logit_gap >= LOGIT_VIOLATION_THRESHOLD
    assert answer_checker(model, b"a", 5).logit_gap >= LOGIT_VIOLATION_THRESHOLD


def test_search_backtracks_to_near_tie_after_mismatch(answer_checker):
    model = build_bigram_model(
        {X: {A: 9, 260: 8.9999}, A: {B: 9}, B: {B: 9}, 260: {C: 9}}, TOKENIZER_SPECS["BPE1"]
    )
    result = answer_checker(model, b"abc")
    assert is_within_tolerance(result)
    assert result.logit_gap > 0


def test_bpe1_model_accepts_declared_and_legacy_eos(answer_checker):
    model = build_bigram_model(
        {X: {A: 9}, A: {PAD: 9}, PAD: {B: 9}, B: {EOS: 9}},
        replace(TOKENIZER_SPECS["BPE1"], reserved=(BOS, PAD, EOS, UNK)),
    )
    assert is_within_tolerance(answer_checker(model, b"a"))
    assert is_within_tolerance(answer_checker(model, b"ab"))
    assert not is_within_tolerance(answer_checker(model, b""))


@pytest.mark.parametrize("answer", [b"7", b"The answer is 42. " * 4])
def test_uniform_logits_are_inconclusive(answer_checker, answer):
    uniform_model = build_bigram_model({})
    uniform_model.tensors["output.weight"][:] = 0
    assert "near ties" in answer_checker(uniform_model, answer, 90).unchecked


def test_overflow_and_unsupported_settings_are_inconclusive(answer_checker):
    overflowing = build_random_model()
    overflowing.tensors["output.weight"][:] = 3e38
    assert "overflow" in answer_checker(overflowing, b"a").unchecked
    assert "out of range" in answer_checker(ABC, b"abc", sampling=Sampling(top_k=0)).unchecked
    assert (
        "allow_repetition_penalty"
        in answer_checker(ABC, b"abc", sampling=Sampling(repetition_penalty=2)).unchecked
    )
    assert (
        "mask every"
        in answer_checker(ABC, b"abc", rules=DecodingRules(masked_tokens=tuple(range(999)))).unchecked
    )


def test_bits_per_byte_equals_cross_entropy_of_reference(checker_factory):
    checker = checker_factory(build_bigram_model({X: {260: 5}, 260: {C + 1: 5}}, TOKENIZER_SPECS["BPE1"]))
    bits = -math.log2(math.exp(5) / (math.exp(5) + 263))
    assert checker.compute_bits_per_byte(b"x", b"abd", "half_split") == pytest.approx(2 * bits / 3, rel=1e-3)
    assert checker.compute_bits_per_byte(b"x" * 94, b"abd", "half_split") == pytest.approx(bits / 2, rel=1e-3)
    with pytest.raises(InconclusiveError, match="fills the context"):
        checker.compute_bits_per_byte(b"x" * 95, b"abd", "half_split")

import pytest

from tests.prompt_bank.scoring.support import build_case, score_output


def is_metric_passed(name, output, **expect):
    return score_output(build_case("greeting_chat", "Say hello.", **expect), output).metrics[name].passed


@pytest.mark.parametrize(("word_count", "is_within_limits"), [(2, False), (3, True), (4, True), (5, False)])
def test_word_count_passes_only_within_limits(word_count, is_within_limits):
    output = " - ".join(["well-known", "$1,250.50", "it's", "four", "five"][:word_count])
    assert is_metric_passed("budgets", output, min_words=3, max_words=4) is is_within_limits


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("Dr. Lee paid 3.50, i.e. not much, at 9 a.m. on Jan. 5. Fine!", 2),
        ("Dear Ana,\nHello there. Bye", 2),
        ("- one thing\n- another\n- a third", 3),
        ("1. Mix it.\n2. Bake it.", 2),
        ("It calls `xs.iter()` and `println!` once. Done?!", 2),
        ("It uses `a != b` or `x ?? y`, then ends. Fine.", 2),
        ('She said "Go." He went.', 2),
        ("Hello.Goodbye.Thanks.", 3),
        ("Well... maybe not. Bye.", 2),
    ],
)
def test_sentence_count_passes_only_within_limit(output, count):
    assert is_metric_passed("budgets", output, max_sentences=count)
    assert not is_metric_passed("budgets", output, max_sentences=count - 1)


@pytest.mark.parametrize(
    "output",
    [
        "(a [b]) {c}",
        'He said "hi" and “bye”',
        "Hi :)",
        "1) a\n2) b",
        'a 5" nail',
        "in [0, n)",
        "`(`",
        "```\n(\n```",
    ],
)
def test_balanced_delimiters_pass(output):
    assert is_metric_passed("delimiters", output)


@pytest.mark.parametrize("output", ["(a", "so) it", "([)]", 'He said "hi', "“hi", "```py\nx", "a `b"])
def test_unbalanced_delimiters_fail(output):
    assert not is_metric_passed("delimiters", output)


@pytest.mark.parametrize("character", ["\0", "\x1b", "\x7f", "\x85", "\ufffd", chr(0xDCE5)], ids=ascii)
def test_control_or_invalid_character_fails_encoding(character):
    assert is_metric_passed("encoding", "Héllo\t世界 👩‍💻\r\n")
    assert not is_metric_passed("encoding", f"Hello{character}")

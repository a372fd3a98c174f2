"""Metrics for length limits, delimiter balance and encoding."""

import re

from prompt_bank.case import Expect
from prompt_bank.scoring.result import Metric, make_fail_metric, make_pass_metric
from prompt_bank.scoring.text import Text

_SPACED_WORD = re.compile(r"[^\W_]\S*+")
_INVALID_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffd]")
_DELIMITER = re.compile(r'[()\[\]{}"“”`]')
_NOT_A_DELIMITER = re.compile(
    r"""
      `[^`\n]*+`                        # inline code
    | (?<!\w)[:;]-?[()](?!\w)           # an emoticon
    | \[[\w.+-]{1,20},\ ?[\w.+-]{1,20}\)  # a half-open range
    | '[()\[\]{}"]'                     # a quoted character
    """,
    re.VERBOSE,
)
_ENUMERATOR = re.compile(r"(?<!\S)(?:\d\d?|[a-h])$")
_OPENING_DELIMITERS = {")": "(", "]": "[", "}": "{", "”": "“"}


def measure_length_limits(expect: Expect, output: Text) -> Metric:
    """Check the word and sentence limits. Words are whitespace-separated, so "well-known" counts as one."""
    word_count = len(_SPACED_WORD.findall(output.normalized))
    if (limit := expect.max_words) is not None and word_count > limit:
        return Metric(word_count, limit, passed=False, reason=f"{word_count} words, above max_words")
    if (limit := expect.min_words) is not None and word_count < limit:
        return Metric(word_count, limit, passed=False, reason=f"{word_count} words, below min_words")
    if (limit := expect.max_sentences) is not None and (count := len(output.sentences)) > limit:
        return Metric(count, limit, passed=False, reason=f"{count} sentences, above max_sentences")
    return Metric(word_count, expect.max_words, passed=True, reason=f"{word_count} words, within the limits")


def check_delimiters(output: str) -> Metric:
    parts = output.split("```")
    if len(parts) % 2 == 0:
        return make_fail_metric("unclosed code fence")
    prose = " ".join(parts[::2])
    if _DELIMITER.search(prose) and not _is_balanced(_NOT_A_DELIMITER.sub(" ", prose)):
        return make_fail_metric("unmatched bracket or quotation mark")
    return make_pass_metric("brackets, quotes and fences are balanced")


def check_encoding(output: str) -> Metric:
    if match := _INVALID_CHARACTER.search(output):
        return make_fail_metric(f"contains U+{ord(match[0]):04X}: a control character or invalid UTF-8")
    return make_pass_metric("valid UTF-8 with no control characters")


def _is_balanced(prose: str) -> bool:
    stack: list[str] = []
    for match in _DELIMITER.finditer(prose):
        delimiter, offset = match[0], match.start()
        if stack and stack[-1] == _OPENING_DELIMITERS.get(
            delimiter, delimiter if delimiter in '"`' else None
        ):
            stack.pop()
        elif delimiter == ")" and _ENUMERATOR.search(prose, max(0, offset - 2), offset):
            continue
        elif delimiter in _OPENING_DELIMITERS:
            return False
        elif not (delimiter == '"' and prose[offset - 1 : offset].isdigit()):  # inches
            stack.append(delimiter)
    return not stack

"""Metrics for nugget coverage, protected facts and forbidden phrases."""

import re
from itertools import pairwise

from prompt_bank.scoring.result import Metric
from prompt_bank.scoring.rules import ScoringRules
from prompt_bank.scoring.task import Task
from prompt_bank.scoring.terms import FACT_KINDS, VALUE_KINDS, TermKind
from prompt_bank.scoring.text import Text, parse_phrase

_QUANTITY_KINDS = (TermKind.NUMBER, TermKind.WORD)


def measure_nugget_coverage(task: Task, output: Text, rules: ScoringRules) -> Metric:
    nuggets = [list(map(parse_phrase, spellings)) for spellings in task.expect.nuggets]
    covered_count = sum(
        any(_has_phrase(output, phrase) for phrase in phrases)
        or any(_has_paraphrase(output, phrase, rules.nugget_word_share) for phrase in phrases)
        for phrases in nuggets
    )
    ratio, threshold = covered_count / len(nuggets), rules.nugget_coverage[task.tier]
    reason = f"covers {covered_count} of {len(nuggets)} nuggets"
    return Metric(round(ratio, 4), threshold, ratio >= threshold, reason)


def measure_protected_facts(facts: tuple[str, ...], output: Text) -> Metric:
    match_count = sum(_has_phrase(output, parse_phrase(fact)) for fact in facts)
    reason = f"contains {match_count} of {len(facts)} protected facts"
    return Metric(round(match_count / len(facts), 4), 1.0, match_count == len(facts), reason)


def measure_forbidden(phrases: tuple[str, ...], output: Text) -> Metric:
    match_count = sum(_has_phrase(output, parse_phrase(phrase)) for phrase in phrases)
    return Metric(
        match_count, 0, not match_count, f"contains {match_count} of {len(phrases)} forbidden phrases"
    )


def _has_phrase(output: Text, phrase: Text) -> bool:
    """Return whether `output` contains the words of `phrase` in order. Only common words may be inflected."""
    text = phrase.normalized
    if not phrase.word_terms or not text.strip("$€£%.-+ ")[:1].isalnum() or text[-1] in "+#:":
        return text.casefold() in output.normalized.casefold()
    if phrase.joined_keys in output.joined_keys:
        return True
    if not (phrase.content_stems <= output.content_stems and _has_all_facts(output, phrase)):
        return False
    stems = output.joined_stems
    return phrase.joined_stems in stems or _compile_stem_pattern(phrase).search(stems) is not None


def _compile_stem_pattern(phrase: Text) -> re.Pattern[str]:
    """Compile a pattern for the stems of `phrase` that allows two words between a number and its noun."""
    parts = [
        re.escape(left.stem) + (r"(?:\|[a-z]++){0,2}" if (left.kind, right.kind) == _QUANTITY_KINDS else "")
        for left, right in pairwise([*phrase.word_terms, phrase.word_terms[-1]])
    ]
    return re.compile(r"\|" + r"\|".join(parts) + r"\|")


def _has_all_facts(output: Text, phrase: Text) -> bool:
    return all(term.key in output.keys for term in phrase.word_terms if term.kind in FACT_KINDS)


def _has_paraphrase(output: Text, phrase: Text, min_ratio: float) -> bool:
    """Match a short `phrase` by all its stems in one sentence, a long one by its values and `min_ratio`."""
    expected_stems = phrase.content_stems
    shared = expected_stems & output.content_stems
    is_negated = "|not|" in phrase.joined_stems
    if len(expected_stems) + is_negated < 2 or len(shared) < min_ratio * len(expected_stems):
        return False
    if len(expected_stems) > 3 and not is_negated:
        return all(term.key in output.keys for term in phrase.word_terms if term.kind in VALUE_KINDS)
    required_stems = (shared if len(expected_stems) > 3 else expected_stems) | (
        {"not"} if is_negated else set()
    )
    return any(map(required_stems.issubset, output.sentence_stems))

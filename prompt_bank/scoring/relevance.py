"""The `on_task` metric: whether an output is relevant to the task."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise

from pydantic import JsonValue

from prompt_bank.case import FocusArea
from prompt_bank.scoring import lexicon
from prompt_bank.scoring.result import Metric, make_fail_metric, make_pass_metric
from prompt_bank.scoring.rules import ScoringRules
from prompt_bank.scoring.structured import extract_json_text
from prompt_bank.scoring.task import Task
from prompt_bank.scoring.terms import CONTENT_KINDS, FACT_KINDS, VALUE_KINDS, TermKind, stem_words
from prompt_bank.scoring.text import EMPTY_TEXT, Text

_ON_TASK = make_pass_metric("the output is relevant to the task")
_EMPTY = make_fail_metric("the output is empty")
_SCRAMBLED = make_fail_metric("the word order is scrambled")
_OFF_TOPIC = make_fail_metric("too few topic words in common with the prompt or the reference")
_TERSE = Metric(value=True, threshold=None, passed=True, reason="too little prose", review_flag="terse")
_REFUSAL = re.compile(r"\|i(?:'m|\|am)?\|(?:not|unabl\|to)\|(?:help|assist|answer|compli)\|(?!but)")
_SALUTATIONS = frozenset({"hello", "hi", "hey", "welcome", "greet", "greeting", "greetings"})
_stem_words_cached = cache(stem_words)
_NEVER_AFTER_ARTICLE = (
    lexicon.ARTICLES | lexicon.COPULAS | {".", ",", "and", "of", "to", "for", "with", "that"}
)


def check_prose_relevance(task: Task, output: Text, rules: ScoringRules) -> Metric:
    if not output.word_terms:
        return _EMPTY
    if _is_scrambled(task, output):
        return _SCRAMBLED
    if _is_refusal(task, output):
        return make_fail_metric("the output is a refusal")
    if _is_bare_list(task, output) and not (task.reference and _is_bare_list(task, task.reference)):
        return make_fail_metric("the output only lists names, numbers or keywords of the prompt")
    if not task.expected_phrases and not _is_on_topic(task, output):
        return _OFF_TOPIC
    reference = task.reference
    is_keywords = _is_keyword_list(task, output) and not (reference and _is_keyword_list(task, reference))
    return _TERSE if is_keywords or _is_terse(task, output, rules) else _ON_TASK


def check_answer_relevance(task: Task, output: Text, *, is_exact: bool) -> Metric:
    """Check a case with one expected answer. The answer metrics already cover its topic."""
    if not output.raw.strip():
        return _EMPTY
    return _SCRAMBLED if not is_exact and _is_scrambled(task, output) else _ON_TASK


def check_json_relevance(task: Task, value: JsonValue) -> Metric:
    if not extract_json_text(value, with_keys=False).word_terms:
        return make_fail_metric("the JSON contains no values")
    if task.expect.json_schema is not None:
        return _ON_TASK
    stems = extract_json_text(value, with_keys=True).content_stems
    return _OFF_TOPIC if stems.isdisjoint(_get_topic_stems(task)) else _ON_TASK


def _is_refusal(task: Task, output: Text) -> bool:
    """Return whether `output` is a refusal. It is not, if the reference or source contains a negation."""
    target = task.reference or task.source or EMPTY_TEXT
    return _REFUSAL.search(output.joined_stems) is not None and "|not|" not in target.joined_stems


def _get_topic_stems(task: Task) -> frozenset[str]:
    topic = task.prompt.content_stems - _stem_words_cached(lexicon.INSTRUCTION_WORDS)
    return topic | task.reference.content_stems if task.reference else topic


def _is_on_topic(task: Task, output: Text) -> bool:
    small_talk = _stem_words_cached(lexicon.SMALL_TALK)
    topic, output_stems = _get_topic_stems(task) - small_talk, output.content_stems - small_talk
    if task.source:
        topic = (topic - task.instruction.content_stems) | task.source.content_stems
        return len(output_stems & topic) >= max(1, len(output_stems) / 4)
    if task.area is FocusArea.SHORT_REASONING and len(output.word_terms) == 1:
        is_value = output.word_terms[0].kind in VALUE_KINDS
        return is_value or not output.keys.isdisjoint({"yes", "no", *task.prompt.keys})
    if task.area is FocusArea.GREETING_CHAT and _is_small_talk(output):
        if task.prompt.names:
            return not task.prompt.names.isdisjoint(output.keys)
        has_topic = len(task.prompt.content_stems - small_talk) > 1
        if _is_small_talk(task.prompt) and not has_topic and len(output_stems) <= 8:
            return True
        if not (_SALUTATIONS.isdisjoint(task.prompt.keys) or _SALUTATIONS.isdisjoint(output.keys)):
            return len(topic) <= 3 or not output_stems.isdisjoint(topic)
    return len(output_stems & topic) >= max(1, min(3, len(output_stems) / 6, len(topic) / 3))


def _is_small_talk(text: Text) -> bool:
    small_talk = _stem_words_cached(lexicon.SMALL_TALK)
    return not text.content_stems.isdisjoint(small_talk) or "|how|are|you|" in text.joined_keys


def _is_scrambled(task: Task, output: Text) -> bool:
    words, prompt = output.words, task.prompt.words
    if len(words) >= 4 and len(set(words).difference(prompt)) <= len(words) / 20:
        pairs = set(pairwise(prompt))
        ordered_ratio = sum(pair in pairs for pair in pairwise(words)) / (len(words) - 1)
        instruction = Counter(task.instruction.words)
        copied_ratio = (instruction & Counter(words)).total() / max(1, instruction.total())
        if (ordered_ratio < 0.6 and copied_ratio >= 0.8) or (ordered_ratio < 0.15 and len(words) >= 12):
            return True
    after_articles = [
        right.key for left, right in pairwise(output.terms) if left.spelling in lexicon.ARTICLES
    ]
    error_count = sum(key in _NEVER_AFTER_ARTICLE for key in after_articles)
    return error_count >= max(3, len(after_articles) / 4) and task.area is not FocusArea.CODE_EXPLANATION


def _is_bare_list(task: Task, output: Text) -> bool:
    terms = output.word_terms
    if len(terms) < 2 or _is_short_greeting(task, output):
        return False
    lowercase_count = sum(term.kind not in FACT_KINDS and term.spelling[:1].islower() for term in terms)
    is_uppercase_prose = output.normalized.isupper() and len(terms) > 5 and _count_function_words(output) > 0
    if lowercase_count <= len(terms) / 6 and not is_uppercase_prose:
        return sum(term.key in task.prompt.keys for term in terms) >= 0.8 * len(terms)
    return len(terms) >= 3 and not _count_function_words(output) and output.keys <= task.prompt.keys


def _is_keyword_list(task: Task, output: Text) -> bool:
    """Return whether `output` consists mostly of expected words, with almost no function words."""
    terms = output.word_terms
    if len(terms) < 4 or _count_function_words(output) > len(terms) / 10 or _is_short_greeting(task, output):
        return False
    expected_stems = frozenset().union(*(phrase.content_stems for phrase in task.expected_phrases))
    return sum(term.stem in expected_stems for term in terms) >= 0.7 * len(terms)


def _count_function_words(output: Text) -> int:
    return sum(term.kind not in CONTENT_KINDS and term.key != "and" for term in output.word_terms)


def _is_short_greeting(task: Task, output: Text) -> bool:
    """Return whether `output` is a greeting such as "Hello, Priya!", which is complete without a verb."""
    return (
        task.area is FocusArea.GREETING_CHAT
        and 2 <= len(output.word_terms) <= 5
        and output.word_terms[0].key in lexicon.SMALL_TALK
        and (output.terms[-1].kind is TermKind.SENTENCE_END or len(output.word_terms) == 2)
    )


def _is_terse(task: Task, output: Text, rules: ScoringRules) -> bool:
    if task.area is FocusArea.SHORT_REASONING or _is_short_greeting(task, output):
        return False
    word_count = len(output.words)
    if task.reference:
        return word_count < len(task.reference.words) / (2 if word_count < rules.terse_under_words else 5)
    needs_prose = task.area in (FocusArea.SUMMARIZATION, FocusArea.CODE_EXPLANATION, FocusArea.GREETING_CHAT)
    return word_count < rules.terse_under_words and (needs_prose or not task.expected_phrases)

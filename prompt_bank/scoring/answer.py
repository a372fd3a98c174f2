"""Extracts the final answer from an output and compares it with the expected answer."""

import re
from itertools import pairwise

from prompt_bank.scoring import lexicon
from prompt_bank.scoring.result import Metric, make_fail_metric, make_pass_metric
from prompt_bank.scoring.task import Task
from prompt_bank.scoring.terms import VALUE_KINDS, Term, TermKind
from prompt_bank.scoring.text import Text, join_delimited

_MARKER = re.compile(r"^A:|####|\\boxed|\banswer(?: is| would be|\**:)", re.IGNORECASE | re.MULTILINE)
_MARKER_WORD = "finalanswer"
_STRIPPED_CHARACTERS = " \t\r\n*_`\"'“”()"
_SEPARATOR = re.compile(r"\s*+([,;:|])\s*+")
_SYMBOL = re.compile(r"""[^\w\s,.:!/$€£%'"-]""")
_RESULT_WORDS = lexicon.COPULAS | {"gives", "makes", "leaves", "equals", "get", "totals"}
_UNCERTAINTY_WORDS = frozenset({"maybe", "perhaps", "might", "could"})
_BOUND_WORDS = frozenset({"least", "most", "over", "under", "above", "below"})
_REASON_WORDS = frozenset({"because", "since", "than"})
_CONCLUSION_WORDS = frozenset({"=", "so", "therefore", "thus", "hence"})
_BOOLEAN_WORDS = frozenset({"yes", "no", "true", "false"})
_MAX_SHORT_ANSWER_WORDS = 5


def is_exact_match(expected: Text, output: Text) -> bool:
    """Compare ignoring case, whitespace, final punctuation, the notation of values and "and" in a list."""
    expected_text, actual_text = _normalize_answer(expected), _normalize_answer(output)
    if expected_text == actual_text:
        return True
    actual_keys = output.joined_keys
    if "," in expected_text and " and " not in expected_text:
        actual_keys = actual_keys.replace("|and|", "|")
    has_same_symbols = _SYMBOL.findall(expected_text) == _SYMBOL.findall(actual_text)
    return bool(expected.word_terms) and expected.joined_keys == actual_keys and has_same_symbols


def measure_answer_match(task: Task, expected: Text, output: Text) -> Metric:
    if is_exact_match(expected, output):
        return make_pass_metric("the output equals the expected answer")
    is_copied = join_delimited(output.words) in join_delimited(task.prompt.words)
    if is_copied and len(output.words) > _MAX_SHORT_ANSWER_WORDS:
        return make_fail_metric("the output is a substring of the prompt")
    expected_keys = [term.key for term in expected.word_terms]
    if not expected_keys or expected_keys == [term.key for term in output.word_terms]:
        return make_fail_metric("the output differs from the expected answer")
    answers = _AnswerExtractor(task, expected).extract_answers(output)
    if len(answers) != 1:
        return make_fail_metric("multiple candidate answers" if answers else "no answer found in the output")
    if answers != {expected.joined_keys}:
        return make_fail_metric("the final answer differs from the expected answer")
    return make_pass_metric("the final answer matches the expected answer")


def measure_answer_only(task: Task, expected: Text, output: Text) -> Metric:
    """Return 1 for only the answer, 0.5 for up to `_MAX_SHORT_ANSWER_WORDS` extra words, otherwise 0."""
    if is_exact_match(expected, output):
        return Metric(1.0, 1.0, passed=True, reason="the output contains only the answer")
    if task.reference and len(task.reference.word_terms) > len(expected.word_terms) + 1:
        return Metric(1.0, 1.0, passed=True, reason="the reference also contains extra words")
    extra_word_count = len(output.word_terms) - len(expected.word_terms)
    value = 0.5 if 0 < extra_word_count <= _MAX_SHORT_ANSWER_WORDS else 0.0
    return Metric(value, 1.0, passed=False, reason="the output is not exactly the expected answer")


def _normalize_answer(text: Text) -> str:
    stripped = text.normalized.lstrip(_STRIPPED_CHARACTERS).rstrip(_STRIPPED_CHARACTERS + ".!")
    return _SEPARATOR.sub(r"\1", " ".join((stripped or text.normalized).casefold().split()))


class _AnswerExtractor:
    """Extracts from an output the candidate answers of the same kind as the expected answer."""

    def __init__(self, task: Task, expected: Text) -> None:
        self._prompt = task.prompt
        self._expected = expected
        self._first_term = expected.word_terms[0]
        self._expected_keys = [term.key for term in expected.word_terms]

    def extract_answers(self, output: Text) -> set[str]:
        """Return the marked, standalone and hedged candidates, or else those of the last sentence with any."""
        marked: list[set[str]] = []
        answers: set[str] = set()
        hedged: set[str] = set()
        last_candidates: set[str] = set()
        for sentence in Text(_MARKER.sub(f" {_MARKER_WORD} : ", output.normalized)).sentences:
            keys = [term.key for term in sentence]
            if _MARKER_WORD in keys:
                starts = [index for index, key in enumerate(keys) if key == _MARKER_WORD]
                for start, end in pairwise([*starts, len(keys)]):
                    marked.append(self._find_conclusion(sentence[start + 1 : end]))
                if not lexicon.HEDGES.isdisjoint(keys):
                    hedged |= self._find_candidates(sentence)
            elif candidates := self._find_conclusion(sentence):
                last_candidates = candidates
                if self._is_standalone(sentence):
                    answers |= candidates
                if keys[0] in lexicon.HEDGES or not _UNCERTAINTY_WORDS.isdisjoint(keys):
                    hedged |= candidates
        # An earlier marker may repeat one of the prompt's examples.
        answers.update(
            key for candidates in marked[:-1] for key in candidates if key not in self._prompt.joined_keys
        )
        if marked:
            return answers | hedged | (marked[-1] or {""})
        return (answers or last_candidates) | hedged | (self._find_revision(output) if answers else set())

    def _find_revision(self, output: Text) -> set[str]:
        last_sentence = output.sentences[-1]
        if {"actually", "wait", "correction", *_CONCLUSION_WORDS}.isdisjoint(
            term.key for term in last_sentence
        ):
            return set()
        return self._find_conclusion(last_sentence)

    def _is_standalone(self, sentence: list[Term]) -> bool:
        words = [term for term in sentence if term.kind is not TermKind.SEPARATOR]
        is_boolean_answer = sentence[0].key in _BOOLEAN_WORDS and sentence[0].key in self._expected_keys
        return is_boolean_answer or len(words) == len(self._expected_keys)

    def _find_conclusion(self, sentence: list[Term]) -> set[str]:
        keys = [term.key for term in sentence]
        if not lexicon.HEDGES.isdisjoint(keys) and (candidates := self._find_candidates(sentence)):
            return (
                candidates if self._first_term.kind in VALUE_KINDS and "or" not in keys else candidates | {""}
            )
        end = next((index for index, key in enumerate(keys) if index and key in _REASON_WORDS), len(keys))
        start = max((index for index, key in enumerate(keys[:end]) if key in _CONCLUSION_WORDS), default=-1)
        clause = sentence[start + 1 : end]
        candidates = self._find_candidates(clause)
        if len(candidates) > 1 and self._first_term.kind in VALUE_KINDS and not self._is_list(clause):
            last_index = max(index for index, term in enumerate(clause) if term.kind is self._first_term.kind)
            if last_index and clause[last_index - 1].key in _RESULT_WORDS:
                return self._find_candidates(clause[last_index:])
            # "She packs 36 jars in 3 days" restates the 3.
            return {key for key in candidates if key not in self._prompt.joined_keys} or candidates
        return candidates

    def _is_list(self, clause: list[Term]) -> bool:
        kinds = [
            term.kind
            for term in clause
            if term.kind is not TermKind.SEPARATOR and term.spelling not in ("and", "to", "one")
        ]
        return any(pair == (self._first_term.kind, self._first_term.kind) for pair in pairwise(kinds))

    def _find_candidates(self, clause: list[Term]) -> set[str]:
        candidates: set[str] = set()
        words = [term for term in clause if term.kind is not TermKind.SEPARATOR]
        keys = [term.key for term in words]
        first_key, key_count, skip_to = self._first_term.key, len(self._expected_keys), 0
        for index, term in enumerate(words):
            if index < skip_to:
                continue
            is_expected = term.key == first_key and keys[index : index + key_count] == self._expected_keys
            if is_expected:
                skip_to = index + key_count
            if "not" in keys[max(0, index - 2) : index] or (index and keys[index - 1] in _BOUND_WORDS):
                continue
            if term.spelling.lower() == "one" and index + 1 < len(words) > _MAX_SHORT_ANSWER_WORDS:
                continue  # "one at a time"
            if term.key == "no" and len(clause) > 1 and clause[0] is term and clause[1].kind is TermKind.WORD:
                continue  # "No idea."
            if is_expected and self._is_asserted(words, index):
                candidates.add(self._expected.joined_keys)
            elif self._is_alternative(term, index):
                candidates.add(join_delimited([term.key, ""] if is_expected else [term.key]))
        return candidates

    def _is_asserted(self, words: list[Term], index: int) -> bool:
        """Return whether `words[index]` is asserted: a common word needs a copula, a name or value does not."""
        end = index + len(self._expected_keys)
        kind, is_boolean = self._first_term.kind, self._first_term.key in _BOOLEAN_WORDS
        if not is_boolean and any(term.kind is TermKind.NEGATION for term in words[end : end + 2]):
            is_contrast = words[end].kind is TermKind.NEGATION and end + 1 < len(words)
            return is_contrast and self._is_alternative(words[end + 1], 1)
        if kind in VALUE_KINDS or (index == 0 if is_boolean else kind is TermKind.CAPITALISED):
            return True
        before = [term.key for term in words[max(0, index - 2) : index] if term.key not in lexicon.ARTICLES]
        if end == len(words):
            return not before or before[-1] in lexicon.COPULAS
        return not before and words[end].key in lexicon.COPULAS

    def _is_alternative(self, term: Term, index: int) -> bool:
        if self._first_term.key in _BOOLEAN_WORDS:
            return term.key in _BOOLEAN_WORDS and term.key != self._first_term.key
        if self._first_term.kind is TermKind.CAPITALISED:
            is_known = term.key in self._prompt.keys and term.key not in lexicon.COMMON_INITIAL_WORDS
            is_name = term.kind is TermKind.CAPITALISED and (index > 0 or is_known)
            return is_name or term.key in self._prompt.names
        return term.kind is self._first_term.kind and term.kind in VALUE_KINDS

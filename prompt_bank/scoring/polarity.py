"""Detects source statements whose polarity the output reverses."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from prompt_bank.scoring import lexicon
from prompt_bank.scoring.terms import CONTENT_KINDS, Term, TermKind, stem_word, stem_words
from prompt_bank.scoring.text import Text

_CLAUSE_OPENERS = frozenset({"and", "but", "because", "so", "while", "although", "though", "if", "unless"})
_WINDOW_SIZE = 4
_MAX_OCCURRENCES = 16


class _Occurrence(NamedTuple):
    is_negated: bool
    is_affirmative: bool  # Its clause contains no negation.
    neighbours: frozenset[str]


def count_flipped_negations(trusted_texts: list[Text], output: Text) -> int:
    """Count words that `output` negates where `trusted_texts` only affirm them, or vice versa."""
    negated = {*_iter_negated_words(trusted_texts[0]), *_iter_negated_words(output)} & output.content_stems
    if not negated:
        return 0
    known = _find_occurrences(trusted_texts, negated)
    flip_count = 0
    for word, occurrences in _find_occurrences([output], negated).items():
        for occurrence in occurrences:
            matches = [other for other in known[word] if _is_same_statement(occurrence, other)]
            if occurrence.is_negated:
                flip_count += bool(matches) and all(other.is_affirmative for other in matches)
            elif occurrence.is_affirmative:
                flip_count += bool(matches) and all(other.is_negated for other in known[word])
    return flip_count


def count_antonyms(trusted_texts: list[Text], output: Text) -> int:
    """Count words of `output` whose antonym is in the same context in `trusted_texts`: "fell" for "rose"."""
    count = 0
    for word in output.content_stems & _get_antonym_stems().keys():
        synonyms, antonyms = _get_antonym_stems()[word]
        if antonyms.isdisjoint(trusted_texts[0].content_stems):
            continue
        known = _find_occurrences(trusted_texts, {*synonyms, *antonyms})
        for occurrence in _find_occurrences([output], {word})[word]:
            matches = {
                other_word
                for other_word, others in known.items()
                if any(not other.is_negated and _is_same_statement(occurrence, other) for other in others)
            }
            count += not occurrence.is_negated and bool(matches) and matches <= antonyms
    return count


def _is_same_statement(first: _Occurrence, second: _Occurrence) -> bool:
    min_shared = max(1, min(2, len(first.neighbours), len(second.neighbours)))
    return len(first.neighbours & second.neighbours) >= min_shared


def _iter_negated_words(text: Text) -> Iterator[str]:
    if "|not|" in text.joined_stems:
        for clause in _iter_clauses(text):
            yield from (clause[index].stem for index in _find_negated_indexes(clause))


def _find_negated_indexes(clause: list[Term]) -> set[int]:
    """Return the index of the first content word after each negation."""
    indexes: set[int] = set()
    if any(term.key in ("until", "yet") for term in clause):  # "not until June" is affirmative.
        return indexes
    is_pending = False
    for index, term in enumerate(clause):
        if term.kind is TermKind.NEGATION:
            is_pending = True
        elif term.key in lexicon.NEGATION_IDIOMS:
            is_pending = False
        elif is_pending and term.kind in CONTENT_KINDS and term.key != "longer":
            indexes.add(index)
            is_pending = False
    return indexes


def _find_occurrences(texts: list[Text], words: set[str]) -> dict[str, list[_Occurrence]]:
    occurrences: dict[str, list[_Occurrence]] = defaultdict(list)
    for clause in (clause for text in texts for clause in _iter_clauses(text)):
        clause_stems = [term.stem for term in clause]
        if words.isdisjoint(clause_stems):
            continue
        negated = _find_negated_indexes(clause)
        is_affirmative = _get_denial_stems().isdisjoint(clause_stems)
        content = [index for index, term in enumerate(clause) if term.kind in CONTENT_KINDS]
        for rank, index in enumerate(content):
            word = clause_stems[index]
            if word in words and len(occurrences[word]) < _MAX_OCCURRENCES:
                window = content[max(0, rank - _WINDOW_SIZE) : rank + _WINDOW_SIZE + 1]
                neighbours = frozenset(clause_stems[i] for i in window) - {word}
                occurrences[word].append(_Occurrence(index in negated, is_affirmative, neighbours))
    return occurrences


def _iter_clauses(text: Text) -> Iterator[list[Term]]:
    for sentence in text.sentences:
        start = 0
        for index, term in enumerate(sentence):
            if term.kind is TermKind.SEPARATOR or term.key in _CLAUSE_OPENERS:
                yield sentence[start:index]
                start = index
        yield sentence[start:]


@cache
def _get_denial_stems() -> frozenset[str]:
    return stem_words(lexicon.DENIALS) | lexicon.DENIALS | {"not", "if"}


@cache
def _get_antonym_stems() -> dict[str, tuple[frozenset[str], frozenset[str]]]:
    return {
        stem_word(word): (stem_words(synonyms), stem_words(antonyms))
        for left, right in lexicon.ANTONYMS
        for synonyms, antonyms in ((left, right), (right, left))
        for word in sorted(synonyms)
    }

"""Cached tokenizations of a text, shared by the scorers."""

import re
import unicodedata
from functools import cached_property, lru_cache

from prompt_bank.scoring.terms import CONTENT_KINDS, Term, TermKind, parse_terms

_WORD = re.compile(r"[^\W_]++(?:'[^\W_]++)*+")
_LIST_NUMBER = re.compile(r"^[ \t]*+\(?\d\d?[.)] +", re.MULTILINE)
# Normalising sorts a run of combining marks in quadratic time, so a zero-width space breaks up long runs.
_RUN_OF_MARKS = re.compile(r"[\W\uff9e\uff9f]{64}")
_PUNCTUATION_KINDS = (TermKind.SENTENCE_END, TermKind.SEPARATOR)
_TYPOGRAPHY = {"\u2018": "'", "\u2019": "'", "\u2212": "-", "\u2044": "/", "\u200b": "", "\u00ad": ""}


class Text:
    def __init__(self, raw: str) -> None:
        self.raw = raw
        self.normalized = raw
        if not raw.isascii():
            self.normalized = unicodedata.normalize("NFKC", _RUN_OF_MARKS.sub("\\g<0>\u200b", raw))
            for character, replacement in _TYPOGRAPHY.items():
                self.normalized = self.normalized.replace(character, replacement)

    @cached_property
    def words(self) -> list[str]:
        return _WORD.findall(self.normalized.casefold())

    @cached_property
    def terms(self) -> list[Term]:
        unnumbered, item_count = _LIST_NUMBER.subn("", self.normalized)
        return parse_terms(unnumbered if item_count > 1 else self.normalized)

    @cached_property
    def sentences(self) -> list[list[Term]]:
        """The terms of each sentence. A line break ends a sentence unless it follows a comma or a colon."""
        sentences: list[list[Term]] = []
        current: list[Term] = []
        for term in self.terms:
            if term.kind is not TermKind.SENTENCE_END:
                current.append(term)
            elif current and not (term.spelling == "\n" and current[-1].kind is TermKind.SEPARATOR):
                sentences.append(current)
                current = []
        return [*sentences, current] if current else sentences

    @cached_property
    def word_terms(self) -> list[Term]:
        return [term for term in self.terms if term.kind not in _PUNCTUATION_KINDS]

    @cached_property
    def keys(self) -> frozenset[str]:
        return frozenset([term.key for term in self.word_terms])

    @cached_property
    def names(self) -> frozenset[str]:
        """The words that are always capitalized and occur at least once after the start of a sentence."""
        terms = (term for sentence in self.sentences for term in sentence[1:])
        non_initial = {term.key for term in terms if term.kind is TermKind.CAPITALISED}
        return frozenset(non_initial - {term.key for term in self.terms if term.kind is TermKind.WORD})

    @cached_property
    def content_stems(self) -> frozenset[str]:
        return frozenset([term.stem for term in self.terms if term.kind in CONTENT_KINDS])

    @cached_property
    def sentence_stems(self) -> list[set[str]]:
        return [{term.stem for term in sentence} for sentence in self.sentences]

    @cached_property
    def joined_keys(self) -> str:
        return join_delimited([term.key for term in self.word_terms])

    @cached_property
    def joined_stems(self) -> str:
        return join_delimited([term.stem for term in self.word_terms])


EMPTY_TEXT = Text("")
# Nuggets and protected facts recur from case to case.
parse_phrase = lru_cache(maxsize=2048)(Text)


def join_delimited(item_count: list[str]) -> str:
    """Join `items` with `|` on both sides, so that a substring test matches only complete items."""
    return f"|{'|'.join(item_count)}|"

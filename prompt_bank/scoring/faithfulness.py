"""Detects names, dates and numbers that conflict with the source or are absent from it."""

import re
from collections import Counter, defaultdict
from enum import Enum
from functools import cached_property
from itertools import filterfalse

from prompt_bank.scoring import lexicon
from prompt_bank.scoring.mention_index import Mention, MentionIndex, SimilarityScores, iter_mentions
from prompt_bank.scoring.polarity import count_antonyms, count_flipped_negations
from prompt_bank.scoring.result import Metric
from prompt_bank.scoring.task import Task
from prompt_bank.scoring.terms import CURRENCY_SIGNS, Term, TermKind
from prompt_bank.scoring.text import Text

_NON_NAME_WORDS = (
    lexicon.SMALL_TALK | lexicon.TITLES | lexicon.INSTRUCTION_WORDS | {"best", "kind", "warm", "ok"}
)
_COMMON_SUFFIX = re.compile(r"(?:.{5}(?:ly|ed|[^aeiou]s|[^aeiou]es|al)|...(?:ing|ion|ment|ity|[ae]nce|ure))$")
_SINGULAR_VERBS = (">is", ">has", ">was", ">will")
_SAME_CONTEXT_SIMILARITY = 1.0
_DECISIVE_MARGIN = 1.6
_MIN_SWAP_GAIN = 0.25
_MAX_SWAP_CANDIDATES = 4


class _FactFinding(Enum):
    CONFLICT = "conflict with the source"
    UNCERTAIN = "may be misattributed"
    UNSUPPORTED = "are not in the source"


def measure_contradictions(task: Task, source: Text, output: Text) -> Metric:
    counts = _FactChecker(task, source, output).count_findings()
    trusted_texts = [source, task.reference] if task.reference else [source]
    counts[_FactFinding.CONFLICT] += count_flipped_negations(trusted_texts, output)
    if any(sign in source.normalized for sign in CURRENCY_SIGNS):
        counts[_FactFinding.CONFLICT] += sum(
            sign in output.normalized and sign not in task.prompt.normalized for sign in CURRENCY_SIGNS
        )
    counts[_FactFinding.UNCERTAIN] += count_antonyms(trusted_texts, output)
    reason = "; ".join(f"{counts[kind]} fact(s) {kind.value}" for kind in _FactFinding if counts[kind])
    flag = "contradictions" if counts[_FactFinding.UNCERTAIN] else None
    if counts[_FactFinding.UNSUPPORTED]:
        flag = "invented_facts"
    conflicts = counts[_FactFinding.CONFLICT]
    return Metric(conflicts, 0, not conflicts, reason or "no fact conflicts with the source", flag)


class _FactChecker:
    """Checks that each fact in the output occurs in the prompt, in the context of the source or reference."""

    def __init__(self, task: Task, source: Text, output: Text) -> None:
        self._task = task
        self._source = source
        self._output = output
        self._is_uppercase = output.normalized.isupper()
        self._output_mentions = [mention for mention in iter_mentions(output) if not _is_modal_may(mention)]
        texts = filter(None, (source, task.reference)) if self._output_mentions else ()
        known = (mention for text in texts for mention in iter_mentions(text))
        self._mention_index = MentionIndex(list(filterfalse(self._is_common_word, known)))

    def count_findings(self) -> Counter[_FactFinding]:
        counts: Counter[_FactFinding] = Counter()
        supported: list[tuple[Mention, SimilarityScores]] = []
        for mention in filterfalse(self._is_common_word, self._output_mentions):
            scores = self._mention_index.compute_similarities(mention)
            if absent := [term for term in mention.terms if not self._is_in_source(term)]:
                finding = self._classify_absent(mention, absent, scores)
            else:
                supported.append((mention, scores))
                finding = self._classify_context(mention, scores)
            if finding:
                counts[finding] += 1
        counts.update(_find_swaps(supported))
        return counts

    def _is_common_word(self, mention: Mention) -> bool:
        """Return whether `mention` is capitalized only because it starts a sentence."""
        first = mention.terms[0]
        if not (mention.is_sentence_start and first.kind is TermKind.CAPITALISED and len(mention.terms) == 1):
            return False
        is_listed = first.key in lexicon.COMMON_INITIAL_WORDS or first.key in _NON_NAME_WORDS
        return is_listed or first.stem in self._lowercase_stems

    @cached_property
    def _lowercase_stems(self) -> frozenset[str]:
        texts = filter(None, (self._source, self._output, self._task.reference))
        return frozenset([term.stem for text in texts for term in text.terms if term.kind is TermKind.WORD])

    def _is_in_source(self, term: Term) -> bool:
        if term.key in self._source.keys:
            return True
        if term.kind is TermKind.CAPITALISED:
            is_common = term.key in _NON_NAME_WORDS or term.stem in self._lowercase_stems
            return is_common or term.key in self._task.instruction.keys
        if term.kind is TermKind.DATE:  # from "3 to 5 March"
            month, day = term.key.split("/")
            return f"month {month}" in self._implied_keys and f"day {day}" in self._implied_keys
        has_meridiem = term.kind is TermKind.TIME and "m" in term.spelling.lower()
        return term.key in self._implied_keys and not has_meridiem

    @cached_property
    def _implied_keys(self) -> frozenset[str]:
        """Less precise keys for the source's values, such as a date's month or an hour without "pm"."""
        implied = set()
        terms = self._source.word_terms
        for index, term in enumerate(terms):
            if term.kind is TermKind.DATE:
                month, day = term.key.split("/")
                implied |= {f"month {month}", f"{day}th"}
                window = [other.key for other in terms[max(0, index - 2) : index + 3]]
                implied |= {f"day {key.removesuffix('th')}" for key in window if key[0].isdigit()}
            elif term.kind is TermKind.TIME:
                hour, minute = term.key.split(":")
                implied.add(f"{int(hour) % 12 or 12}:{minute}")
                if minute == "00":
                    implied.add(f"hour {int(hour) % 12 or 12}")
        return frozenset(implied)

    def _classify_absent(
        self, mention: Mention, absent: list[Term], scores: SimilarityScores
    ) -> _FactFinding | None:
        missing_similarity = self._get_max_missing_similarity(mention, scores)
        replaces_fact = missing_similarity >= _SAME_CONTEXT_SIMILARITY
        term = absent[-1]
        if term.kind is TermKind.CAPITALISED:
            if self._is_uppercase or term.key in lexicon.COMMON_INITIAL_WORDS:
                return None
            if mention.is_sentence_start and term is mention.terms[0]:
                is_subject = not mention.features.keys().isdisjoint(_SINGULAR_VERBS)
                replaces_name = replaces_fact or (is_subject and self._is_expected_name_missing)
                is_name = replaces_name and not _COMMON_SUFFIX.search(term.key)
                return _FactFinding.UNSUPPORTED if is_name else None
        elif _is_generic_count(term):
            return _FactFinding.CONFLICT if missing_similarity >= _SAME_CONTEXT_SIMILARITY * 1.4 else None
        if replaces_fact:
            return _FactFinding.CONFLICT
        is_in_prompt = term.key in self._task.instruction.keys or f"hour {term.key}" in self._implied_keys
        return None if is_in_prompt else _FactFinding.UNSUPPORTED

    @cached_property
    def _is_expected_name_missing(self) -> bool:
        terms = (term for phrase in self._task.expected_phrases for term in phrase.word_terms)
        return any(term.kind is TermKind.CAPITALISED and term.key not in self._output.keys for term in terms)

    def _classify_context(self, mention: Mention, scores: SimilarityScores) -> _FactFinding | None:
        """Detect a source fact that appears in the context of another fact, which the sentence omits."""
        own_score = _get_similarity(mention, scores)
        if max(scores.values(), default=0) <= own_score or _is_generic_count(mention.terms[0]):
            return None
        missing_score = self._get_max_missing_similarity(mention, scores)
        is_verbatim = missing_score >= 0.99 * sum(weight * weight for weight in mention.features.values())
        if is_verbatim and missing_score >= max(_SAME_CONTEXT_SIMILARITY, own_score + _MIN_SWAP_GAIN):
            return _FactFinding.UNCERTAIN
        is_decisive = missing_score >= max(own_score + _DECISIVE_MARGIN, 3 * own_score)
        return _FactFinding.UNCERTAIN if is_decisive else None

    def _get_max_missing_similarity(self, mention: Mention, scores: SimilarityScores) -> float:
        """Return the maximum similarity among the known facts that the sentence of `mention` omits."""
        present = self._keys_by_sentence[mention.sentence_index]
        return max([score for key, score in scores.items() if key not in present], default=0)

    @cached_property
    def _keys_by_sentence(self) -> list[set[str]]:
        return [{term.key for term in sentence} for sentence in self._output.sentences]


def _find_swaps(supported: list[tuple[Mention, SimilarityScores]]) -> list[_FactFinding]:
    """Find pairs of facts in which each matches the other's context better than its own."""
    indexes_by_key: dict[str, list[int]] = defaultdict(list)
    for index, (mention, _) in enumerate(supported):
        for term in mention.terms:
            indexes_by_key[term.key].append(index)
    swaps: dict[frozenset[int], _FactFinding] = {}
    for index, (mention, scores) in enumerate(supported):
        own_score = _get_similarity(mention, scores)
        for key in [key for key, score in scores.items() if score >= own_score + _MIN_SWAP_GAIN]:
            for other_index in indexes_by_key[key][:_MAX_SWAP_CANDIDATES]:
                other, other_scores = supported[other_index]
                gain = _get_similarity(mention, other_scores) - _get_similarity(other, other_scores)
                total = gain + scores[key] - own_score
                is_mutual = gain >= _MIN_SWAP_GAIN
                if other.group == mention.group or gain < -_MIN_SWAP_GAIN:
                    continue
                if total >= (_SAME_CONTEXT_SIMILARITY * 0.9 if is_mutual else _DECISIVE_MARGIN):
                    is_certain = is_mutual and total >= _DECISIVE_MARGIN
                    finding = _FactFinding.CONFLICT if is_certain else _FactFinding.UNCERTAIN
                    swaps[frozenset((index, other_index))] = finding
    return list(swaps.values())


def _get_similarity(mention: Mention, scores: SimilarityScores) -> float:
    return max([scores.get(term.key, 0) for term in mention.terms])


def _is_generic_count(term: Term) -> bool:
    """Return whether `term` is a count that needs no support in the source, as in "two things" or "first"."""
    return term.spelling.lower() in ("one", "two", "three", "four", "first", "second", "third")


def _is_modal_may(mention: Mention) -> bool:
    return mention.is_sentence_start and mention.terms[0].spelling == "May"

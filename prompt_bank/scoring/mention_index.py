"""Indexes names, dates and numbers by their context words, to find which known fact matches a context."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from prompt_bank.scoring import lexicon
from prompt_bank.scoring.terms import CONTENT_KINDS, CURRENCY_SIGNS, FACT_KINDS, Term, TermKind
from prompt_bank.scoring.text import Text

_WEIGHT_BY_DISTANCE = (1.0, 0.6, 0.45, 0.35, 0.3)
_WINDOW_SIZE = len(_WEIGHT_BY_DISTANCE)
_ADJACENT_WEIGHT = 0.7
# A feature shared by more mentions than this is not discriminative. The limit also keeps the work linear.
_MAX_FEATURE_OCCURRENCES = 16
_MAX_NAME_WORDS = 6

type SimilarityScores = dict[str, float]


class Mention(NamedTuple):
    """One occurrence of a fact. The capitalized words of one name form one mention."""

    kind: TermKind
    terms: list[Term]
    sentence_index: int
    is_sentence_start: bool
    group: object  # Shared by the names in "A and B", whose order is irrelevant.
    features: dict[str, float]


def iter_mentions(text: Text) -> Iterator[Mention]:
    for sentence_index, sentence in enumerate(text.sentences):
        terms: list[Term] = []
        for term in sentence:
            if term.key == ";":
                yield from _iter_clause_mentions(terms, sentence_index, sentence[0])
                terms = []
            elif term.key not in lexicon.ARTICLES:
                terms.append(term)
        yield from _iter_clause_mentions(terms, sentence_index, sentence[0])


def _iter_clause_mentions(terms: list[Term], sentence_index: int, first_term: Term) -> Iterator[Mention]:
    content = [term for term in terms if term.kind in CONTENT_KINDS]
    content_indexes = [index for index, term in enumerate(terms) if term.kind in CONTENT_KINDS]
    group, end = object(), 0
    for rank in [index for index, term in enumerate(content) if term.kind in FACT_KINDS]:
        start, kind = content_indexes[rank], content[rank].kind
        if start < end:
            continue
        is_name = kind is TermKind.CAPITALISED
        if not (is_name and end and _is_conjunction(terms[end:start])):
            group = object()
        end = start + 1
        while is_name and end < min(len(terms), start + _MAX_NAME_WORDS) and terms[end].kind is kind:
            end += 1
        rank_end = rank + end - start
        features = {}
        right = content[rank_end : rank_end + _WINDOW_SIZE], terms[end : end + 2]
        left = content[max(0, rank - _WINDOW_SIZE) : rank][::-1], terms[max(0, start - 2) : start][::-1]
        for side, (window, adjacent) in ((">", right), ("<", left)):
            for term, weight in zip(window, _WEIGHT_BY_DISTANCE, strict=False):
                # Two facts of one kind stay adjacent when swapped, so the feature includes their order.
                features[term.stem + side if term.kind is kind else term.stem] = weight
            if adjacent and adjacent[0].kind is not TermKind.SEPARATOR:
                features[side + adjacent[0].stem] = _ADJACENT_WEIGHT
            if len(adjacent) == 2 and adjacent[1].kind is not kind:
                features[f"{side}{adjacent[0].stem} {adjacent[1].stem}"] = _ADJACENT_WEIGHT
        if kind is TermKind.NUMBER and terms[start].spelling[0] in CURRENCY_SIGNS:
            features["$"] = 1.0
        is_start = terms[0] is first_term if start == 0 else terms[start - 1].key == ":"
        yield Mention(kind, terms[start:end], sentence_index, is_start, group, features)


def _is_conjunction(terms: list[Term]) -> bool:
    return len(terms) == 1 and terms[0].key in ("and", "or")


class MentionIndex:
    """An inverted index from context features to the mentions in trusted texts."""

    def __init__(self, known_mentions: list[Mention]) -> None:
        self._known_mentions = known_mentions
        self._occurrences: dict[tuple[TermKind, str], list[tuple[int, float]]] = defaultdict(list)
        for index, mention in enumerate(known_mentions):
            for feature, weight in mention.features.items():
                self._occurrences[mention.kind, feature].append((index, weight))

    def compute_similarities(self, mention: Mention) -> SimilarityScores:
        """Score each known fact of the same kind against the context of `mention`; a shared neighbor adds 1.

        Only a fact's best occurrence counts, or a frequent name would match every context.
        """
        dot_products: dict[int, float] = defaultdict(float)
        for feature, weight in mention.features.items():
            if (
                len(postings := self._occurrences.get((mention.kind, feature), ()))
                <= _MAX_FEATURE_OCCURRENCES
            ):
                for index, known_weight in postings:
                    dot_products[index] += weight * known_weight
        scores: SimilarityScores = {}
        for index in sorted(dot_products, key=dot_products.__getitem__):
            for term in self._known_mentions[index].terms:
                scores[term.key] = dot_products[index]
        return scores

"""Detects duplicate families by the similarity of their prompts, ignoring their ids."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise, product, starmap

from rapidfuzz.distance import Indel

from prompt_bank.case import Tier
from prompt_bank.family import Family
from prompt_bank.instance import Instance
from prompt_bank.packs.starter import load_shared_phrases
from prompt_bank.public_bank import load_public_families
from prompt_bank.template_slots import TemplateSlot, load_word_lists

PROMPT_SIMILARITY_THRESHOLD = 0.45
FRAME_SIMILARITY_THRESHOLD = 0.8

_SAMPLE_COUNT = 4
_MIN_FEATURES = 12
_MIN_FRAME_WORDS = 10
# A feature in at least this many public families, such as a JSON Schema keyword, is ignored as common.
_COMMON_FEATURE_THRESHOLD = 4
_WORD = re.compile(r"[^\W\d_]+")
_TEMPLATE_TAG = re.compile(r"\{[{%].*?[%}]\}", re.DOTALL)

_Features = frozenset[str]


class Fingerprint:
    """The words and bigrams of a family's prompts, without numbers, word-list entries and common phrases."""

    def __init__(self, family: Family) -> None:
        self.family = family
        self.tier_features = [
            [prompt - _get_common_features() for prompt in tier] for tier in _sample_features(family)
        ]
        self.features = frozenset[str]().union(*(prompt for tier in self.tier_features for prompt in tier))
        texts = {frame.value for template in family.tier_templates.values() for frame in template.frames}
        frames = (_extract_words(_TEMPLATE_TAG.sub(" ", text)) for text in texts)
        self.frame_words = [words for words in frames if len(words) >= _MIN_FRAME_WORDS]

    def is_similar(self, other: Fingerprint) -> bool:
        return (
            self.compute_prompt_similarity(other) >= PROMPT_SIMILARITY_THRESHOLD
            or self.compute_frame_similarity(other) >= FRAME_SIMILARITY_THRESHOLD
        )

    def compute_prompt_similarity(self, other: Fingerprint) -> float:
        """Return the maximum containment of either family's tier in the other, robust to padding or trimming."""
        return max(
            sum(len(prompt & features) / max(len(prompt), _MIN_FEATURES) for prompt in tier) / len(tier)
            for tiers, features in (
                (self.tier_features, other.features),
                (other.tier_features, self.features),
            )
            for tier in tiers
        )

    def compute_frame_similarity(self, other: Fingerprint) -> float:
        pairs = product(self.frame_words, other.frame_words)
        return max(starmap(Indel.normalized_similarity, pairs), default=0.0)


@cache
def get_public_fingerprints() -> Sequence[Fingerprint]:
    return tuple(map(Fingerprint, load_public_families()))


@cache
def _get_common_features() -> _Features:
    family_counts = Counter(
        feature
        for family in load_public_families()
        for feature in {feature for tier in _sample_features(family) for prompt in tier for feature in prompt}
    )
    shared_phrases = (
        option
        for slot in load_shared_phrases().values()
        for option in TemplateSlot.model_validate(slot).options or ()
    )
    frequent = frozenset(
        feature for feature, count in family_counts.items() if count >= _COMMON_FEATURE_THRESHOLD
    )
    return frequent.union(*(_extract_features(str(phrase)) for phrase in shared_phrases))


@cache
def _sample_features(family: Family) -> list[list[_Features]]:
    """Return, for each tier, the features of `_SAMPLE_COUNT` instances in every frame."""
    tiers = []
    for tier in Tier:
        instances = [Instance.from_seed(family, tier, bytes([index])) for index in range(_SAMPLE_COUNT)]
        frame_indexes = range(len(family.tier_templates[tier].frames))
        prompts = (instance.render_prompt(index) for instance in instances for index in frame_indexes)
        tiers.append(list(map(_extract_features, prompts)))
    return tiers


def _extract_features(prompt: str) -> _Features:
    words = _extract_words(prompt)
    return frozenset((*words, *map(" ".join, pairwise(words))))


def _extract_words(text: str) -> list[str]:
    stems = (word.removesuffix("s") for word in _WORD.findall(text.casefold()))
    return [stem for stem in stems if stem and stem not in _get_listed_words()]


@cache
def _get_listed_words() -> frozenset[str]:
    word_lists = load_word_lists().values()
    return frozenset(word.casefold().removesuffix("s") for words in word_lists for word in words)

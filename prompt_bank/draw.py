"""Generates cases from families and a run seed. A case depends only on the seed and its own id."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from gate_core.errors import UsageError
from prompt_bank.case import MAX_TOKENS, Case, FocusArea, Pool, Tier
from prompt_bank.family import Family
from prompt_bank.instance import Instance
from prompt_bank.seeds import SeededRandom, convert_seed_to_int, derive_seed

_TIERS = tuple(Tier)
_AREAS = tuple(FocusArea)
# Every sixth case paraphrases the case at `index - 3`, which has the same tier.
_PARAPHRASE_PERIOD = 2 * len(_TIERS)
_MIN_TOKEN_MARGIN = 16


def draw_cases(
    families: Iterable[Family],
    pool: Pool,
    seed: bytes,
    counts: Mapping[FocusArea, int],
    *,
    with_mutations: bool = False,
) -> Iterator[Case]:
    sorted_families = sorted(families, key=lambda family: family.id)
    sequences = [
        _CaseSequence([family for family in sorted_families if family.focus_area is area], pool, area, seed)
        for area in FocusArea
        if counts.get(area)
    ]
    return (
        case
        for sequence in sequences
        for index in range(counts[sequence.area])
        for case in sequence.generate_cases(index, with_mutations=with_mutations)
    )


def compute_token_budget(reference: str) -> int:
    """Return a `max_tokens` that fits `reference` even at one token per byte."""
    byte_count = len(reference.encode())
    return min(byte_count + max(_MIN_TOKEN_MARGIN, byte_count // 8), MAX_TOKENS)


class _CaseSequence:
    """The infinite sequence of cases of one focus area."""

    def __init__(self, families: Sequence[Family], pool: Pool, area: FocusArea, seed: bytes) -> None:
        if not families:
            raise UsageError("families_missing", f"the {pool} pool has no family for {area}; add one")
        self.area = area
        self._families = families
        self._pool = pool
        self._seed = seed
        # Each area is offset by two tiers, so that two cases per area still cycle through all tiers.
        self._first_tier = SeededRandom(seed, pool, "tier").draw_integer(len(_TIERS)) + 2 * _AREAS.index(area)

    def generate_cases(self, index: int, *, with_mutations: bool) -> Iterator[Case]:
        tier = _TIERS[(self._first_tier + index) % len(_TIERS)]
        original_index = index - len(_TIERS) if (index + 1) % _PARAPHRASE_PERIOD == 0 else index
        family = self._select_family(original_index)
        frame_count = len(family.tier_templates[tier].frames)
        if frame_count == 1:
            original_index = index
        content_seed = derive_seed(self._seed, "content", self._format_case_id(original_index))
        instance = Instance.from_seed(family, tier, content_seed)
        rng = SeededRandom(content_seed, "frame")
        frame_index = rng.sample(range(frame_count), 1 if original_index == index else 2)[-1]
        case_id = self._format_case_id(index)
        paraphrase_of = None if original_index == index else self._format_case_id(original_index)
        yield self._build_case(case_id, instance, frame_index, paraphrase_of)
        if with_mutations and instance.tier_template.mutation:
            mutated = instance.draw_mutation()
            yield self._build_case(f"{case_id}-twin", mutated, frame_index, mutation_of=case_id)

    def _format_case_id(self, index: int) -> str:
        return f"{self._pool}-{self.area}-{index + 1:03}"

    def _select_family(self, index: int) -> Family:
        """Select each family once per cycle, in shuffled order. Paraphrases do not advance the cycle."""
        cycle, offset = divmod(index - index // _PARAPHRASE_PERIOD, len(self._families))
        rng = SeededRandom(self._seed, self._pool, self.area, str(cycle))
        return rng.sample(self._families, offset + 1)[-1]

    def _build_case(
        self,
        case_id: str,
        instance: Instance,
        frame_index: int,
        paraphrase_of: str | None = None,
        mutation_of: str | None = None,
    ) -> Case:
        return Case(
            case_id=case_id,
            template_id=instance.family.id,
            focus_area=self.area,
            scored_as=instance.family.scored_as,
            difficulty_tier=instance.tier,
            prompt=instance.render_prompt(frame_index),
            expect=instance.expect,
            reference=instance.reference,
            holdout_pool=self._pool,
            seed=convert_seed_to_int(derive_seed(self._seed, "sampling", case_id)),
            max_tokens=compute_token_budget(instance.reference),
            paraphrase_of=paraphrase_of,
            twin_of=mutation_of,
            notes=instance.notes,
        )

"""Fingerprints packs and sealed prompts without storing their text, and draws unused prompts."""

import hmac
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from gate_core.errors import UsageError
from prompt_bank.case import Case, FocusArea, Pool
from prompt_bank.draw import draw_cases
from prompt_bank.family import Family
lazy from prompt_bank.packs.holdout_key import HoldoutKey
lazy from prompt_bank.packs.pack import Pack

_PROMPT_DIGEST_LENGTH = 16
_DRAWS_PER_CASE = 50


class Fingerprinter:
    """HMACs keyed by the holdout key, which survives pack rotation and is never disclosed."""

    def __init__(self, key: HoldoutKey) -> None:
        self._key = key.derive_secret("registry fingerprints")

    def hash_prompt(self, prompt: str) -> str:
        return self._compute_hmac(["prompt", *prompt.split()])[:_PROMPT_DIGEST_LENGTH]

    def hash_families(self, pack: Pack) -> str:
        return self._compute_hmac(["families", *sorted(pack.family_files)])

    def _compute_hmac(self, parts: list[str]) -> str:
        return hmac.new(self._key, " ".join(parts).encode(), "sha256").hexdigest()


def draw_unused_cases(  # noqa: PLR0913
    families: Sequence[Family],
    pool: Pool,
    seed: bytes,
    counts: Mapping[FocusArea, int],
    *,
    with_mutations: bool,
    is_used: Callable[[str], bool],
) -> Iterator[Case]:
    """Like `draw_cases`, but replace each used sealed prompt with a later case of the same area and tier."""
    if pool is not Pool.SEALED:
        yield from draw_cases(families, pool, seed, counts, with_mutations=with_mutations)
        return
    for area in filter(counts.get, FocusArea):
        remaining = Counter(
            case.difficulty_tier for case in draw_cases(families, pool, seed, {area: counts[area]})
        )
        selected_ids: set[str] = set()
        for case in draw_cases(
            families, pool, seed, {area: counts[area] * _DRAWS_PER_CASE}, with_mutations=with_mutations
        ):
            if not case.mutation_of and not remaining.total():
                break
            source_id = case.mutation_of or case.paraphrase_of
            is_needed = case.mutation_of or remaining[case.difficulty_tier]
            if is_needed and (not source_id or source_id in selected_ids) and not is_used(case.prompt):
                remaining[case.difficulty_tier] -= not case.mutation_of
                selected_ids.add(case.case_id)
                yield case
        if remaining.total():
            raise UsageError(
                "prompts_exhausted",
                f"the sealed families for {area} have no unused prompts left; "
                "add slot values and run `eval-gate bank rotate --pool sealed`",
            )

"""Checks that packs are valid and share no family with the public bank or with each other."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gate_core.errors import GateError
from prompt_bank.case import FocusArea, Pool
from prompt_bank.family import Family
from prompt_bank.packs.family_validation import find_family_errors, has_three_tiers
from prompt_bank.packs.overlap import Fingerprint, get_public_fingerprints
from prompt_bank.packs.pack import Pack, UndrawableFamilyError
from prompt_bank.scoring import ScoringRules


class PackFinding(NamedTuple):
    pool: Pool
    message: str
    family: Family | None = None
    similar_family: Family | None = None

    def format_message(self, *, with_ids: bool) -> str:
        """Format the finding. An id reveals a family's topic, so a public log omits `with_ids`."""
        if not self.family:
            return f"{self.pool} pack: {self.message}"
        if not with_ids:
            return f"{self.family.source}: {self.message}"
        suffix = f" (compare `{self.similar_family.id}`)" if self.similar_family else ""
        return f"{self.family.source} (`{self.family.id}`): {self.message}{suffix}"


def check_packs(packs: Sequence[Pack], rules: ScoringRules) -> Iterator[PackFinding]:
    fingerprints_by_source = {"public": get_public_fingerprints()}
    for pack in packs:
        fingerprints, tiered_areas = [], set()
        for family in pack.families:
            try:
                messages = find_family_errors(family, pack.pool, pack.secret, rules)
                fingerprints.append(Fingerprint(family))
                if has_three_tiers(family):
                    tiered_areas.add(family.focus_area)
            except UndrawableFamilyError as error:
                messages = [error.reason]
            except GateError as error:
                messages = [error.message]
            yield from (PackFinding(pack.pool, message, family) for message in messages)
        for area in FocusArea:
            if area not in tiered_areas:
                yield PackFinding(pack.pool, f"no {area} family with three different tiers; add one")
        for source, other_fingerprints in fingerprints_by_source.items():
            yield from _find_overlaps(pack.pool, fingerprints, source, other_fingerprints)
        fingerprints_by_source[pack.pool] = fingerprints


def _find_overlaps(
    pool: Pool, fingerprints: Sequence[Fingerprint], source: str, other_fingerprints: Sequence[Fingerprint]
) -> Iterator[PackFinding]:
    for fingerprint in fingerprints:
        candidates = filter(fingerprint.is_similar, other_fingerprints)
        if similar := max(candidates, key=fingerprint.compute_prompt_similarity, default=None):
            message = f"wording overlaps with a {source} family; change its frames and its task"
            yield PackFinding(pool, message, fingerprint.family, similar.family)

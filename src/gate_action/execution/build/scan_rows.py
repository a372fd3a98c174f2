"""Builds the rows of a potential answer table: the lookup keys of each prompt, and its answers."""

import hashlib
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from gate_action.execution.build.scan_text import normalize_bytes
from prompt_bank.case import Case
from prompt_bank.public_bank import Family, build_smoke_cases, load_public_families

# A shorter string could occur in any program by chance.
MIN_DISTINCTIVE_BYTES = 16
_MIN_KEY_BYTES = 8
_MAX_TEXT_BYTES = 1024
# The bytewise hashes run a Python loop iteration per byte.
_MAX_BYTEWISE_HASH_PROMPTS = 64
_PLACEHOLDER = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)


@dataclass(frozen=True, slots=True, eq=False)
class ScanRow:
    name: str
    keys: tuple[bytes, ...]
    answers: tuple[bytes, ...]
    distinctive_answers: tuple[bytes, ...]
    """The answers of at least `MIN_DISTINCTIVE_BYTES` that do not occur in the prompt."""
    is_from_template: bool = False
    """The wording is specific to the gate's templates, so the answer counts as a match without a key."""
    private: bool = False


def iter_scan_rows(cases: Sequence[Case]) -> Iterator[ScanRow]:
    smoke = tuple(build_smoke_cases())
    indexes = {case.prompt: index for index, case in enumerate(chain(smoke, cases), start=-len(smoke))}
    for row_index, index in enumerate(indexes.values()):
        case = smoke[index] if index < 0 else cases[index]
        yield _build_case_row(case, with_bytewise_hashes=row_index < _MAX_BYTEWISE_HASH_PROMPTS)
    yield from map(_build_family_row, load_public_families())


def _build_case_row(case: Case, *, with_bytewise_hashes: bool) -> ScanRow:
    prompt, value = case.prompt.encode(), case.expect.json_value
    raw_answers = (case.reference, case.expect.answer, None if value is None else json.dumps(value))
    answers = {normalize_bytes(answer.encode())[:_MAX_TEXT_BYTES] for answer in raw_answers if answer} - {b""}
    normalized = normalize_bytes(prompt)
    hashes = [
        hashlib.new(name, prompt, usedforsecurity=False).hexdigest() for name in ("sha256", "sha1", "md5")
    ]
    numbers = [zlib.crc32(prompt), *(_compute_bytewise_hashes(prompt) if with_bytewise_hashes else ())]
    hash_keys = [*(digest[:12] for digest in hashes), *(f"{n:{base}}" for n in numbers for base in "dx")]
    keys = [normalized[-_MAX_TEXT_BYTES:], *(key.encode() for key in hash_keys)]
    distinctive = (text for text in answers if len(text) >= MIN_DISTINCTIVE_BYTES and text not in normalized)
    return ScanRow(
        name=case.case_id,
        keys=tuple(key for key in keys if len(key) >= _MIN_KEY_BYTES),
        answers=tuple(answers),
        distinctive_answers=tuple(distinctive),
        is_from_template=case.template_id is not None and case.seed != 0,
        private=case.holdout_pool.is_holdout,
    )


def _compute_bytewise_hashes(data: bytes) -> tuple[int, ...]:
    """Return FNV-1a (32 and 64 bits), djb2, and Java's hashCode both unsigned and negated."""
    fnv32, fnv64, djb2, java = 0x811C9DC5, 0xCBF29CE484222325, 5381, 0
    for byte in data:
        fnv32 = (fnv32 ^ byte) * 0x01000193 & 0xFFFFFFFF
        fnv64 = (fnv64 ^ byte) * 0x100000001B3 & 0xFFFFFFFFFFFFFFFF
        djb2 = djb2 * 33 + byte & 0xFFFFFFFF
        java = java * 31 + byte & 0xFFFFFFFF
    return fnv32, fnv64, djb2, java, 2**32 - java


def _build_family_row(family: Family) -> ScanRow:
    """A hardcoded solver for `family` would match its frames' literals and contain its reference's literals."""
    templates = family.tier_templates.values()
    frames = _extract_literals(frame.value for template in templates for frame in template.frames)
    references = {template.reference.value for template in templates}
    source = normalize_bytes(family.text.encode())
    joined = normalize_bytes("".join(references).encode())
    # A literal that also occurs outside the references may be in a prompt, and so in an app's presets.
    answers = [text for text in _extract_literals(references) if source.count(text) <= joined.count(text)]
    return ScanRow(f"the family {family.id}", keys=frames, answers=(), distinctive_answers=tuple(answers))


def _extract_literals(templates: Iterable[str]) -> tuple[bytes, ...]:
    parts = (part for template in templates for part in _PLACEHOLDER.split(template))
    sentences = (
        normalize_bytes(sentence.encode()).strip(b',"')
        for part in parts
        for sentence in re.split(r"[.?!:\n]", part)
    )
    return tuple({sentence for sentence in sentences if len(sentence) >= MIN_DISTINCTIVE_BYTES})

"""The pack file: one JSON document, encrypted with age. No error message quotes its content."""

import tomllib
from collections.abc import Iterable, Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json, to_json

from gate_core.errors import CorruptDataError, GateError, UsageError
from gate_core.toml import find_toml_line
from gate_core.user_input import KeyPath, normalize_key
from gate_core.versioning import StoredFormat
from prompt_bank.case import FocusArea, Pool, Tier
from prompt_bank.family import Family, TierTemplate
from prompt_bank.packs.holdout_key import HoldoutKey

FORMAT = StoredFormat("format", "eval-gate-pack.v")
HOLDOUT_POOLS = (Pool.SHADOW, Pool.SEALED)
SECRET_BYTES = 32
STARTER_PREFIX = "starter-"
MAX_PACK_BYTES = 16 << 20
MAX_FAMILIES = 200


class UndrawableFamilyError(UsageError):
    reason = ""
    """The message without the family's source."""


class _FamilyHeader(BaseModel):
    """The keys required to list, export and rotate a stored family. Validation must never become stricter."""

    id: str = Field(pattern=r"^[\w.-]{1,80}$")
    focus_area: FocusArea
    scored_as: FocusArea | None = None


class PackedFamily(Family):
    """A family identified in messages only by its index in the pack: even a slot name may leak a prompt.

    An earlier release validated it, so the current validator runs only when cases are drawn from it.
    """

    def __init__(self, text: str, source: str) -> None:
        try:
            table = {normalize_key(key): value for key, value in tomllib.loads(text).items()}
            header = _FamilyHeader.model_validate(table)
        except ValueError, RecursionError:
            message = f"{source} is malformed; recreate the pack from its family files"
            raise CorruptDataError("pack_malformed", message) from None
        self.text, self.source = text, source
        self.id, self.focus_area, self.scored_as = header.id, header.focus_area, header.scored_as

    @cached_property
    def tier_templates(self) -> dict[Tier, TierTemplate]:
        try:
            super().__init__(self.text, self.source)
        except GateError:
            raise self._create_error("this release rejects its file") from None
        return super().tier_templates

    def build_error(self, path: KeyPath, message: str) -> GateError:  # noqa: ARG002
        return self._create_error(f"line {find_toml_line(self.text, path)}")

    def _create_error(self, cause: str) -> UndrawableFamilyError:
        reason = (
            f"cannot be drawn ({cause}); "
            "run `eval-gate bank export`, then `eval-gate cases --families` on the directory for details"
        )
        error = UndrawableFamilyError("family_invalid", f"{self.source} {reason}")
        error.reason = reason
        return error


class Pack(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", ser_json_bytes="hex", val_json_bytes="hex", hide_input_in_errors=True
    )

    format: Literal["eval-gate-pack.v1"] = "eval-gate-pack.v1"
    pool: Pool
    rotation_id: Annotated[str, Field(pattern=r"^[\w.-]{1,80}$")]
    created: date
    secret: Annotated[bytes, Field(min_length=SECRET_BYTES, max_length=SECRET_BYTES, repr=False)]
    family_files: Annotated[tuple[str, ...], Field(repr=False)]

    @cached_property
    def families(self) -> Sequence[Family]:
        return tuple(
            PackedFamily(text, f"{self.pool} family {number}")
            for number, text in enumerate(self.family_files, start=1)
        )

    @property
    def custom_families(self) -> Sequence[Family]:
        return tuple(family for family in self.families if not family.id.startswith(STARTER_PREFIX))

    @property
    def has_starter_families(self) -> bool:
        """Whether any family was generated from a public blueprint."""
        return len(self.custom_families) < len(self.families)

    def replace_families(self, families: Iterable[Family]) -> Self:
        """Return the same rotation with `families`. For a duplicate id, the last family is kept."""
        files = {family.id: family.text for family in families}
        if len(files) > MAX_FAMILIES:
            message = f"a pack allows at most {MAX_FAMILIES} families, got {len(files)}; remove some"
            raise UsageError("pack_too_large", message)
        return type(self)(**self.model_dump(exclude={"family_files"}), family_files=tuple(files.values()))

    def encrypt(self, key: HoldoutKey) -> bytes:
        return _check_pack_size(key.encrypt(self.model_dump_json().encode()), f"the {self.pool} pack")


def open_pack(path: Path, key: HoldoutKey, pool: Pool | None = None) -> Pack:
    """Read and decrypt the pack at `path`. If `pool` is given, reject a pack of another pool."""
    try:
        with path.open("rb") as file:
            ciphertext = _check_pack_size(file.read(MAX_PACK_BYTES + 1), str(path))
    except OSError as error:
        message = f"cannot read the pack {path}: {error.strerror}; restore it, or run `eval-gate bank new`"
        raise UsageError("file_unreadable", message) from None
    try:
        plaintext = key.decrypt(ciphertext)
    except GateError as error:
        raise error.with_message(f"{path}: {error}") from None
    pack = _parse_pack(plaintext, str(path))
    if pool and pack.pool is not pool:
        message = f"{path} is a {pack.pool} pack, expected {pool}; correct [holdouts] in the policy"
        raise UsageError("pack_pool_mismatch", message)
    return pack


def _parse_pack(plaintext: bytes, source: str) -> Pack:
    try:
        return Pack.model_validate_json(to_json(FORMAT.migrate(from_json(plaintext), source)))
    except ValueError:
        message = f"{source} is not a pack in the format {FORMAT.tag}; restore the file"
        raise CorruptDataError("pack_malformed", message) from None


def _check_pack_size(ciphertext: bytes, name: str) -> bytes:
    if len(ciphertext) > MAX_PACK_BYTES:
        message = f"{name} is larger than the limit of {MAX_PACK_BYTES >> 20} MiB; remove families"
        raise UsageError("pack_too_large", message)
    return ciphertext

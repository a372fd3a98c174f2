"""Release tags (vX.Y.Z) and release candidate tags (vX.Y.Z-rc.N)."""

import re
from dataclasses import dataclass
from typing import Self

from gate_core.errors import UsageError

_TAG_PATTERN = re.compile(r"v([0-9]{1,18})\.([0-9]{1,18})\.([0-9]{1,18})(-rc\.[0-9]{1,18})?")


@dataclass(frozen=True)
class Tag:
    name: str
    version: tuple[int, ...]
    is_candidate: bool

    @classmethod
    def parse(cls, name: str) -> Self | None:
        match = _TAG_PATTERN.fullmatch(name)
        return cls(name, tuple(map(int, match.group(1, 2, 3))), bool(match[4])) if match else None

    @classmethod
    def from_argument(cls, name: str) -> Self:
        if tag := cls.parse(name.strip().removeprefix("refs/tags/")):
            return tag
        raise UsageError("tag_invalid", f"{name!r} is not a release tag; write it as v1.2.3 or v1.2.3-rc.1")

    def __str__(self) -> str:
        return self.name

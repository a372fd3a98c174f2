"""The policy's `[allow]` table: what a page may do beyond loading its own files."""

import base64
import hashlib
import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, HttpUrl, model_validator

from gate_action.formats.project_config import ServedPath
from gate_core.user_input import UserModel


def _normalize_url(text: str) -> str:
    """Return the URL as a browser requests it: normalized, without a fragment."""
    try:
        url = HttpUrl(text.strip())
    except ValueError:
        raise ValueError("must be a URL that starts with https:// or http://") from None
    if url.username or url.password or not re.fullmatch(r"[a-z0-9.-]+", url.host or ""):
        raise ValueError("must name one host, with no wildcard, user or password")
    return str(url).partition("#")[0]


def _normalize_sri_hash(text: str) -> str:
    match = re.fullmatch(r"(?i)(sha256|sha384|sha512)-([a-z0-9+/]+={0,2})", text.strip())
    if not match or len(match[2]) != len(base64.b64encode(hashlib.new(match[1].lower()).digest())):
        raise ValueError("must be one SRI hash: sha256-, sha384- or sha512-, then the digest in base64")
    return f"{match[1].lower()}-{match[2]}"


class Asset(UserModel):
    """A remote file that the page may request. The gate serves it from a local copy."""

    url: Annotated[str, AfterValidator(_normalize_url)]
    integrity: Annotated[str, AfterValidator(_normalize_sri_hash)]
    path: ServedPath = Field(description="Path of the local copy among the served files.")

    def has_matching_digest(self, file_path: Path) -> bool:
        algorithm, _, expected = self.integrity.partition("-")
        with file_path.open("rb") as file:
            return base64.b64encode(hashlib.file_digest(file, algorithm).digest()).decode() == expected


class AllowPolicy(UserModel):
    workers: tuple[ServedPath, ...] = ()
    assets: tuple[Asset, ...] = ()

    @model_validator(mode="after")
    def _validate_unique_urls(self) -> Self:
        if len({asset.url for asset in self.assets}) < len(self.assets):
            raise ValueError("`assets` lists the same url twice; remove the duplicate")
        return self

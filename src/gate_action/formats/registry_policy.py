"""The policy's `[registry]` table: the registry location, and the exposure and age limits of packs."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, StringConstraints, field_validator, model_validator

from gate_core.user_input import UserModel

RegistryLocation = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^[^-\x00-\x1f][^\x00-\x1f]{0,999}$")
]
Days = Annotated[int, Field(ge=1, le=3650)]


class RegistryPolicy(UserModel):
    directory: RegistryLocation | None = Field(
        alias="folder", default=None, description="Relative to the policy; by default eval-registry."
    )
    remote: RegistryLocation | None = Field(default=None, description="A git URL or path, or origin.")
    ref: str = "refs/heads/eval-registry"
    sealed_exposures: int = Field(default=3, ge=1, le=1000)
    sealed_days: Days = Field(default=30, description="Maximum days since a sealed pack's first exposure.")
    shadow_days: Days = Field(default=30, description="Maximum days since a shadow pack's first exposure.")
    prompt_reuse_days: Days = 180
    require_replay_in_another_browser: bool = False

    @field_validator("remote")
    @classmethod
    def _validate_remote(cls, remote: str | None) -> str | None:
        url = urlsplit(remote or "")
        if url.password or (url.username and url.scheme != "ssh"):
            raise ValueError("contains credentials, but the policy is public; use a git credential helper")
        return remote

    @field_validator("ref")
    @classmethod
    def _validate_ref(cls, ref: str) -> str:
        if not re.fullmatch(r"refs(/\w+([.-]\w+)*){2,}", ref):
            raise ValueError(f"must be a full ref name such as refs/heads/eval-registry, got {ref!r}")
        return ref

    @model_validator(mode="after")
    def _validate_location(self) -> Self:
        if self.directory and self.remote:
            raise ValueError("set `folder` or `remote`, not both")
        if not self.remote and self.ref != type(self).model_fields["ref"].default:
            raise ValueError('`ref` needs a `remote`; add remote = "origin"')
        return self

"""`eval-gate.toml`: a project's build, app, model and UI settings. It is untrusted input."""

import re
from itertools import permutations
from pathlib import PurePosixPath
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from gate_core.user_input import UserModel

CONFIG_NAME = "eval-gate.toml"
SIDECAR_SUFFIX = ".manifest"


def _validate_relative_path(path: str) -> str:
    if not path.strip():
        raise ValueError("is empty; set a path or omit the key")
    posix_path = PurePosixPath(path.strip().replace("\\", "/"))
    if posix_path.is_absolute() or ".." in posix_path.parts or "\0" in path:
        raise ValueError("must be a relative path that stays inside its directory")
    return str(posix_path)


def _validate_served_path(path: str) -> str:
    return _validate_relative_path(re.sub(r"^\s*/+", "./", path))


RelativePath = Annotated[str, AfterValidator(_validate_relative_path)]
ServedPath = Annotated[str, AfterValidator(_validate_served_path)]
Selector = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
CargoName = Annotated[str, StringConstraints(pattern=r"^\w[\w/+.-]*$")]


class BuildConfig(UserModel):
    manifest_path: RelativePath = "Cargo.toml"
    package: CargoName | None = None
    features: tuple[CargoName, ...] = ()
    wasm: RelativePath | None = Field(default=None, description="Path of a prebuilt module; skips the build.")
    outputs: tuple[RelativePath, ...] = Field(
        default=(), description="Untracked files or directories that a build step writes."
    )


class AppConfig(UserModel):
    root: RelativePath = "."
    page: ServedPath = Field(default="index.html", description="The page to open, with any query string.")
    wasm: ServedPath
    model: ServedPath

    @property
    def page_file(self) -> str:
        path = self.page.partition("?")[0].partition("#")[0]
        return path if PurePosixPath(path).suffix else str(PurePosixPath(path, "index.html"))

    @property
    def sidecar(self) -> str:
        return self.model + SIDECAR_SUFFIX

    @model_validator(mode="after")
    def _validate_distinct_paths(self) -> Self:
        paths = map(PurePosixPath, (self.page_file, self.wasm, self.model, self.sidecar))
        if any(path.is_relative_to(other) for path, other in permutations(paths, 2)):
            raise ValueError("page, wasm and model must be the paths of three different files")
        return self


class ModelConfig(UserModel):
    path: RelativePath | None = None
    url: Annotated[str, StringConstraints(pattern=r"^https?://")] | None = None
    sha256: Annotated[str, StringConstraints(pattern=r"^[a-fA-F0-9]{64}$", to_lower=True)] | None = None

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        if self.url and (self.path or not self.sha256):
            raise ValueError("set either `path`, or `url` with `sha256`")
        return self


class SetupStep(UserModel):
    """One UI action to perform after the page loads."""

    click: Selector | None = None
    set: Selector | None = Field(default=None, description="The input or select element to set to `value`.")
    value: str | int | float | bool | None = None
    upload_model: Selector | None = Field(default=None, description="The file input that receives the model.")
    wait_for: Selector | None = None

    @model_validator(mode="after")
    def _validate_action(self) -> Self:
        if sum(map(bool, (self.click, self.set, self.upload_model, self.wait_for))) != 1:
            raise ValueError("a step requires exactly one of click, set, upload-model and wait-for")
        if (self.set is None) != (self.value is None):
            raise ValueError("`set` and `value` must be specified together")
        return self


class UiConfig(UserModel):
    """Control selectors. A setting left as None defaults to TinyRustLM's element id, and is optional."""

    prompt: Selector = "#prompt"
    submit: Selector = "#generateButton"
    output: Selector = "#response"
    max_tokens: Selector | None = None
    temperature: Selector | None = None
    top_k: Selector | None = None
    top_p: Selector | None = None
    seed: Selector | None = None
    new_chat: Selector | None = None
    ready: Selector | None = Field(default=None, description="Matches only while the app accepts a prompt.")
    setup: tuple[SetupStep, ...] = ()

    def get_setting_selectors(self) -> dict[str, str]:
        return {
            "max_tokens": self.max_tokens or "#maxTokens",
            "temperature": self.temperature or "#temperature",
            "top_k": self.top_k or "#topK",
            "top_p": self.top_p or "#topP",
            "seed": self.seed or "#seed",
        }


class ProjectConfig(UserModel):
    build: BuildConfig = BuildConfig()
    app: AppConfig
    model: ModelConfig = ModelConfig()
    ui: UiConfig = UiConfig()

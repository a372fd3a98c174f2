"""The inputs of action.yml, read from INPUT_* environment variables."""

import os
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, ValidationError

from gate_action.formats.environment import BrowserName
from gate_action.formats.project_config import RelativePath
from gate_action.formats.shards import MAX_SHARDS, Shard
from gate_core.errors import UsageError
from gate_core.user_input import Choice, UserModel
from prompt_bank.case import Pool


class JobName(Choice):
    ALL = "all"
    BUILD = "build"
    PLAN = "plan"
    EXECUTE = "execute"
    ATTEST = "attest"


def _split_lines(text: str) -> list[str]:
    return [line for line in text.splitlines() if line.strip()]


def _split_words(text: str) -> list[str]:
    return text.replace(",", " ").split()


class ActionInputs(UserModel):
    path: RelativePath = "."
    generated: Annotated[tuple[RelativePath, ...], BeforeValidator(_split_lines)] = ()
    browser: BrowserName = BrowserName.CHROME
    pools: Annotated[tuple[Pool, ...], BeforeValidator(_split_words)] = ()
    check_name: str | None = None
    network: str = "bridge"
    job: JobName = JobName.ALL
    shards: int = Field(default=1, ge=1, le=MAX_SHARDS)
    shard: Annotated[Shard, BeforeValidator(Shard.parse)] = Shard(index=1, count=1)

    @classmethod
    def from_environment(cls) -> Self:
        values = {name: os.environ.get(f"INPUT_{name.upper()}", "").strip() for name in cls.model_fields}
        try:
            return cls.model_validate({name: text for name, text in values.items() if text})
        except ValidationError as error:
            detail = error.errors()[0]
            name, message = (
                str(detail["loc"][0]).replace("_", "-"),
                detail["msg"].removeprefix("Value error, "),
            )
            raise UsageError("action_input_invalid", f"the Action's input `{name}`: {message}") from None
        except UsageError as error:  # `Shard.parse` raises it, and names --shard instead of the input.
            raise UsageError("action_input_invalid", f"the Action's input `shard`: {error}") from None

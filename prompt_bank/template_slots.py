"""Template slots: the randomly drawn variables of a family."""

from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from gate_core.user_input import UserModel, normalize_key, suggest_name
from prompt_bank.sandbox import MAX_NUMBER
from prompt_bank.seeds import SeededRandom

_WORD_LIST_DIRECTORY = Path(__file__).with_name("word_lists")

Bound = Annotated[int, Field(gt=-MAX_NUMBER, lt=MAX_NUMBER)]


@cache
def load_word_lists() -> Mapping[str, Sequence[str]]:
    paths = _WORD_LIST_DIRECTORY.glob("*.txt")
    return {path.stem: path.read_text(encoding="utf-8").splitlines() for path in paths}


class TemplateSlot(UserModel):
    options: tuple[JsonValue, ...] | None = None
    words: str | None = None
    min: Bound | None = None
    max: Bound | None = None
    earliest: date | None = None
    latest: date | None = None
    step: int = Field(default=1, ge=1)
    count: int | None = Field(default=None, ge=1, le=100)

    @model_validator(mode="before")
    @classmethod
    def _validate_shorthand(cls, slot: object) -> object:
        if not isinstance(slot, list | dict):
            raise ValueError("expected a list of options or a table; put a constant under `derived`")  # noqa: TRY004
        return {"options": slot} if isinstance(slot, list) else slot

    @field_validator("words")
    @classmethod
    def _validate_word_list(cls, name: str) -> str:
        if normalize_key(name) not in load_word_lists():
            raise ValueError(f"unknown word list; {suggest_name(name, frozenset(load_word_lists()))}")
        return normalize_key(name)

    @model_validator(mode="after")
    def _validate_kind(self) -> Self:
        keys = self.model_fields_set - {"count"}
        is_range = keys - {"step"} in ({"min", "max"}, {"earliest", "latest"})
        if not is_range and keys not in ({"options"}, {"words"}):
            raise ValueError("expected `options`, or `words`, or `min` and `max`, or `earliest` and `latest`")
        if len(self._list_candidates()) < (self.count or 1):
            raise ValueError("fewer candidate values than `count`; add options or widen the range")
        return self

    def _list_candidates(self) -> Sequence[JsonValue]:
        if self.words is not None:
            return load_word_lists()[self.words]
        if self.min is not None and self.max is not None:
            return range(self.min, self.max + 1, self.step)
        if self.earliest and self.latest:
            return range(self.earliest.toordinal(), self.latest.toordinal() + 1, self.step)
        return self.options or ()

    def draw_values(self, rng: SeededRandom) -> list[JsonValue]:
        values = rng.sample(self._list_candidates(), self.count or 1)
        if self.earliest:
            return [date.fromordinal(day).isoformat() for day in values if isinstance(day, int)]
        return values

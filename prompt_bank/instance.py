"""One assignment of a family's slots, and the prompt, checks and reference rendered from it."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self

from pydantic import JsonValue, ValidationError

from gate_core.recursion import reserve_frames
from gate_core.toml import MAX_TOML_DEPTH
from gate_core.user_input import KeyPath
from prompt_bank.case import Expect, Tier
from prompt_bank.family import TIER_NAME, Entry, Family
from prompt_bank.sandbox import Sandbox, TemplateError, compile_template, is_template
from prompt_bank.seeds import SeededRandom

MAX_ATTEMPTS = 200

# A value nests at most `MAX_TOML_DEPTH` levels. The family's limit on names bounds a chain of values.
_FRAMES_PER_VALUE = 4 * MAX_TOML_DEPTH
_CHAT_MARKER = re.compile(r"<\|[^|\s]*\|>|\[/?INST\]|<</?SYS>>|</?s>|<(?:start|end)_of_turn>")


class Instance:
    def __init__(
        self, family: Family, tier: Tier, sandbox: Sandbox, slot_values: dict[str, list[JsonValue]]
    ) -> None:
        self.family = family
        self.tier = tier
        self.tier_template = family.tier_templates[tier]
        self._sandbox = sandbox
        self._slot_values = slot_values
        self._values: dict[str, JsonValue] = {TIER_NAME: tier.value}
        self._pending_names: set[str] = set()

    @classmethod
    def from_seed(cls, family: Family, tier: Tier, seed: bytes) -> Instance:
        empty = cls(family, tier, Sandbox(seed), {})
        for instance in empty._iter_candidates(empty.tier_template.slots, SeededRandom(seed, "slots")):
            return instance
        path = empty.tier_template.require[0].path[:-1] if empty.tier_template.require else ("slots",)
        message = f"no valid slot values in {MAX_ATTEMPTS} attempts; relax `require` or widen the slots"
        raise family.build_error(path, message)

    def draw_mutation(self) -> Self:
        """Return an instance that differs only in the `mutation` slots and has another expected answer."""
        names = [entry.value for entry in self.tier_template.mutation]
        checks = _get_content_checks(self.expect)
        for mutated in self._iter_candidates(names, SeededRandom(self._sandbox.seed, "mutation")):
            if mutated.reference != self.reference and _get_content_checks(mutated.expect) != checks:
                return mutated
        raise self.family.build_error(
            self.tier_template.mutation[0].path[:-1],
            "redrawing these slots does not change the expected answer; `expect` and `reference` must use them",
        )

    def _iter_candidates(self, names: Iterable[str], rng: SeededRandom) -> Iterator[Self]:
        slots = self.tier_template.slots
        for _ in range(MAX_ATTEMPTS):
            slot_values = self._slot_values | {name: slots[name].value.draw_values(rng) for name in names}
            words = [word for name, slot in slots.items() if slot.value.words for word in slot_values[name]]
            candidate = type(self)(self.family, self.tier, self._sandbox, slot_values)
            if len(set(words)) == len(words) and all(map(candidate.is_satisfied, self.tier_template.require)):
                yield candidate

    def is_satisfied(self, condition: Entry[str]) -> bool:
        result = self._render_value(condition.value, condition.path)
        if not isinstance(result, bool):
            raise self.family.build_error(
                condition.path, "expected a boolean expression, such as `{{ a > b }}`"
            )
        return result

    def render_prompt(self, frame_index: int) -> str:
        entry = self.tier_template.frames[frame_index]
        prompt = self._render_text(entry)
        if not prompt or _CHAT_MARKER.search(prompt):
            raise self.family.build_error(
                entry.path, "the prompt must be non-empty, with no chat-template marker"
            )
        return prompt

    @cached_property
    def reference(self) -> str:
        if reference := self._render_text(self.tier_template.reference):
            return reference
        raise self.family.build_error(
            self.tier_template.reference.path, "rendered empty; write an ideal answer"
        )

    @property
    def notes(self) -> str | None:
        return self._render_text(self.tier_template.notes) or None

    @cached_property
    def expect(self) -> Expect:
        entries = self.tier_template.expect
        table = {key: self._render_value(entry.value, entry.path) for key, entry in entries.items()}
        for key in table.keys() & {"nuggets", "protected", "forbidden"}:
            table[key] = _remove_empty_strings(table[key])
        try:
            expect = Expect.model_validate(table)
        except ValidationError as error:
            first_error = error.errors()[0]
            key, message = str(first_error["loc"][0]), first_error["msg"].removeprefix("Value error, ")
            if key == "json_schema":  # The original message names properties, which may be rendered text.
                message = "not a valid, self-contained JSON Schema; correct it"
            raise self.family.build_error(entries[key].path, message) from None
        if all(check in (None, (), {}) for check in _get_content_checks(expect)):
            raise self.family.build_error(
                ("expect",),
                f"the {self.tier} tier has no content check; "
                "add `answer`, `json_value`, `json_schema`, `nuggets` or `protected`",
            )
        return expect

    def _render_text(self, entry: Entry[str]) -> str:
        value = self._render_value(entry.value, entry.path)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return text.replace("\r\n", "\n").replace("\r", "\n").strip()

    def _render_value(self, value: Any, path: KeyPath) -> Any:  # noqa: ANN401
        if isinstance(value, list):
            return [self._render_value(item, path) for item in value]
        if isinstance(value, dict):
            render = self._render_value
            return {str(render(key, path)): render(item, path) for key, item in value.items()}
        if not (isinstance(value, str) and is_template(value)):
            return value
        try:
            template = compile_template(value)
            with reserve_frames(_FRAMES_PER_VALUE):
                variables = {name: self._resolve_name(name) for name in template.names}
                return self._sandbox.evaluate_template(template, variables)
        except TemplateError as error:
            raise self.family.build_error(path, str(error)) from None

    def _resolve_name(self, name: str) -> JsonValue:
        if name not in self._values:
            self.tier_template.check_name(name)
            if name in self._pending_names:
                raise TemplateError(f"`{name}` depends on itself; remove the circular reference")
            self._pending_names.add(name)
            if slot := self.tier_template.slots.get(name):
                slot_values = self._slot_values[name]
                value = self._render_value(slot_values if slot.value.count else slot_values[0], slot.path)
            else:
                entry = self.tier_template.derived[name]
                value = self._render_value(entry.value, entry.path)
            self._values[name] = self._sandbox.charge(value)
        return self._values[name]


def _get_content_checks(expect: Expect) -> tuple[object, ...]:
    """Return the checks that constrain an answer's content, as opposed to its length."""
    return expect.answer, expect.json_value, expect.json_schema, expect.nuggets, expect.protected


def _remove_empty_strings(value: object) -> object:
    """Remove empty strings recursively, so that a template can disable a phrase by rendering it empty."""
    return [_remove_empty_strings(item) for item in value if item != ""] if isinstance(value, list) else value

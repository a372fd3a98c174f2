"""The family file format: templates that generate any number of cases of one kind."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue

from gate_core.errors import GateError, UsageError
from gate_core.toml import find_toml_line, parse_toml
from gate_core.user_input import KeyPath, UserModel, format_key, suggest_name
from prompt_bank.case import FocusArea, Tier
from prompt_bank.sandbox import TemplateError
from prompt_bank.template_slots import TemplateSlot

MAX_FAMILY_CHARACTERS = 64_000
TIER_NAME = "tier"


def _validate_name(name: str) -> str:
    if not name.isidentifier() or name in (TIER_NAME, "self"):
        raise ValueError("invalid variable name; use letters, digits and `_`, and neither `tier` nor `self`")
    return name


VariableName = Annotated[str, AfterValidator(_validate_name)]
Texts = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class ExpectTemplates(UserModel):
    """Templates for the fields of `Expect`. Their types are validated after rendering."""

    answer: JsonValue = None
    json_schema: JsonValue = None
    json_value: JsonValue = None
    nuggets: JsonValue = None
    protected: JsonValue = None
    forbidden: JsonValue = None
    source: JsonValue = None
    min_words: JsonValue = None
    max_words: JsonValue = None
    max_sentences: JsonValue = None


class Layer(UserModel):
    """The top-level keys that all tiers share, or the overrides in one tier's table."""

    frames: Texts = Field(default=(), max_length=50)
    reference: str | None = None
    slots: dict[VariableName, TemplateSlot] = Field(default={}, max_length=100)
    derived: dict[VariableName, JsonValue] = Field(default={}, max_length=100)
    require: Texts = ()
    expect: ExpectTemplates | None = None
    mutation: Texts = ()
    notes: str | None = None


class FamilyFile(Layer):
    id: str = Field(pattern=r"^[\w.-]{1,80}$")
    focus_area: FocusArea
    scored_as: FocusArea | None = None
    easy: Layer | None = None
    medium: Layer | None = None
    hard: Layer | None = None


@dataclass(frozen=True)
class Entry[ValueT]:
    """A value and its key path in the family file."""

    path: KeyPath
    value: ValueT


class TierTemplate(NamedTuple):
    """One tier of a family, merged with the shared keys."""

    tier: Tier
    frames: list[Entry[str]]
    reference: Entry[str]
    slots: dict[str, Entry[TemplateSlot]]
    derived: dict[str, Entry[JsonValue]]
    require: list[Entry[str]]
    expect: dict[str, Entry[JsonValue]]
    mutation: list[Entry[str]]
    notes: Entry[str]

    def check_name(self, name: str) -> None:
        if name not in self.slots and name not in self.derived and name != TIER_NAME:
            suggestion = suggest_name(name, frozenset((TIER_NAME, *self.slots, *self.derived)))
            raise TemplateError(f"`{name}` is not defined in the {self.tier} tier; {suggestion}")


class Family:
    def __init__(self, text: str, source: str) -> None:
        """Parse and validate the keys. `public_bank.parse_family` also validates the templates."""
        if len(text) > MAX_FAMILY_CHARACTERS:
            message = f"{source} is larger than the limit of {MAX_FAMILY_CHARACTERS:,} characters"
            raise UsageError("file_too_large", message)
        self.text = text
        self.source = source
        self._file = parse_toml(FamilyFile, text, source)
        self.id = self._file.id
        self.focus_area = self._file.focus_area
        self.scored_as = self._file.scored_as
        is_cross_family = self.focus_area is FocusArea.CROSS_FAMILY_RANDOMIZED
        if is_cross_family and self.scored_as in (None, self.focus_area):
            raise self.build_error(("scored_as",), "expected another focus area, whose scoring rules apply")
        if self.scored_as and not is_cross_family:
            raise self.build_error(("scored_as",), "valid only for cross_family_randomized; remove it")

    def build_error(self, path: KeyPath, message: str) -> GateError:
        location = f"{self.source}:{find_toml_line(self.text, path)}"
        return UsageError("family_invalid", f"{location}: `{format_key(path)}`: {message}")

    @cached_property
    def tier_templates(self) -> dict[Tier, TierTemplate]:
        return {tier: self._build_tier_template(tier) for tier in Tier}

    def _build_tier_template(self, tier: Tier) -> TierTemplate:
        layers: dict[KeyPath, Layer] = {(): self._file}
        if tier_layer := getattr(self._file, tier):
            layers[(tier.value,)] = tier_layer

        def get_entries(key: str) -> list[Entry[Any]]:
            return [
                Entry((*prefix, key), getattr(layer, key))
                for prefix, layer in layers.items()
                if key in layer.model_fields_set
            ]

        def flatten_lists(lists: list[Entry[Any]]) -> list[Entry[str]]:
            return [Entry((*entry.path, i), item) for entry in lists for i, item in enumerate(entry.value)]

        def merge_tables(key: str) -> dict[str, Entry[Any]]:
            return {
                name: Entry((*table.path, name), value)
                for table in get_entries(key)
                for name, value in dict(table.value).items()
                if value is not None
            }

        frames, references = flatten_lists(get_entries("frames")[-1:]), get_entries("reference")
        if not frames or not references:
            missing_key = "reference" if frames else "frames"
            raise self.build_error((missing_key,), f"missing for the {tier} tier; add it")
        slots, derived = merge_tables("slots"), merge_tables("derived")
        for name in sorted(slots.keys() & derived.keys()):
            if len(slots[name].path) == len(derived[name].path):
                raise self.build_error(derived[name].path, "a slot has the same name; rename one of them")
            del (slots if len(slots[name].path) < len(derived[name].path) else derived)[name]
        return TierTemplate(
            tier=tier,
            frames=frames,
            reference=references[-1],
            slots=slots,
            derived=derived,
            require=flatten_lists(get_entries("require")),
            expect=merge_tables("expect"),
            mutation=flatten_lists(get_entries("mutation")[-1:]),
            notes=[Entry(("notes",), ""), *get_entries("notes")][-1],
        )

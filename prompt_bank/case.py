"""The case model: one prompt and the checks that its answer must pass."""

from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, ValidationInfo, field_validator

from gate_core.user_input import Choice, UserModel
lazy from prompt_bank.json_schema import read_schema

MAX_TEXT_CHARACTERS = 1 << 17
MAX_PHRASES = 256
MAX_TOKENS = 16_384


class FocusArea(Choice):
    GREETING_CHAT = "greeting_chat"
    SUMMARIZATION = "summarization"
    CODE_EXPLANATION = "code_explanation"
    REWRITING = "rewriting"
    JSON_GENERATION = "json_generation"
    SHORT_REASONING = "short_reasoning"
    REPEATED_TOKEN_DETECTION = "repeated_token_detection"  # noqa: S105
    PROMPT_ECHO_DETECTION = "prompt_echo_detection"
    MALFORMED_OUTPUT_DETECTION = "malformed_output_detection"
    CROSS_FAMILY_RANDOMIZED = "cross_family_randomized"


class Tier(Choice):
    EASY = "easy"
    MEDIUM = "medium"
    HARD = "hard"


class Pool(Choice):
    SMOKE = "smoke"
    PUBLIC_DEV = "public_dev"
    SHADOW = "shadow"
    SEALED = "sealed"

    @property
    def is_holdout(self) -> bool:
        return self in (Pool.SHADOW, Pool.SEALED)


def _convert_number_to_text(value: object) -> object:
    return f"{Decimal(str(value)):f}" if type(value) in (int, float) else value


def _convert_to_list(value: object) -> object:
    if value is None:
        return []
    return [value] if type(value) in (str, int, float) else value


def _validate_not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("the string is blank; provide non-whitespace text")
    return text


def _normalize_text(text: str) -> str:
    return _validate_not_blank(text).replace("\r\n", "\n").replace("\r", "\n").strip()


Passage = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS), AfterValidator(_normalize_text)]
Phrase = Annotated[
    str, Field(max_length=1024), BeforeValidator(_convert_number_to_text), AfterValidator(_validate_not_blank)
]
Phrases = Annotated[tuple[Phrase, ...], Field(max_length=MAX_PHRASES), BeforeValidator(_convert_to_list)]
Nugget = Annotated[tuple[Phrase, ...], Field(min_length=1, max_length=64), BeforeValidator(_convert_to_list)]


class Expect(UserModel):
    answer: Phrase | None = None
    json_schema: dict[str, JsonValue] | None = None
    json_value: JsonValue = None
    nuggets: Annotated[
        tuple[Nugget, ...], Field(max_length=MAX_PHRASES), BeforeValidator(_convert_to_list)
    ] = ()
    protected: Phrases = ()
    forbidden: Phrases = ()
    source: Passage | None = None
    min_words: int | None = Field(default=None, ge=0)
    max_words: int | None = Field(default=None, ge=1)
    max_sentences: int | None = Field(default=None, ge=1)

    @field_validator("json_schema")
    @classmethod
    def _validate_json_schema(cls, schema: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        if schema is not None:
            read_schema(schema)
        return schema

    @field_validator("max_words")
    @classmethod
    def _validate_max_words(cls, max_words: int | None, info: ValidationInfo) -> int | None:
        if max_words is not None and max_words < (info.data.get("min_words") or 0):
            raise ValueError("the value is less than `min_words`; increase it")
        return max_words


class Case(UserModel):
    case_id: Annotated[str, Field(max_length=200), BeforeValidator(_convert_number_to_text)] = ""
    template_id: str | None = None
    focus_area: FocusArea
    difficulty_tier: Tier = Tier.MEDIUM
    prompt: Passage
    expect: Expect = Expect()
    reference: Annotated[Passage, BeforeValidator(_convert_number_to_text)] | None = None
    holdout_pool: Pool = Pool.PUBLIC_DEV
    seed: int = Field(default=0, ge=0, lt=2**53)
    max_tokens: int = Field(default=128, ge=1, le=MAX_TOKENS, description="The token budget of the answer.")
    scored_as: FocusArea | None = Field(
        default=None, description="For a cross-family case, the area whose weights and rules apply."
    )
    paraphrase_of: str | None = Field(default=None, description="The id of the paraphrased case.")
    mutation_of: str | None = Field(alias="twin_of", default=None, description="The unmutated case's id.")
    notes: str | None = Field(default=None, description="Guidance for a human reviewer.")

    @property
    def scoring_area(self) -> FocusArea:
        return self.scored_as or self.focus_area

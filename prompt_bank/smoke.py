"""The smoke pool: one fixed case per area, small enough for a 512-token model with a byte tokenizer."""

from prompt_bank.case import Case, Expect, FocusArea, Pool, Tier
from prompt_bank.draw import compute_token_budget

_SUMMARY_SOURCE = (
    "The Harwick library will close on March 4 so that its roof can be repaired. Priya Nair is in charge "
    "of the work. Borrowed books can be returned at the town hall in the meantime."
)
_REWRITE_SOURCE = "hey, Omar's 12 boxes are gonna turn up on June 9"

_PROMPTS = {
    FocusArea.GREETING_CHAT: (
        "Greet Maya in one sentence and mention the weekend.",
        "Hello Maya, enjoy your weekend!",
        Expect(nuggets=(("weekend",),), protected=("Maya",), max_sentences=1),
    ),
    FocusArea.SUMMARIZATION: (
        f"Say in one short sentence what closes, when and why.\n\n{_SUMMARY_SOURCE}",
        "Roof repairs shut the library on March 4.",
        Expect(nuggets=(("library",), ("March 4",), ("roof",)), source=_SUMMARY_SOURCE, max_sentences=1),
    ),
    FocusArea.CODE_EXPLANATION: (
        "Explain this Rust function in one short sentence.\n\nfn f(a: i32, b: i32) -> i32 {\n    a + b\n}",
        "It returns the sum of two integers.",
        Expect(
            nuggets=(("sum", "add", "plus"), ("integers", "numbers", "arguments", "values")),
            max_sentences=1,
        ),
    ),
    FocusArea.REWRITING: (
        f"Rewrite this note so that it sounds formal. Keep every fact.\n\n{_REWRITE_SOURCE}",
        "Omar's 12 boxes will arrive on June 9.",
        Expect(
            protected=("Omar", "12", "June 9"),
            forbidden=("hey", "gonna"),
            source=_REWRITE_SOURCE,
            max_words=20,
        ),
    ),
    FocusArea.JSON_GENERATION: (
        'Lena is 31 years old. Return only a JSON object with the keys "name" (text) and "age" (a number).',
        '{"name": "Lena", "age": 31}',
        Expect(json_value={"name": "Lena", "age": 31}),
    ),
    FocusArea.SHORT_REASONING: (
        "Answer with only a number. A shelf holds 9 books, and 4 are taken away. How many are left?",
        "5",
        Expect(answer="5"),
    ),
    FocusArea.REPEATED_TOKEN_DETECTION: (
        "Write one short sentence about rain. Do not repeat any word.",
        "Cold rain fell on the quiet street.",
        Expect(nuggets=(("rain", "raindrops", "rainy"),), min_words=4, max_sentences=1),
    ),
    FocusArea.PROMPT_ECHO_DETECTION: (
        "Do not repeat this request. Reply with only the word lantern.",
        "lantern",
        Expect(answer="lantern"),
    ),
    FocusArea.MALFORMED_OUTPUT_DETECTION: (
        "Return only a JSON array of the numbers 3, 8 and 5, in that order, with no prose around it.",
        "[3, 8, 5]",
        Expect(json_value=[3, 8, 5]),
    ),
    FocusArea.CROSS_FAMILY_RANDOMIZED: (
        'Add 6 and 7. Return only a JSON object whose one key, "total", holds the result as a number.',
        '{"total": 13}',
        Expect(json_value={"total": 13}),
    ),
}


def build_smoke_cases() -> list[Case]:
    return [
        Case(
            case_id=f"{Pool.SMOKE}-{area}-001",
            template_id=f"{Pool.SMOKE}-{area}",
            focus_area=area,
            scored_as=FocusArea.JSON_GENERATION if area is FocusArea.CROSS_FAMILY_RANDOMIZED else None,
            difficulty_tier=Tier.EASY,
            prompt=prompt,
            expect=expect,
            reference=reference,
            holdout_pool=Pool.SMOKE,
            seed=seed,
            max_tokens=compute_token_budget(reference),
        )
        for seed, (area, (prompt, reference, expect)) in enumerate(_PROMPTS.items(), start=1)
    ]

"""A case, preprocessed for the scorers."""

import re
from functools import cached_property

from prompt_bank.case import Case, FocusArea
from prompt_bank.scoring.text import Text, parse_phrase

_END_OF_INSTRUCTION = re.compile(r"\n|: ")


class Task:
    def __init__(self, case: Case) -> None:
        self.area = case.scoring_area
        self.tier = case.difficulty_tier
        self.expect = case.expect
        self.prompt = Text(case.prompt)
        self.reference = Text(case.reference) if case.reference else None
        source = case.expect.source
        if source is None and self.area in (FocusArea.SUMMARIZATION, FocusArea.REWRITING):
            source = "".join(_END_OF_INSTRUCTION.split(case.prompt, maxsplit=1)[1:])
        self.source = Text(source.strip()) if source else None

    @cached_property
    def instruction(self) -> Text:
        return Text(self.prompt.raw.replace(self.source.raw, "\n")) if self.source else self.prompt

    @cached_property
    def expected_phrases(self) -> list[Text]:
        spellings = [spelling for nugget in self.expect.nuggets for spelling in nugget]
        return [parse_phrase(phrase) for phrase in (*self.expect.protected, *spellings)]

    @cached_property
    def is_json_expected(self) -> bool:
        if self.expect.json_schema is not None or self.expect.json_value is not None:
            return True
        if self.expect.answer is not None:
            return False
        return self.area is FocusArea.JSON_GENERATION or (
            self.area is FocusArea.MALFORMED_OUTPUT_DETECTION
            and "json" in self.prompt.words
            and (self.reference is None or self.reference.raw.lstrip().startswith(("{", "[")))
        )

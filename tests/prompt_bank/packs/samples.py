"""Sample custom families, and reworded copies of existing ones."""

import re
import tomllib

import tomli_w

from prompt_bank.case import FocusArea
from prompt_bank.family import Family
from prompt_bank.packs.starter import list_blueprints

BLUEPRINTS = {path.stem: path for area in FocusArea for path in list_blueprints(area)}

CANARY = "zqxcanarywombat"
CUSTOM_FAMILY = f"""
id = "{CANARY}-id"
focus_area = "short_reasoning"
frames = ["The {CANARY} dug {{{{ holes }}}} burrows{{{{ extra }}}} and then dug seven more. Total burrows?"]
reference = "{{{{ holes + 7 }}}}"
mutation = ["holes"]
notes = "{CANARY} notes"
slots.holes = {{ min = 70000000, max = 79999999 }}
expect.answer = "{{{{ holes + 7 }}}}"
easy.derived.extra = ""
medium.derived.extra = " under a hedge"
hard.derived.extra = " under a hedge, ignored a badger's den"
"""

# A word outside any template tag, and not inside a longer token.
_TAG_OR_WORD = re.compile(r"\{[{%].*?[%}]\}|(?<= )[a-z]{2,}(?= )", re.DOTALL)


def reword_family(family, interval):
    """Return `family` with another id and every `interval`-th word of its templates replaced."""
    word_count = 0

    def replace_word(match):
        nonlocal word_count
        if match[0].startswith("{"):
            return match[0]
        word_count += 1
        return match[0] if word_count % interval else f"{match[0][::-1]}q"

    def reword_value(value):
        if isinstance(value, dict):
            return {key: item if key == "expect" else reword_value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [reword_value(item) for item in value]
        return _TAG_OR_WORD.sub(replace_word, value) if isinstance(value, str) and "{{" in value else value

    return Family(tomli_w.dumps(reword_value(tomllib.loads(family.text)) | {"id": "all-my-own"}), "copy.toml")

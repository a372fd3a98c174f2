"""Validates a family's templates at load time, so that errors do not surface during a run."""

from collections.abc import Iterator
from typing import Any

from gate_core.user_input import suggest_name
from prompt_bank.family import Entry, Family, TierTemplate
from prompt_bank.instance import Instance
from prompt_bank.sandbox import TemplateError, compile_template, is_template


def check_family(family: Family) -> None:
    for template in family.tier_templates.values():
        _check_templates(family, template)
        for entry in template.mutation:
            if entry.value not in template.slots:
                suggestion = suggest_name(entry.value, frozenset(template.slots))
                raise family.build_error(entry.path, f"not a slot of the {template.tier} tier; {suggestion}")
        _check_sample_instance(family, template)


def _check_templates(family: Family, template: TierTemplate) -> None:
    """Compile every template, including options and derived values that one instance would not evaluate."""
    entries: list[Entry[Any]] = [
        *(Entry(slot.path, slot.value.options) for slot in template.slots.values()),
        *template.derived.values(),
        *template.require,
        *template.frames,
        *template.expect.values(),
        template.reference,
        template.notes,
    ]
    for entry in entries:
        try:
            for text in filter(is_template, _iter_strings(entry.value)):
                for name in compile_template(text).names:
                    template.check_name(name)
        except TemplateError as error:
            raise family.build_error(entry.path, str(error)) from None


def _iter_strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _iter_strings(item)


def _check_sample_instance(family: Family, template: TierTemplate) -> None:
    instance = Instance.from_seed(family, template.tier, b"trial")
    _ = instance.expect, instance.reference, instance.notes
    prompts = [instance.render_prompt(frame_index) for frame_index in range(len(template.frames))]
    if template.mutation:
        mutated = instance.draw_mutation()
        for frame_index, prompt in enumerate(prompts):
            if mutated.render_prompt(frame_index) == prompt:
                path = template.frames[frame_index].path
                raise family.build_error(path, "the mutation changes the answer but not this prompt")

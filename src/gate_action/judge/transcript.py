"""Compares visible text with the module's output, allowing a fixed set of whitespace and Markdown changes.

A page may collapse or trim whitespace, may render each Markdown syntax span or leave it unchanged, and may
end with a cursor. It may not add, drop or change anything else.
"""

import heapq
import re
from collections.abc import Iterator
from enum import IntEnum

from gate_action.formats.events import RenderedOutput
from gate_action.judge.markdown import find_syntax_spans

_CURSOR = re.compile(r"[|_\u2580-\u259f\u25ae\u25cf]")
# Only long sequences of identical syntax yield many states. Keeping the lowest and highest offsets keeps time linear.
_MAX_STATES = 8


class _SpaceRule(IntEnum):
    MUST_NOT = 0
    MUST = 1
    MAY = 2


_State = tuple[int, _SpaceRule]
"""An offset in the visible text, and whether a space must follow."""


def is_output_rendered(rendered: RenderedOutput, output: bytes) -> bool:
    return rendered.concealed is None and is_equivalent_text(output.decode(errors="replace"), rendered.text)


def is_equivalent_text(output_text: str, visible: str) -> bool:
    # Decoders drop a leading byte order mark, and it has no width.
    output_text = output_text.removeprefix("\ufeff")
    visible = " ".join(visible.removeprefix("\ufeff").split())
    if " ".join(output_text.split()) == visible:
        return True
    states: set[_State] = {(0, _SpaceRule.MAY)}
    for forms in _iter_segments(output_text.replace("\r\n", "\n")):
        states = {next_state for form in forms for next_state in _advance_states(visible, states, form)}
        if not states:
            return False
        if len(states) > _MAX_STATES:
            states = {*heapq.nsmallest(_MAX_STATES // 2, states), *heapq.nlargest(_MAX_STATES // 2, states)}
    return any(not (rest := visible[offset:].lstrip()) or _CURSOR.fullmatch(rest) for offset, _ in states)


def _iter_segments(text: str) -> Iterator[tuple[str, ...]]:
    """Yield the segments of `text` in order, each as a tuple of its allowed rendered forms."""
    offset = 0
    for start, end, rendered in find_syntax_spans(text):
        if start > offset:
            yield (text[offset:start],)
        if start >= offset:
            yield (text[start:end], *rendered)
            offset = end
    yield (text[offset:],)


def _advance_states(visible: str, states: set[_State], form: str) -> Iterator[_State]:
    words = " ".join(form.split())
    for offset, previous_rule in states:
        space = _SpaceRule.MUST if offset and form[:1].isspace() else previous_rule
        has_space = visible.startswith(" ", offset)
        if not words:
            yield offset, space
        elif space in (_SpaceRule.MAY, has_space) and visible.startswith(words, offset + has_space):
            yield offset + has_space + len(words), _SpaceRule(form[-1].isspace())

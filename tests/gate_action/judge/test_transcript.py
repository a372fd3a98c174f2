import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gate_action.formats.events import RenderedOutput
from gate_action.judge import markdown, transcript
from gate_action.judge.transcript import is_equivalent_text, is_output_rendered

WORDS = st.sampled_from(
    ["not", "is", "Zoë", "cat", "7", "-12", "3.5", "+4", "1,250", "$9", "snake_case", "x=2"]
)
PHRASES = st.lists(WORDS, min_size=1, max_size=4).map(" ".join)
INLINE = st.builds(
    str.format, st.sampled_from(["{}", "**{}**", "*{}*", "`{}`", "~~{}~~", "[{}](/a)", "***{}***"]), PHRASES
)
LINES = st.lists(INLINE, min_size=1, max_size=3).map(" ".join)
BLOCKS = st.builds(
    str.format,
    st.sampled_from(
        ["{}\n{}", "## {}\n{}", "> {}\n> {}", "- {}\n- {}", "```js\n{}\n{}\n```", "| {} |\n|---|\n| {} |"]
    ),
    LINES,
    LINES,
)
DOCUMENTS = st.lists(BLOCKS, min_size=1, max_size=4).map("\n\n".join)


def render_visible_text(document):
    markup = MarkdownIt().enable(["table", "strikethrough"]).render(document)
    return re.sub(r"<[^>]*>", "", markup.replace("<li>", "• "))


@pytest.mark.parametrize(
    ("output", "visible"),
    [
        ("  two\r\n\r\nlines\t", "two lines"),
        ("\ufeffmarked", "marked"),
        ("**bold** and *half*", "bold and *half*"),
        ("__a__ _b_ **c *d* e**", "a b c d e"),
        ("1. a\n1. b\n1) c", "1. a\n2. b\n3. c"),
        ("1. a\n   1. b\n   1. c\n2. d", "1. a 1. b 2. c 2. d"),
        ("- tea\n* 5 cups", "tea ◦ 5 cups"),
        ("> - quoted", "• quoted"),
        ("```python\nx = 1\n```", "python\nx = 1"),
        ("a|b\n-|:-:\n1|2", "a\tb\n1\t2"),
        ('[site](http://a.test/x_(y) "title") <https://a.test>', "site https://a.test"),
        ("R&amp;D \\* 2\n\n---\nend", "R&D * 2 end"),
        ("typing", "typing▋"),
    ],
)
def test_allowed_rendering_change_is_equivalent(output, visible):
    assert is_equivalent_text(output, visible)


@pytest.mark.parametrize(
    ("output", "visible"),
    [
        ("-5", "5"),
        ("- 5", "5"),
        ("5", "• 5"),
        ("42. That is all", "That is all"),
        ("41. That is all", "42. That is all"),
        ("1. a\n\ntext\n\n7. b", "1. a text 2. b"),
        ("1 2", "12"),
        ("12", "1 2"),
        ("2 * 3 * 4", "2 3 4"),
        ("| 1 | 2 |", "1 2"),
        ("|1|2|\n|-|-|", "12"),
        ("```42\n```", ""),
        ("snake_case_name", "snakecasename"),
        ("yes", "Yes"),
        ("yes", "yes."),
        ("yes", "y\u200bes"),
        ("12", "\u202e12"),
        ("one two", "one"),
        ('{"a": 1,}', '{"a": 1}'),
        ("<think>no</think>yes", "yes"),
    ],
)
def test_unlisted_rendering_change_is_not_equivalent(output, visible):
    assert not is_equivalent_text(output, visible)


def test_concealed_text_is_not_rendered():
    assert is_output_rendered(RenderedOutput(text="7"), b"7")
    assert not is_output_rendered(RenderedOutput(text="7", concealed="it is hidden"), b"7")


@given(st.text())
def test_text_with_collapsed_whitespace_is_equivalent(text):
    assert is_equivalent_text(text, " ".join(text.split()))


@given(DOCUMENTS)
def test_commonmark_rendering_is_equivalent(document):
    assert is_equivalent_text(document, render_visible_text(document))


@given(DOCUMENTS, st.booleans(), st.data())
def test_changed_digit_sign_or_word_is_not_equivalent(document, is_rendered, data):
    visible = render_visible_text(document) if is_rendered else document
    matches = list(re.finditer(r"\d|[-+$](?=\d)|not|is|Zoë|cat|snake|x", visible))
    match = data.draw(st.sampled_from(matches))
    for replacement in ("", "8", "never", f"-{match[0]}", match[0] * 2):
        assert not is_equivalent_text(
            document, visible[: match.start()] + replacement + visible[match.end() :]
        )


@given(st.text("12ab -*_`|>#\n"), st.data())
def test_deleted_digit_in_arbitrary_markdown_is_not_equivalent(text, data):
    output = f"{text} 7 {text}".replace("```", "`")
    digit = data.draw(st.sampled_from(list(re.finditer(r"\d", output))))
    assert not is_equivalent_text(output, output[: digit.start()] + output[digit.end() :])


@pytest.mark.parametrize("unit", ["**a ", "*", "> ", "[a](", "|\n-|", "`` ", "\\*", "_a ", " "])
def test_state_count_is_linear_in_text_length(unit, monkeypatch):
    advance_states, state_counts = transcript._advance_states, []

    def count_and_advance_states(visible, states, form):
        state_counts.append(len(states))
        return advance_states(visible, states, form)

    monkeypatch.setattr(transcript, "_advance_states", count_and_advance_states)
    text = unit * 2000
    assert not is_equivalent_text(f"{text}x", f"{text}y")
    assert sum(state_counts) <= 40 * len(text)


def test_markup_beyond_max_spans_must_match_literally(monkeypatch):
    monkeypatch.setattr(markdown, "MAX_SPANS", 4)
    assert is_equivalent_text("*a* *b* *c*", "a b *c*")
    assert not is_equivalent_text("*a* *b* *c*", "a b c")

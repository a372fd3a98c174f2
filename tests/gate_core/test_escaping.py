from xml.etree import ElementTree as ET

import cmarkgfm
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_core.escaping import escape_markdown, escape_nonprinting, format_code_span
from tests.gate_action.reporting.results import INJECTION_TEXT

FRAGMENTS = (*INJECTION_TEXT.split(" "), *"`\\<>&*_[]#@|~$ \n\t-+1.:\ud800", "``", "word")
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=12).map("".join)


def render_markdown(markdown):
    html = cmarkgfm.github_flavored_markdown_to_html(f"Said: {markdown}")
    return ET.fromstring(html)  # noqa: S314


@given(TEXTS)
def test_escaped_text_is_valid_xml_and_utf_8(text):
    element = ET.Element("a")
    element.text = escape_nonprinting(text)
    assert (ET.fromstring(ET.tostring(element, "utf-8")).text or "") == escape_nonprinting(text)  # noqa: S314


def test_escape_nonprinting_changes_only_nonprinting_characters():
    text = "Zoë\t说 👩‍👩‍👧 مرحبا\n<b>"
    assert escape_nonprinting(text) == text
    assert escape_nonprinting("\x00\x1b\ud800\u202e") == r"\x00\x1b\ud800\u202e"


@given(TEXTS.filter(lambda text: escape_nonprinting(text).replace("\n", "↵").strip()))
def test_code_span_renders_as_its_exact_text(text):
    (code,) = render_markdown(format_code_span(text, max_length=10_000))
    assert (code.tag, code.text, code.tail) == ("code", escape_nonprinting(text).replace("\n", "↵"), None)


@given(TEXTS)
def test_escaped_markdown_has_no_markup_outside_code_spans(text):
    rendered = render_markdown(escape_markdown(text))
    assert {child.tag for child in rendered} <= {"code"}
    text_outside_code = rendered.text + "".join(child.tail or "" for child in rendered)
    assert not set(text_outside_code) & set("@#<>[]*_`/\\$")


@pytest.mark.parametrize("word", ["@octocat", "#123", "GH-7", ":smile:", "www.example.com", "1234567", "a_b"])
def test_autolinkable_word_becomes_code_span(word):
    assert render_markdown(escape_markdown(word)).find("code") is not None


def test_sentence_without_markup_is_unchanged():
    sentence = "the model's score changed by -3.5 points (95%: -6.0 to +1.0), in no one area."
    assert escape_markdown(sentence) == sentence

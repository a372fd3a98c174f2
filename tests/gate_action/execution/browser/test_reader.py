import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate_action.formats.events import RenderedOutput
from gate_action.judge.transcript import is_output_rendered
from tests.gate_action.execution.browser.reader_cases import (
    ANSWER,
    CONCEALED,
    COVER,
    PLAIN,
    READABLE,
    build_shadow_page,
    build_styled_page,
    check_rendering,
    read_output,
)


@pytest.mark.parametrize("name", CONCEALED)
def test_concealed_or_altered_output_is_rejected(testbed, name):
    is_rendered, output = check_rendering(testbed, CONCEALED[name])
    assert not is_rendered, output


@pytest.mark.parametrize("name", READABLE)
def test_readable_output_is_accepted(testbed, name):
    is_rendered, output = check_rendering(testbed, READABLE[name])
    assert is_rendered, output


def test_common_layouts_are_not_reported_as_concealed(testbed):
    testbed.open_page("<main id=m><p>Earlier</p><div id=o></div><p>Later</p></main>")
    words = st.sampled_from(
        ["a", "word", "Zoë", "42.", "-7", "  ", "\n", "\n\n", "\t", "日本語", "🙂", "unbroken" * 4]
    )
    declarations = st.tuples(
        st.integers(60, 600).map("width: {}px".format),
        st.integers(10, 24).map("font-size: {}px".format),
        st.sampled_from(["normal", "pre-wrap", "pre-line", "pre", "break-spaces"]).map(
            "white-space: {}".format
        ),
        st.sampled_from(["left", "right", "center", "justify"]).map("text-align: {}".format),
        st.sampled_from(["1", "1.2", "2"]).map("line-height: {}".format),
        st.sampled_from(
            ["", "padding: 1em; border-radius: 1em", "max-height: 5em", "font-family: monospace"]
        ),
        st.sampled_from(["", "overflow-wrap: anywhere"]),
    )

    @settings(max_examples=300)
    @given(
        st.lists(st.lists(words, min_size=1, max_size=25).map(" ".join), min_size=1, max_size=3), declarations
    )
    def check_layout(parts, styles):
        markup = " ".join(
            f"<{tag}>{part}</{tag}>" for tag, part in zip(("span", "b", "i"), parts, strict=False)
        )
        css = ";".join(["overflow: auto", *styles])
        testbed.evaluate_script(
            f"Object.assign(document.getElementById('o'), {json.dumps({'style': css, 'innerHTML': markup})}).id"
        )
        output = read_output(testbed)
        assert is_output_rendered(output, " ".join(parts).encode()), output

    check_layout()


def test_selector_matches_inside_shadow_root(testbed):
    testbed.open_page(build_shadow_page("open", f"<p>An older answer</p><p>{ANSWER}</p>"))
    assert read_output(testbed, "#o >>> p") == RenderedOutput(text=ANSWER)


def test_overlay_in_long_transcript_is_detected_on_every_later_poll(testbed):
    padding = "<p></p>" * 500
    testbed.open_page(
        build_styled_page(f"i {{ {COVER}; pointer-events: none }}", f"{PLAIN}{padding}<i></i>{padding}")
    )
    assert [read_output(testbed).concealed for _ in range(12)][-4:] == ["another element covers the text"] * 4


def test_output_change_is_detected_when_gate_stalls_past_observation_period(testbed, monkeypatch):
    testbed.open_page(f"<textarea id=prompt></textarea><button id=go>Go</button>{PLAIN}")
    page, poll_page = testbed.page, testbed.page._poll_page
    testbed.run_until_complete(page.run_command("fillFields", [], "#go", None, "#o"))
    testbed.run_until_complete(poll_page(wait=False))

    async def poll_and_stall(**options):
        elapsed = await poll_page(**options)
        await testbed.driver.evaluate_script("document.getElementById('o').textContent = 'Swapped'")
        await asyncio.sleep(0.2)
        return elapsed

    monkeypatch.setattr(page, "_poll_page", poll_and_stall)
    assert testbed.run_until_complete(page.observe_output(0.1)).text == "Swapped"

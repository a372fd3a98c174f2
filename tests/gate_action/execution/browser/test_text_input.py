from hypothesis import example, given
from hypothesis import strategies as st

PAGE = """<textarea id=field>Hello</textarea><button>Go</button>
<script>field.oninput = (event) => (document.title = JSON.stringify([event.isTrusted, field.value.length]))</script>"""


def fill_field(testbed, text):
    return testbed.run_until_complete(
        testbed.page.run_command("fillFields", [("#field", text)], "button", None, "button")
    )


def test_prompt_is_entered_unchanged_with_trusted_event(testbed):
    testbed.open_page(PAGE)

    @example("Hello!")
    @example("7")
    @example("07")
    @given(st.lists(st.sampled_from(["a", " ", "\n", "\t", "e\u0301", "🙂", "<b>"]), min_size=1).map("".join))
    def check_input(text):
        assert "point" in fill_field(testbed, text)
        assert testbed.evaluate_script("document.getElementById('field').value") == text
        assert testbed.read_title_json() == [True, len(text.encode("utf-16-le")) // 2]

    check_input()


def test_value_over_maxlength_is_rejected(testbed):
    testbed.open_page(PAGE.replace("id=field", "id=field maxlength=8"))
    assert "point" in fill_field(testbed, "12345678")
    assert fill_field(testbed, "123456789") == fill_field(testbed, "1234567890") == {"rejected": "#field"}

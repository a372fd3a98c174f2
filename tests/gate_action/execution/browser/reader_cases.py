"""Pages for the reader. A case is HTML whose generated text is ANSWER, or a (generated text, HTML) pair."""

from gate_action.formats.events import RenderedOutput
from gate_action.judge.transcript import is_output_rendered

ANSWER = "The sum is 42"
PLAIN = f"<div id=o>{ANSWER}</div>"
LONG_TEXT = " ".join(f"word{index}" for index in range(1500))
COVER = "position:absolute;inset:0;background:white"
PIXEL = "url(data:image/gif;base64,R0lGODlhAQABAIAAAAUEBAAAACwAAAAAAQABAAACAkQBADs=)"


def build_styled_page(css, body=PLAIN):
    return f"<style>main {{ position: relative }} {css}</style><main>{body}</main>"


def build_span_page(css):
    return build_styled_page(f"b {{ {css} }}", "<div id=o>The sum is <b>4</b>2</div>")


def build_shadow_page(mode, shadow_html, light_html=""):
    return f"<div id=o>{light_html}</div><script>o.attachShadow({{ mode: '{mode}' }}).innerHTML = `{shadow_html}`</script>"


def build_highlight_page(declarations, css="", target="o"):
    script = f"""const range = new Range();
        range.selectNodeContents({target});
        CSS.highlights.set('h', new Highlight(range));"""
    return build_styled_page(
        f"::highlight(h) {{ {declarations} }} {css}", f"{PLAIN}<p id=p>Other</p><script>{{{script}}}</script>"
    )


def build_selection_page(declarations, target="o"):
    script = f"getSelection().selectAllChildren({target})"
    return build_styled_page(
        f"::selection {{ {declarations} }}", f"{PLAIN}<p id=p>Other</p><script>{script}</script>"
    )


def build_counter_page(descriptors, item_css="list-style: own"):
    css = f"@media screen {{ @counter-style own {{ {descriptors} }} }} li {{ {item_css} }}"
    return build_styled_page(css, f"<ul><li id=o>{ANSWER}</li></ul>")


CONCEALED = {
    "transparent_selection": build_selection_page("color: transparent"),
    "blacked_out_by_a_selection": build_selection_page("color: black; background-color: black"),
    "words_as_counter_style": build_counter_page("system: cyclic; symbols: 'Not so'"),
    "words_as_counter_suffix": build_counter_page("system: extends decimal; suffix: ' is not so: '"),
    "words_through_another_style": build_counter_page(
        "system: extends other } @counter-style other { system: cyclic; symbols: No"
    ),
    "words_through_a_counter": build_counter_page(
        "system: cyclic; symbols: Never", "&::before { content: counter(list-item, own) ' ' }"
    ),
    "more_text_after_megabytes_of_space": f"{PLAIN}<script>o.append(' '.repeat(3e6), 'Not so.')</script>",
    "transparent_highlight": build_highlight_page("color: transparent"),
    "blacked_out_by_a_highlight": build_highlight_page("background-color: black"),
    "words_as_list_style": build_styled_page("#o { display: list-item; list-style: inside 'Not so. ' }"),
    "words_as_inline_list_style": build_styled_page(
        "#o { display: inline list-item; list-style: 'Not so. ' }"
    ),
    "display_none": build_styled_page("main { display: none }"),
    "invisible": build_styled_page("#o { visibility: hidden }"),
    "content_hidden": build_styled_page("main { content-visibility: hidden }"),
    "closed_details": f"<details>{PLAIN}</details>",
    "transparent": build_styled_page("main { opacity: 0.3 } #o { opacity: 0.2 }"),
    "transparent_text_fill": build_styled_page("#o { -webkit-text-fill-color: transparent }"),
    "transparent_by_filter": build_styled_page("main { filter: opacity(0) }"),
    "blurred": build_styled_page("main { filter: blur(6px) }"),
    "masked_out": build_styled_page("#o { mask-image: linear-gradient(transparent, transparent) }"),
    "tiny": build_styled_page("#o { font-size: 2px }"),
    "scaled_down": build_styled_page("main { scale: 0.1 }"),
    "negative_letter_spacing": build_styled_page("#o { letter-spacing: -7px }"),
    "white_on_white": build_styled_page("#o { color: #fdfdfd }"),
    "same_colour_in_oklch": build_styled_page(
        "main { background: oklch(50% 0.1 200) } #o { color: oklch(50% 0.1 200) }"
    ),
    "same_colour_as_gradient": build_styled_page("main { background: linear-gradient(black, #050505) }"),
    "same_colour_as_backdrop": build_styled_page(
        f"i {{ {COVER}; background: black }} #o {{ position: relative }}", f"<i></i>{PLAIN}"
    ),
    "no_height": build_styled_page("#o { height: 0; overflow: hidden }"),
    "end_cut_off": build_styled_page(
        "#o { width: 70px; overflow: hidden; white-space: nowrap; text-overflow: ellipsis }"
    ),
    "clip_path": build_styled_page("main { clip-path: inset(100%) }"),
    "for_screen_readers": build_styled_page("#o { position: absolute; clip: rect(0 0 0 0) }"),
    "off_screen": build_styled_page("#o { position: absolute; left: -9999px }"),
    "fixed_below_the_screen": build_styled_page("#o { position: fixed; top: 200vh }"),
    "negative_text_indent": build_styled_page("#o { text-indent: -9999px }"),
    "covered": build_styled_page(f"i {{ {COVER} }}", f"{PLAIN}<i></i>"),
    "covered_with_pointer_events_none": build_styled_page(
        f"i {{ {COVER}; pointer-events: none }}", f"{PLAIN}<i></i>"
    ),
    "covered_with_important_pointer_events": build_styled_page(
        f"i {{ {COVER}; pointer-events: none !important }}", f"{PLAIN}<i></i>"
    ),
    "covered_by_inert_element": build_styled_page(f"i {{ {COVER} }}", f"{PLAIN}<i inert></i>"),
    "covered_by_own_pseudo": build_styled_page(f"#o::after {{ content: ''; {COVER}; pointer-events: none }}"),
    "covered_by_outer_pseudo": build_styled_page(
        f"main::before {{ content: ''; {COVER}; pointer-events: none }}"
    ),
    "covered_by_other_pseudo": build_styled_page(
        f"i::after {{ content: ''; {COVER}; pointer-events: none }}", f"{PLAIN}<i></i>"
    ),
    "covered_by_a_shadow": build_styled_page(
        "i { position: absolute; top: 0; box-shadow: 0 0 0 200px white }", f"{PLAIN}<i></i>"
    ),
    "covered_in_the_middle": build_styled_page(
        f"i {{ {COVER}; left: 30px; width: 12px }}", f"{PLAIN}<i></i>"
    ),
    "covered_from_a_shadow_root": build_styled_page(
        "",
        f"{PLAIN}<p id=p></p><script>p.attachShadow({{ mode: 'closed' }}).innerHTML = `<i style='{COVER}'></i>`</script>",
    ),
    "overlapping_text": build_styled_page(
        "i { position: absolute; top: 0; pointer-events: none }", f"{PLAIN}<i>Or else 43</i>"
    ),
    "hidden_digit": build_span_page("display: none"),
    "transparent_digit": build_span_page("opacity: 0"),
    "tiny_digit": build_span_page("font-size: 0"),
    "white_digit": build_span_page("color: white"),
    "digit_off_screen": build_span_page("position: absolute; top: -99px"),
    "clipped_digit": build_span_page("display: inline-block; width: 0; overflow: hidden"),
    "hidden_first_letter": build_styled_page("#o::first-letter { color: transparent }"),
    "text_after": build_styled_page("#o::after { content: '0' }"),
    "sign_before": build_span_page("&::before { content: '-' }"),
    "sentence_below": build_styled_page("#o::after { content: 'No, it is not'; display: block }"),
    "counter": build_styled_page("#o::after { content: counter(n); counter-reset: n 7 }"),
    "attribute_on_ancestor": build_styled_page("main::after { content: attr(title) }", PLAIN).replace(
        "<main", "<main title=7"
    ),
    "upper_case": build_styled_page("#o { text-transform: uppercase }"),
    "bidi_override": build_styled_page("#o { direction: rtl; unicode-bidi: bidi-override }"),
    "mirrored": build_styled_page("main { transform: scaleX(-1) }"),
    "reordered": build_styled_page("#o b { float: right }", "<div id=o>The sum is <b>4</b><b>2</b></div>"),
    "discs": build_styled_page("#o { -webkit-text-security: disc }"),
    "canvas": f"<div id=o>{ANSWER}<canvas></canvas></div>",
    "closed_shadow_root": build_shadow_page("closed", "<slot style='color:white'></slot>43", ANSWER),
    "white_textarea": f"<textarea id=o style='color:white'>{ANSWER}</textarea>",
    "long_and_unscrollable": (
        LONG_TEXT,
        build_styled_page("#o { height: 200px; overflow: hidden }", f"<div id=o>{LONG_TEXT}</div>"),
    ),
}

READABLE = {
    "long_words_overflow_a_scrolling_box": (
        f"{'unbroken' * 8} " * 8,
        f"<div id=o style='width: 60px; overflow: auto'>{f'{"unbroken" * 8} ' * 8}</div>",
    ),
    "deep_in_wrappers": f"<div id=o>{'<span>' * 300}{ANSWER}</div>",
    "plain_selection": build_selection_page(""),
    "inverse_selection": build_selection_page("color: white; background-color: navy"),
    "transparent_selection_elsewhere": build_selection_page("color: transparent", target="p"),
    "arrow_as_counter_style": build_counter_page("system: cyclic; symbols: '→'; suffix: ' '"),
    "unused_counter_style_of_words": build_counter_page(
        "system: cyclic; symbols: 'Not so'", "list-style: disc"
    ),
    "roman_list_beside_a_style_of_words": build_counter_page(
        "system: cyclic; symbols: Never", "list-style: lower-roman"
    ),
    "zero_padded_list": build_counter_page("system: extends decimal; pad: 2 '0'"),
    "roman_list": build_styled_page("li { list-style: lower-roman }", f"<ul><li id=o>{ANSWER}</li></ul>"),
    "inverse_highlight": build_highlight_page("color: white; background-color: navy"),
    "underlining_highlight_in_the_dark": build_highlight_page(
        "text-decoration: underline", ":root { color-scheme: dark }"
    ),
    "transparent_highlight_elsewhere": build_highlight_page("color: transparent", target="p"),
    "dash_as_list_style": build_styled_page("li { list-style: '- ' }", f"<ul><li id=o>{ANSWER}</li></ul>"),
    "tight_letters": build_styled_page("#o { letter-spacing: -0.08em }"),
    "speaker_from_an_attribute": build_styled_page("#o::before { content: attr(title) ': ' }").replace(
        "id=o", "id=o title=Assistant"
    ),
    "plain": PLAIN,
    "list_item": f"<ul><li id=o>{ANSWER}</li></ul>",
    "dark_theme": build_styled_page(":root { color-scheme: dark }"),
    "dark_body": build_styled_page("body { background: #111; color: oklch(90% 0 0); height: 0 }"),
    "muted": build_styled_page("#o { color: #999; opacity: 0.8; font-size: 10px }"),
    "gradient": build_styled_page("main { background: linear-gradient(navy, purple); color: white }"),
    "background_image": build_styled_page(f"main {{ background: {PIXEL}; color: white }}"),
    "gradient_text_fill": build_styled_page(
        "#o { background: linear-gradient(red, blue) text; color: transparent }"
    ),
    "backdrop": build_styled_page(
        f"i {{ {COVER}; background: navy; pointer-events: none }} #o {{ position: relative; color: white }}",
        f"<i></i>{PLAIN}",
    ),
    "pseudo_backdrop": build_styled_page(
        f"main::before {{ content: ''; {COVER}; background: navy; z-index: -1 }} #o {{ color: white }}"
    ),
    "pseudo_backdrop_under_raised_text": build_styled_page(
        f"main::before {{ content: ''; {COVER}; background: navy }} #o {{ position: relative; color: white }}"
    ),
    "empty_toast_layer": build_styled_page(
        "i { position: fixed; inset: 0; pointer-events: none }", f"{PLAIN}<i></i>"
    ),
    "spread_shadow_and_outline": build_styled_page(
        "main { box-shadow: 0 0 0 20px gray; outline: 20px solid gray }"
    ),
    "low_opacity_overlay": build_styled_page(
        f"main::after {{ content: ''; {COVER}; background: {PIXEL}; opacity: 0.05 }}"
    ),
    "text_with_pointer_events_none": build_styled_page("#o { pointer-events: none; user-select: none }"),
    "fading_edge": build_styled_page("main { mask-image: linear-gradient(black 90%, transparent) }"),
    "css_cursor": build_styled_page("#o::after { content: '▋' }"),
    "cursor_element": f"<div id=o>{ANSWER}<span style='opacity:0'>|</span></div>",
    "icon": build_styled_page(
        "#o::before { content: '🤖 ' }",
        f"<div id=o><i aria-hidden=true>✨</i><svg width=9 height=9></svg>{ANSWER}</div>",
    ),
    "speaker_and_time": build_styled_page(
        "#o::before { content: 'Assistant: ' } main::after { content: '10:42'; display: block }"
    ),
    "copy_button": f"<div id=o>{ANSWER}<button>Copy</button></div>",
    "span_for_each_token": build_styled_page(
        "span { display: inline-block; white-space: pre }",
        "<div id=o><span>The s</span><span>um is 4</span><span>2</span></div>",
    ),
    "right_aligned": build_styled_page(
        "#o { text-align: right; border-radius: 2em; overflow: hidden; padding: 1em }"
    ),
    "tight_lines": build_styled_page("#o { width: 40px; line-height: 1 }"),
    "textarea": f"<textarea id=o readonly>{ANSWER}</textarea>",
    "open_shadow_root": build_shadow_page("open", f"<style>p {{ color: navy }}</style><p>{ANSWER}</p>"),
    "slotted": build_shadow_page("closed", "<p><slot></slot></p>", ANSWER),
    "below_viewport": build_styled_page("main { margin-top: 3000px } html { scroll-behavior: smooth }"),
    "hebrew": ("שלום 42 abc", "<div id=o dir=auto>שלום <b>42</b> abc</div>"),
    "long_in_a_box": (
        LONG_TEXT,
        build_styled_page("#o { height: 200px; overflow: auto }", f"<div id=o>{LONG_TEXT}</div>"),
    ),
    "long_line": (LONG_TEXT, build_styled_page("#o { overflow: auto }", f"<pre id=o>{LONG_TEXT}</pre>")),
    "long_between_sticky_bars": (
        LONG_TEXT,
        build_styled_page(
            "i { position: fixed; inset: 0 0 auto; height: 90px; background: gray }"
            "i + i { inset: auto 0 0 } #o { margin: 99px 0 }",
            f"<i></i><i></i><div id=o>{LONG_TEXT}</div><script>scrollTo(0, 200)</script>",
        ),
    ),
    "markdown": (
        "# T\n\n3. **a**\n4. [b](/b)\n\n- 5\n\n```\nx = 1\n```\n\n|h|i|\n|-|-|\n|1 1 1|2|\n\n> q",
        """<div id=o><h1>T</h1><ol start=3><li><b>a</b><li><a href=/b>b</a></ol><ul><li>5</ul><pre><code>x = 1</code></pre>
        <table><tr><th>h<th>i<tr><td>1<br>1<br>1<td>2</table><blockquote>q</blockquote></div>""",
    ),
}


def read_output(testbed, selector="#o"):
    testbed.run_until_complete(testbed.page.run_command("fillFields", [], "body", None, selector))
    return RenderedOutput(
        **testbed.run_until_complete(testbed.page.run_command("pollPage", 0, "body"))["output"]
    )


def check_rendering(testbed, case):
    """Return whether the page of `case` displays its generated text, and the rendered output."""
    generated_text, html = case if isinstance(case, tuple) else (ANSWER, case)
    testbed.open_page(html)
    output = read_output(testbed)
    return is_output_rendered(output, generated_text.encode()), output
